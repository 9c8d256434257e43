package stock

import (
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// checks are the part of a server's validation that a merge can run into:
// immutable, required and mutually exclusive fields.
var checks = newVisitor(podChecks, workloadChecks, autoscalerChecks, coreChecks, storageChecks, networkChecks, policyChecks)

var statusChecks = newVisitor([]hook{
	on(func(p place, s *appsv1.DeploymentStatus) {
		p.at("replicas").notNegative(&s.Replicas)
		p.at("updatedReplicas").invalidIf(s.UpdatedReplicas > s.Replicas, s.UpdatedReplicas, "cannot be greater than status.replicas")
		checkReadyReplicas(p, s.Replicas, s.ReadyReplicas, s.AvailableReplicas)
	}),
	on(func(p place, s *appsv1.ReplicaSetStatus) {
		checkReadyReplicas(p, s.Replicas, s.ReadyReplicas, s.AvailableReplicas)
	}),
	on(func(p place, s *appsv1.StatefulSetStatus) {
		checkReadyReplicas(p, s.Replicas, s.ReadyReplicas, s.AvailableReplicas)
	}),
	on(func(p place, s *corev1.Service) {
		p.at("status.loadBalancer.ingress").forbidIf(!isBalancer(&s.Spec) && len(s.Status.LoadBalancer.Ingress) > 0, "may only be used when `spec.type` is 'LoadBalancer'")
	}),
	on(func(p place, s *policyv1.PodDisruptionBudgetStatus) {
		p.report(metavalidation.ValidateConditions(s.Conditions, p.at("conditions").path)...)
	}),
})

func checkReadyReplicas(p place, all, ready, available int32) {
	p.at("readyReplicas").invalidIf(ready > all, ready, "cannot be greater than status.replicas")
	p.at("availableReplicas").invalidIf(available > ready, available, "cannot be greater than readyReplicas")
}

func checkLabels(p place, labels map[string]string) {
	p.report(metavalidation.ValidateLabels(labels, p.path)...)
}

var coreChecks = []hook{
	on(checkFinalizers),
	onWrite(checkDefinition),
	onWrite(checkService),
	onWrite(checkSecret),
	onWrite(func(p place, c, old *corev1.ConfigMap) {
		checkData(p.at("data"), c.Data)
		checkData(p.at("binaryData"), c.BinaryData)
		for _, key := range slices.Sorted(maps.Keys(c.Data)) {
			_, twice := c.BinaryData[key]
			p.at("data").key(key).invalidIf(twice, key, "duplicate of key present in binaryData")
		}
		if old != nil {
			checkFrozen(p, old.Immutable, "data", "binaryData")
		}
	}),
	on(func(p place, s *metav1.LabelSelector) {
		p.report(metavalidation.ValidateLabelSelector(s, metavalidation.LabelSelectorValidationOptions{}, p.path)...)
	}),
	onWrite(func(p place, n, old *corev1.Node) {
		p.at("spec.podCIDRs").forbidIf(old != nil && old.Spec.PodCIDR != "" && p.write.Changes("spec.podCIDRs"), `node updates may not change podCIDR except from "" to valid`)
		p.at("spec.providerID").forbidIf(old != nil && old.Spec.ProviderID != "" && n.Spec.ProviderID != old.Spec.ProviderID, `node updates may not change providerID except from "" to valid`)
	}),
	requires[corev1.Taint]("key", "effect"),
	requires[corev1.EndpointAddress]("ip"),
	on(func(p place, s *corev1.EndpointSubset) { //nolint:staticcheck // Deprecated, but still served.
		p.at("addresses").require(len(s.Addresses)+len(s.NotReadyAddresses) > 0)
	}),
	requires[corev1.TypedLocalObjectReference]("kind", "name"),
	requires[corev1.TypedObjectReference]("kind", "name"),
	requires[resourcev1.Device]("name"),
	requires[resourcev1.DeviceSelector]("cel"),
	requires[resourcev1.DeviceSubRequest]("name", "deviceClassName"),
	requires[resourcev1.ResourcePool]("name", "resourceSliceCount"),
	requires[corev1.EndpointPort]("port"),
	requires[corev1.LimitRangeItem]("type"),
	requires[nodev1.RuntimeClass]("handler"),
	requires[certificatesv1.CertificateSigningRequestSpec]("request", "signerName", "usages"),
	requires[resourcev1.DeviceRequest]("name"),
	requires[resourcev1.ExactDeviceRequest]("deviceClassName"),
	requires[resourcev1.ResourceSliceSpec]("driver", "pool"),
	exactlyOne[resourcev1.DeviceRequest]("request type", "exactly", "firstAvailable"),
	exactlyOne[resourcev1.ResourceSliceSpec]("node selection", "nodeName", "nodeSelector", "allNodes"),
}

// checkFinalizers wants a domain in each, as the oldest groups do.
func checkFinalizers(p place, metadata *metav1.ObjectMeta) {
	group := schema.FromAPIVersionAndKind(jsonvalue.TextAt(p.write.New, "apiVersion"), "").Group
	if p.path.String() != "metadata" || !p.write.Changes("metadata.finalizers") ||
		!slices.Contains([]string{"", "apps", "batch", "autoscaling", networkingv1.GroupName, rbacv1.GroupName, storagev1.GroupName}, group) {
		return
	}
	for i, name := range metadata.Finalizers {
		standard := slices.Contains([]string{string(corev1.FinalizerKubernetes), metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents}, name)
		p.at("finalizers").item(i).invalidIf(!standard && !strings.Contains(name, "/"), name, "name is neither a standard finalizer name nor is it fully qualified")
	}
}

func checkData[V string | []byte](p place, data map[string]V) {
	size := 0
	for _, key := range slices.Sorted(maps.Keys(data)) {
		p.key(key).valid(key, validation.IsConfigMapKey(key))
		size += len(data[key])
	}
	if size > corev1.MaxSecretSize {
		p.report(field.TooLong(p.path, "", corev1.MaxSecretSize))
	}
}

func checkFrozen(p place, immutable *bool, names ...string) {
	for _, name := range append(names, "immutable") {
		p.at(name).forbidIf(ptr.Deref(immutable, false) && p.write.Changes(name), "field is immutable when `immutable` is set")
	}
}

var secretKeys = map[corev1.SecretType][]string{
	corev1.SecretTypeTLS:              {corev1.TLSCertKey, corev1.TLSPrivateKeyKey},
	corev1.SecretTypeDockercfg:        {corev1.DockerConfigKey},
	corev1.SecretTypeDockerConfigJson: {corev1.DockerConfigJsonKey},
	corev1.SecretTypeSSHAuth:          {corev1.SSHAuthPrivateKey},
}

func checkSecret(p place, s, old *corev1.Secret) {
	checkData(p.at("data"), s.Data)
	has := func(key string) bool { _, ok := s.Data[key]; return ok }
	for _, key := range secretKeys[s.Type] {
		p.at("data").key(key).require(has(key))
	}
	p.at("data").key(corev1.BasicAuthUsernameKey).require(s.Type != corev1.SecretTypeBasicAuth || has(corev1.BasicAuthUsernameKey) || has(corev1.BasicAuthPasswordKey))
	p.at("metadata.annotations").key(corev1.ServiceAccountNameKey).require(s.Type != corev1.SecretTypeServiceAccountToken || s.Annotations[corev1.ServiceAccountNameKey] != "")
	if old != nil {
		checkFrozen(p, old.Immutable, "data")
	}
}

var storageChecks = []hook{
	onWrite(checkClaimUpdate),
	on(func(p place, s *corev1.PersistentVolumeClaimSpec) {
		p.at("accessModes").require(len(s.AccessModes) > 0)
		p.at("resources").key("storage").require(s.Resources.Requests.Storage().Sign() > 0)
	}),
	onWrite(func(p place, v, old *corev1.PersistentVolume) {
		p.at("spec.capacity").require(len(v.Spec.Capacity) > 0)
		p.at("spec.nodeAffinity").require(v.Spec.Local == nil || v.Spec.NodeAffinity != nil)
		if old == nil {
			return
		}
		p.at("spec.persistentvolumesource").forbidIf(!equality.Semantic.DeepEqual(v.Spec.PersistentVolumeSource, old.Spec.PersistentVolumeSource), "spec.persistentvolumesource is immutable after creation")
		if old.Spec.NodeAffinity != nil {
			p.immutable("spec.nodeAffinity")
		}
	}),
	exactlyOne[corev1.PersistentVolumeSource]("volume type"),
	exactlyOne[storagev1.VolumeAttachmentSource]("source"),
	requires[corev1.PersistentVolumeSpec]("accessModes"),
	requires[corev1.CSIPersistentVolumeSource]("driver", "volumeHandle"),
	requires[storagev1.StorageClass]("provisioner"),
	requires[storagev1.CSIStorageCapacity]("storageClassName"),
	requires[storagev1.CSINodeDriver]("name", "nodeID"),
	requires[storagev1.VolumeAttachmentSpec]("attacher", "nodeName"),
	requires[storagev1.VolumeAttributesClass]("driverName", "parameters"),
}

func checkClaimUpdate(p place, claim, old *corev1.PersistentVolumeClaim) {
	if old == nil {
		return
	}
	s, before := claim.Spec.DeepCopy(), old.Spec.DeepCopy()
	orValue(&before.VolumeName, s.VolumeName)
	orValue(&before.StorageClassName, s.StorageClassName)
	wanted := s.Resources.Requests.Storage()
	if claim.Status.Phase == corev1.ClaimBound {
		setEntry(&s.Resources.Requests, corev1.ResourceStorage, *before.Resources.Requests.Storage())
		s.VolumeAttributesClassName = before.VolumeAttributesClassName
	}
	p.at("spec").forbidIf(!equality.Semantic.DeepEqual(s, before), "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims")
	shrinks := wanted.Cmp(*before.Resources.Requests.Storage()) < 0 && wanted.Cmp(*old.Status.Capacity.Storage()) <= 0
	p.at("spec.resources.requests.storage").forbidIf(shrinks, "field can not be less than status.capacity")
}

var networkChecks = []hook{
	on(func(p place, s *networkingv1.IngressSpec) {
		p.invalidIf(len(s.Rules) == 0 && s.DefaultBackend == nil, s.Rules, "either `defaultBackend` or `rules` must be specified")
	}),
	on(func(p place, peer *networkingv1.NetworkPolicyPeer) {
		selects := peer.PodSelector != nil || peer.NamespaceSelector != nil
		p.require(selects || peer.IPBlock != nil)
		p.forbidIf(selects && peer.IPBlock != nil, "may not specify both ipBlock and another peer")
	}),
	exactlyOne[networkingv1.IngressBackend]("backend"),
	exactlyOne[networkingv1.ServiceBackendPort]("port name or number"),
	requires[networkingv1.IngressServiceBackend]("name"),
	requires[networkingv1.HTTPIngressRuleValue]("paths"),
	requires[networkingv1.HTTPIngressPath]("pathType"),
	requires[networkingv1.IngressClassSpec]("controller"),
	requires[networkingv1.IngressClassParametersReference]("kind", "name"),
	requires[networkingv1.IPBlock]("cidr"),
	requires[networkingv1.IPAddressSpec]("parentRef"),
	requires[networkingv1.ParentReference]("resource", "name"),
	requires[networkingv1.ServiceCIDRSpec]("cidrs"),
	requires[discoveryv1.EndpointSlice]("addressType"),
	requires[discoveryv1.Endpoint]("addresses"),
}

var policyChecks = []hook{
	on(func(p place, r *rbacv1.PolicyRule) {
		p.at("verbs").require(len(r.Verbs) > 0)
		if len(r.NonResourceURLs) == 0 {
			p.at("apiGroups").require(len(r.APIGroups) > 0)
			p.at("resources").require(len(r.Resources) > 0)
		} else {
			p.at("nonResourceURLs").invalidIf(len(r.APIGroups)+len(r.Resources)+len(r.ResourceNames) > 0, r.NonResourceURLs, "rules cannot apply to both regular resources and non-resource URLs")
		}
	}),
	on(func(p place, b *rbacv1.ClusterRoleBinding) {
		for i, subject := range b.Subjects {
			p.at("subjects").item(i).at("namespace").require(subject.Kind != rbacv1.ServiceAccountKind || subject.Namespace != "")
		}
	}),
	on(func(p place, c *admissionv1.ValidatingWebhookConfiguration) {
		unique(p.at("webhooks"), c.Webhooks, "name", func(w admissionv1.ValidatingWebhook) string { return w.Name })
	}),
	on(func(p place, c *admissionv1.MutatingWebhookConfiguration) {
		unique(p.at("webhooks"), c.Webhooks, "name", func(w admissionv1.MutatingWebhook) string { return w.Name })
	}),
	on(func(p place, s *admissionv1.ValidatingAdmissionPolicySpec) {
		p.at("validations").require(len(s.Validations)+len(s.AuditAnnotations) > 0)
	}),
	on(func(p place, s *flowcontrolv1.PriorityLevelConfigurationSpec) {
		limited := s.Type == flowcontrolv1.PriorityLevelEnablementLimited
		p.at("limited").require(!limited || s.Limited != nil)
		p.at("exempt").forbidIf(limited && s.Exempt != nil, "must be nil if the type is Limited")
	}),
	atMostOne[policyv1.PodDisruptionBudgetSpec]("limit", "minAvailable", "maxUnavailable"),
	exactlyOne[admissionv1.WebhookClientConfig]("url or service", "url", "service"),
	exactlyOne[admissionv1.ParamRef]("name or selector", "name", "selector"),
	on(func(p place, r *rbacv1.RoleRef) { p.at("kind").oneOf(r.Kind, "Role", "ClusterRole") }),
	on(func(p place, s *rbacv1.Subject) {
		p.at("kind").oneOf(s.Kind, rbacv1.ServiceAccountKind, rbacv1.UserKind, rbacv1.GroupKind)
	}),
	exactlyOne[flowcontrolv1.Subject]("subject", "user", "group", "serviceAccount"),
	requires[rbacv1.RoleRef]("name"),
	requires[rbacv1.Subject]("name"),
	requires[admissionv1.ParamKind]("apiVersion", "kind"),
	requires[admissionv1.ParamRef]("parameterNotFoundAction"),
	requires[rbacv1.AggregationRule]("clusterRoleSelectors"),
	requires[admissionv1.ValidatingWebhook]("name", "sideEffects", "admissionReviewVersions"),
	requires[admissionv1.MutatingWebhook]("name", "sideEffects", "admissionReviewVersions"),
	requires[admissionv1.ServiceReference]("namespace", "name"),
	requires[admissionv1.RuleWithOperations]("operations", "apiGroups", "apiVersions", "resources"),
	requires[admissionv1.ValidatingAdmissionPolicySpec]("matchConstraints"),
	requires[admissionv1.ValidatingAdmissionPolicyBindingSpec]("policyName", "validationActions"),
	requires[admissionv1.Validation]("expression"),
	requires[flowcontrolv1.PriorityLevelConfigurationReference]("name"),
	requires[flowcontrolv1.PriorityLevelConfigurationSpec]("type"),
	requires[flowcontrolv1.LimitResponse]("type"),
}
