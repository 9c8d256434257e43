package stock

import (
	"encoding/json"
	"maps"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
)

// Version 1 carries what it has no fields for in these annotations, as JSON.
const (
	metricsCarrier        = "autoscaling.alpha.kubernetes.io/metrics"
	currentMetricsCarrier = "autoscaling.alpha.kubernetes.io/current-metrics"
	conditionsCarrier     = "autoscaling.alpha.kubernetes.io/conditions"
	behaviorCarrier       = "autoscaling.alpha.kubernetes.io/behavior"
)

func withoutCarriers(annotations map[string]string) map[string]string {
	annotations = maps.Clone(annotations)
	for _, carrier := range []string{metricsCarrier, currentMetricsCarrier, conditionsCarrier, behaviorCarrier} {
		delete(annotations, carrier)
	}
	return annotations
}

// convertAutoscaler returns an autoscaler in its other version.
func convertAutoscaler(object runtime.Object) runtime.Object {
	if v1, ok := object.(*autoscalingv1.HorizontalPodAutoscaler); ok {
		return autoscalerToV2(v1)
	}
	return autoscalerToV1(object.(*autoscalingv2.HorizontalPodAutoscaler))
}

// recast converts between types whose JSON agrees.
func recast[To, From any](from From) (to To) {
	encoded, _ := json.Marshal(from) // API types always encode, and these decode.
	_ = json.Unmarshal(encoded, &to)
	return to
}

// carriedBehavior is a behavior as its annotation spells it, with Go's field names.
type carriedBehavior struct{ ScaleUp, ScaleDown *carriedRules }

type carriedRules struct {
	StabilizationWindowSeconds *int32
	SelectPolicy               *string
	Policies                   []struct {
		Type                 string
		Value, PeriodSeconds int32
	}
	Tolerance *resource.Quantity
}

func carry[T any](annotations *map[string]string, carrier string, present bool, value T) {
	if encoded, err := json.Marshal(value); present && err == nil {
		setEntry(annotations, carrier, string(encoded))
	}
}

// carried returns the zero value for a malformed annotation, which a server ignores.
func carried[T any](annotations map[string]string, carrier string) (value T) {
	if json.Unmarshal([]byte(annotations[carrier]), &value) != nil {
		return *new(T)
	}
	return value
}

func autoscalerToV1(in *autoscalingv2.HorizontalPodAutoscaler) *autoscalingv1.HorizontalPodAutoscaler {
	out := &autoscalingv1.HorizontalPodAutoscaler{ObjectMeta: in.ObjectMeta}
	out.Spec, out.Status = recast[autoscalingv1.HorizontalPodAutoscalerSpec](in.Spec), recast[autoscalingv1.HorizontalPodAutoscalerStatus](in.Status)
	var metrics []autoscalingv1.MetricSpec
	for _, metric := range in.Spec.Metrics {
		if r := metric.Resource; metric.Type == autoscalingv2.ResourceMetricSourceType && r != nil && r.Name == corev1.ResourceCPU && r.Target.AverageUtilization != nil {
			orValue(&out.Spec.TargetCPUUtilizationPercentage, r.Target.AverageUtilization)
		} else {
			metrics = append(metrics, recast[autoscalingv1.MetricSpec](flatten(recast[metricJSON](metric), targetFields)))
		}
	}
	var current []autoscalingv1.MetricStatus
	for _, metric := range in.Status.CurrentMetrics {
		if r := metric.Resource; r != nil && r.Name == corev1.ResourceCPU && r.Current.AverageUtilization != nil {
			out.Status.CurrentCPUUtilizationPercentage = r.Current.AverageUtilization
		}
		current = append(current, recast[autoscalingv1.MetricStatus](flatten(recast[metricJSON](metric), currentFields)))
	}
	out.Annotations = withoutCarriers(in.Annotations)
	carry(&out.Annotations, metricsCarrier, metrics != nil, metrics)
	carry(&out.Annotations, currentMetricsCarrier, current != nil, current)
	carry(&out.Annotations, behaviorCarrier, in.Spec.Behavior != nil, recast[carriedBehavior](in.Spec.Behavior))
	carry(&out.Annotations, conditionsCarrier, len(in.Status.Conditions) > 0, recast[[]autoscalingv1.HorizontalPodAutoscalerCondition](in.Status.Conditions))
	return out
}

func autoscalerToV2(in *autoscalingv1.HorizontalPodAutoscaler) *autoscalingv2.HorizontalPodAutoscaler {
	out := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: in.ObjectMeta}
	out.Spec, out.Status = recast[autoscalingv2.HorizontalPodAutoscalerSpec](in.Spec), recast[autoscalingv2.HorizontalPodAutoscalerStatus](in.Status)
	for _, metric := range carried[[]metricJSON](in.Annotations, metricsCarrier) {
		out.Spec.Metrics = append(out.Spec.Metrics, recast[autoscalingv2.MetricSpec](nest(metric, targetFields)))
	}
	if percent := in.Spec.TargetCPUUtilizationPercentage; percent != nil || out.Spec.Metrics == nil {
		out.Spec.Metrics = append(out.Spec.Metrics, cpuTarget(percent))
	}
	if behavior := carried[carriedBehavior](in.Annotations, behaviorCarrier); behavior != (carriedBehavior{}) {
		out.Spec.Behavior = recast[*autoscalingv2.HorizontalPodAutoscalerBehavior](behavior)
	}
	for _, metric := range carried[[]metricJSON](in.Annotations, currentMetricsCarrier) {
		out.Status.CurrentMetrics = append(out.Status.CurrentMetrics, recast[autoscalingv2.MetricStatus](nest(metric, currentFields)))
	}
	if percent := in.Status.CurrentCPUUtilizationPercentage; percent != nil && out.Status.CurrentMetrics == nil {
		out.Status.CurrentMetrics = []autoscalingv2.MetricStatus{{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricStatus{
			Name: corev1.ResourceCPU, Current: autoscalingv2.MetricValueStatus{AverageUtilization: percent},
		}}}
	}
	out.Status.Conditions = carried[[]autoscalingv2.HorizontalPodAutoscalerCondition](in.Annotations, conditionsCarrier)
	out.Annotations = withoutCarriers(in.Annotations)
	return out
}
