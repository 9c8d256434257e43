package stock

import (
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// dropGatedFields clears the fields whose features are off by default. As on a
// server, an object that already uses one keeps it.
func dropGatedFields(r *review, object runtime.Object) {
	if r.old != nil {
		gatedFields.visit(place{review: &review{gatesInUse: r.gatesInUse}}, r.old)
	}
	gatedFields.visit(place{review: r}, object)
}

// gated makes a hook for fields, by their Go names, that belong to a disabled feature.
func gated[T any](names ...string) hook {
	t := reflect.TypeFor[T]()
	return hook{t, func(p place, value reflect.Value) {
		for _, name := range names {
			switch content, feature := value.FieldByName(name), t.Name()+"."+name; {
			case content.IsZero():
			case p.write == nil: // This is the old object.
				p.gatesInUse[feature] = true
			case !p.gatesInUse[feature]:
				content.SetZero()
			}
		}
	}}
}

var gatedFields = newVisitor([]hook{
	gated[corev1.PodSpec]("HostnameOverride"),
	gated[corev1.Container]("RestartPolicyRules"),
	on(func(p place, s *corev1.PodSpec) {
		for i := range s.Containers { // Init containers may have one.
			gated[corev1.Container]("RestartPolicy").run(p, reflect.ValueOf(&s.Containers[i]).Elem())
		}
	}),
	gated[corev1.EnvVarSource]("FileKeyRef"),
	gated[corev1.Lifecycle]("StopSignal"),
	gated[corev1.VolumeSource]("Image"),
	gated[corev1.VolumeProjection]("ClusterTrustBundle", "PodCertificate"),
	gated[corev1.NodeSpec]("ConfigSource"),
	gated[corev1.NodeStatus]("Config"),
	gated[resourcev1.DeviceCapacity]("RequestPolicy"),
	gated[appsv1.RollingUpdateStatefulSetStrategy]("MaxUnavailable"),
	gated[appsv1.DeploymentStatus]("TerminatingReplicas"),
	gated[appsv1.ReplicaSetStatus]("TerminatingReplicas"),
	gated[autoscalingv2.HPAScalingRules]("Tolerance"),
	gated[coordinationv1.LeaseSpec]("Strategy", "PreferredHolder"),
	gated[storagev1.CSIDriverSpec]("NodeAllocatableUpdatePeriodSeconds"),
	gated[resourcev1.DeviceClassSpec]("ExtendedResourceName"),
	gated[resourcev1.ExactDeviceRequest]("Capacity"),
	gated[resourcev1.DeviceSubRequest]("Capacity"),
	gated[resourcev1.DeviceConstraint]("DistinctAttribute"),
	gated[resourcev1.ResourceSliceSpec]("SharedCounters", "PerDeviceNodeSelection"),
	gated[resourcev1.Device]("Taints", "ConsumesCounters", "NodeName", "NodeSelector", "AllNodes", "BindsToNode", "BindingConditions", "BindingFailureConditions", "AllowMultipleAllocations"),
})
