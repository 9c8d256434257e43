package stock

import (
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

const (
	autoscalerKind = "HorizontalPodAutoscaler"
	autoscalingV1  = "autoscaling/v1"
	autoscalingV2  = "autoscaling/v2"
)

var autoscalerDefaults = []hook{
	fill(func(a *autoscalingv1.HorizontalPodAutoscaler) {
		orPointer(&a.Spec.MinReplicas, 1)
		*a = *autoscalerToV1(autoscalerToV2(a)) // The hub that a server converts through is like v2.
	}),
	fill(func(a *autoscalingv2.HorizontalPodAutoscaler) {
		a.Annotations = withoutCarriers(a.Annotations)
		if orPointer(&a.Spec.MinReplicas, 1); len(a.Spec.Metrics) == 0 {
			a.Spec.Metrics = []autoscalingv2.MetricSpec{cpuTarget(nil)}
		}
	}),
	fill(func(b *autoscalingv2.HorizontalPodAutoscalerBehavior) {
		fourPods := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PodsScalingPolicy, Value: 4, PeriodSeconds: 15}
		allPods := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PercentScalingPolicy, Value: 100, PeriodSeconds: 15}
		defaultScalingRules(&b.ScaleUp, fourPods, allPods)
		defaultScalingRules(&b.ScaleDown, allPods)
		orPointer(&b.ScaleUp.StabilizationWindowSeconds, 0)
	}),
}

func defaultScalingRules(rules **autoscalingv2.HPAScalingRules, policies ...autoscalingv2.HPAScalingPolicy) {
	orPointer(rules, autoscalingv2.HPAScalingRules{})
	if orPointer(&(*rules).SelectPolicy, autoscalingv2.MaxChangePolicySelect); (*rules).Policies == nil {
		(*rules).Policies = policies
	}
}

func cpuTarget(percent *int32) autoscalingv2.MetricSpec {
	orPointer(&percent, 80)
	return autoscalingv2.MetricSpec{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{
		Name: corev1.ResourceCPU, Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: percent},
	}}
}

// prepareAutoscaler keeps an endpoint from writing, through annotations, the half that is not its own.
func prepareAutoscaler(p place, a, old *autoscalingv1.HorizontalPodAutoscaler) {
	carriers := []string{currentMetricsCarrier, conditionsCarrier}
	if p.write.Subresource != "" {
		carriers = []string{metricsCarrier, behaviorCarrier}
	}
	for _, carrier := range carriers {
		if delete(a.Annotations, carrier); old != nil && old.Annotations[carrier] != "" {
			setEntry(&a.Annotations, carrier, old.Annotations[carrier])
		}
	}
}

func checkScaleTarget(p place, apiVersion, kind string) {
	grouped := strings.Contains(apiVersion, "/") || kind == "ReplicationController"
	p.at("scaleTargetRef.apiVersion").invalidIf(!grouped && p.write.Changes("spec.scaleTargetRef"), apiVersion, "apiVersion must specify API group")
}

var autoscalerChecks = []hook{
	requires[autoscalingv1.CrossVersionObjectReference]("kind", "name"),
	requires[autoscalingv2.CrossVersionObjectReference]("kind", "name"),
	requires[autoscalingv2.MetricTarget]("type"),
	requires[autoscalingv2.MetricIdentifier]("name"),
	requires[autoscalingv2.ResourceMetricSource]("name"),
	requires[autoscalingv2.ContainerResourceMetricSource]("name", "container"),
	requires[autoscalingv2.HPAScalingRules]("policies"),
	requires[autoscalingv2.HPAScalingPolicy]("type", "value", "periodSeconds"),
	on(func(p place, s *autoscalingv1.HorizontalPodAutoscalerSpec) {
		checkReplicaRange(p, s.MinReplicas, s.MaxReplicas)
		checkScaleTarget(p, s.ScaleTargetRef.APIVersion, s.ScaleTargetRef.Kind)
	}),
	on(func(p place, s *autoscalingv2.HorizontalPodAutoscalerSpec) {
		checkReplicaRange(p, s.MinReplicas, s.MaxReplicas)
		checkScaleTarget(p, s.ScaleTargetRef.APIVersion, s.ScaleTargetRef.Kind)
	}),
	on(func(p place, s *autoscalingv1.ScaleSpec) { p.at("replicas").notNegative(&s.Replicas) }),
	union[autoscalingv2.MetricSpec]("object", "pods", "resource", "containerResource", "external"),
	on(func(p place, t *autoscalingv2.MetricTarget) {
		p.at("averageValue").require(t.Value != nil || t.AverageValue != nil || t.AverageUtilization != nil)
	}),
	on(func(p place, m *autoscalingv2.ResourceMetricSource) {
		p.at("target.averageValue").forbidIf(m.Target.AverageValue != nil && m.Target.AverageUtilization != nil, "may not set both a target raw value and a target utilization")
	}),
}

func checkReplicaRange(p place, least *int32, most int32) {
	p.at("minReplicas").invalidIf(ptr.Deref(least, 1) < 1, least, "must be greater than or equal to 1")
	p.at("maxReplicas").invalidIf(most < ptr.Deref(least, 1), most, "must be greater than or equal to `minReplicas`")
}
