package stock

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// defaults fills in what a server does on every decode, and settles the aliases
// that its conversions do.
var defaults = newVisitor(podDefaults, workloadDefaults, serviceDefaults, autoscalerDefaults, coreDefaults, admissionDefaults, otherDefaults)

func fillDefaults(object runtime.Object) {
	if _, hasNone := object.(*nodev1.RuntimeClass); !hasNone { // Not even its quantities are rounded.
		defaults.visit(place{}, object)
	}
}

// orValue fills a field that has its zero value.
func orValue[T comparable](field *T, value T) {
	var zero T
	if *field == zero {
		*field = value
	}
}

// orPointer fills a field that is nil.
func orPointer[T any](field **T, value T) {
	if *field == nil {
		*field = &value
	}
}

// setEntry writes to a map that may be nil.
func setEntry[M ~map[K]V, K comparable, V any](entries *M, key K, value V) {
	if *entries == nil {
		*entries = M{}
	}
	(*entries)[key] = value
}

// addMissing copies the entries that a map lacks.
func addMissing[M ~map[K]V, K comparable, V any](entries *M, from M) {
	for key, value := range from {
		if _, ok := (*entries)[key]; !ok {
			setEntry(entries, key, value)
		}
	}
}

// mirror keeps a field and the list that superseded it in step. The field wins.
func mirror[T comparable](first *T, all *[]T) {
	var zero T
	if *first != zero && (len(*all) == 0 || (*all)[0] != *first) {
		*all = []T{*first}
	}
	if len(*all) > 0 {
		*first = (*all)[0]
	}
}

var coreDefaults = []hook{
	fill(func(s *corev1.Secret) {
		orValue(&s.Type, corev1.SecretTypeOpaque)
		for key, text := range s.StringData {
			setEntry(&s.Data, key, []byte(text))
		}
		s.StringData = nil
	}),
	fill(func(n *corev1.Namespace) {
		if orValue(&n.Status.Phase, corev1.NamespaceActive); n.Name != "" {
			setEntry(&n.Labels, corev1.LabelMetadataName, n.Name)
		}
	}),
	fill(func(n *corev1.Node) {
		if mirror(&n.Spec.PodCIDR, &n.Spec.PodCIDRs); n.Status.Allocatable == nil {
			n.Status.Allocatable = n.Status.Capacity.DeepCopy()
		}
	}),
	fill(func(v *corev1.PersistentVolume) {
		orValue(&v.Status.Phase, corev1.VolumePending)
		orValue(&v.Spec.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
		orPointer(&v.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	}),
	fill(func(c *corev1.PersistentVolumeClaim) { orValue(&c.Status.Phase, corev1.ClaimPending) }),
	fill(func(c *corev1.PersistentVolumeClaimSpec) { orPointer(&c.VolumeMode, corev1.PersistentVolumeFilesystem) }),
	fill(func(p *corev1.EndpointPort) { orValue(&p.Protocol, corev1.ProtocolTCP) }),
	fill(func(l *corev1.LimitRangeItem) {
		if l.Type == corev1.LimitTypeContainer {
			addMissing(&l.Default, l.Max)
			addMissing(&l.DefaultRequest, l.Default)
			addMissing(&l.DefaultRequest, l.Min)
		}
	}),
}

var admissionDefaults = []hook{
	fill(func(w *admissionv1.ValidatingWebhook) {
		orPointer(&w.FailurePolicy, admissionv1.Fail)
		orPointer(&w.TimeoutSeconds, 10)
		matchEverything(&w.MatchPolicy, &w.NamespaceSelector, &w.ObjectSelector)
	}),
	fill(func(w *admissionv1.MutatingWebhook) {
		orPointer(&w.FailurePolicy, admissionv1.Fail)
		orPointer(&w.TimeoutSeconds, 10)
		orPointer(&w.ReinvocationPolicy, admissionv1.NeverReinvocationPolicy)
		matchEverything(&w.MatchPolicy, &w.NamespaceSelector, &w.ObjectSelector)
	}),
	fill(func(m *admissionv1.MatchResources) {
		matchEverything(&m.MatchPolicy, &m.NamespaceSelector, &m.ObjectSelector)
	}),
	fill(func(c *admissionv1.WebhookClientConfig) {
		if len(c.CABundle) == 0 { // Storage keeps an empty one, so sending it again is no change.
			c.CABundle = nil
		}
	}),
	fill(func(r *admissionv1.Rule) { orPointer(&r.Scope, admissionv1.AllScopes) }),
	fill(func(s *admissionv1.ServiceReference) { orPointer(&s.Port, 443) }),
	fill(func(s *admissionv1.ValidatingAdmissionPolicySpec) { orPointer(&s.FailurePolicy, admissionv1.Fail) }),
}

func matchEverything(policy **admissionv1.MatchPolicyType, namespaces, objects **metav1.LabelSelector) {
	orPointer(policy, admissionv1.Equivalent)
	orPointer(namespaces, metav1.LabelSelector{})
	orPointer(objects, metav1.LabelSelector{})
}

var otherDefaults = []hook{
	fill(apiextensionsv1.SetObjectDefaults_CustomResourceDefinition),
	fill(func(p *discoveryv1.EndpointPort) {
		orPointer(&p.Name, "")
		orPointer(&p.Protocol, corev1.ProtocolTCP)
	}),
	fill(func(p *networkingv1.NetworkPolicyPort) { orPointer(&p.Protocol, corev1.ProtocolTCP) }),
	fill(func(s *networkingv1.NetworkPolicySpec) {
		if len(s.PolicyTypes) == 0 {
			if s.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}; len(s.Egress) > 0 {
				s.PolicyTypes = append(s.PolicyTypes, networkingv1.PolicyTypeEgress)
			}
		}
	}),
	fill(func(p *networkingv1.IngressClassParametersReference) {
		orPointer(&p.Scope, networkingv1.IngressClassParametersReferenceScopeCluster)
	}),
	fill(func(r *rbacv1.RoleRef) { orValue(&r.APIGroup, rbacv1.GroupName) }),
	fill(func(s *rbacv1.Subject) {
		if s.Kind == rbacv1.UserKind || s.Kind == rbacv1.GroupKind {
			orValue(&s.APIGroup, rbacv1.GroupName)
		}
	}),
	fill(func(c *schedulingv1.PriorityClass) { orPointer(&c.PreemptionPolicy, corev1.PreemptLowerPriority) }),
	fill(func(c *storagev1.StorageClass) {
		orPointer(&c.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete)
		orPointer(&c.VolumeBindingMode, storagev1.VolumeBindingImmediate)
	}),
	fill(func(d *storagev1.CSIDriverSpec) {
		orPointer(&d.AttachRequired, true)
		orPointer(&d.FSGroupPolicy, storagev1.ReadWriteOnceWithFSTypeFSGroupPolicy)
		for _, flag := range []**bool{&d.PodInfoOnMount, &d.StorageCapacity, &d.RequiresRepublish, &d.SELinuxMount} {
			orPointer(flag, false)
		}
		if len(d.VolumeLifecycleModes) == 0 {
			d.VolumeLifecycleModes = []storagev1.VolumeLifecycleMode{storagev1.VolumeLifecyclePersistent}
		}
	}),
	fill(func(s *flowcontrolv1.FlowSchemaSpec) { orValue(&s.MatchingPrecedence, 1000) }),
	fill(func(l *flowcontrolv1.ExemptPriorityLevelConfiguration) {
		orPointer(&l.NominalConcurrencyShares, 0)
		orPointer(&l.LendablePercent, 0)
	}),
	fill(func(l *flowcontrolv1.LimitedPriorityLevelConfiguration) {
		orPointer(&l.NominalConcurrencyShares, 30)
		orPointer(&l.LendablePercent, 0)
	}),
	fill(func(q *flowcontrolv1.QueuingConfiguration) {
		orValue(&q.HandSize, 8)
		orValue(&q.Queues, 64)
		orValue(&q.QueueLengthLimit, 50)
	}),
	fill(func(t *resourcev1.DeviceToleration) { orValue(&t.Operator, resourcev1.DeviceTolerationOpEqual) }),
	fill(func(r *resourcev1.ExactDeviceRequest) { requestOneDevice(&r.AllocationMode, &r.Count) }),
	fill(func(r *resourcev1.DeviceSubRequest) { requestOneDevice(&r.AllocationMode, &r.Count) }),
}

func requestOneDevice(mode *resourcev1.DeviceAllocationMode, count *int64) {
	if orValue(mode, resourcev1.DeviceAllocationModeExactCount); *mode == resourcev1.DeviceAllocationModeExactCount {
		orValue(count, 1)
	}
}
