package stock

import (
	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/ssa-sim/ssa-sim/internal/rules"
)

// traits are the facts about a kind that need no code. Paths are dotted.
type traits struct {
	// generation lists what counts as desired state. A kind without any has no generation.
	generation []string
	immutable  []string
	// comparesExactly names the Go field in which even an empty list in place of none is a new generation.
	comparesExactly string
	// countsDropped makes a change count towards the generation even if the server then drops it.
	countsDropped bool
	// mainIgnores is what an update does not write beside status, and statusIgnores
	// what the status subresource does not write beside spec.
	mainIgnores, statusIgnores []string
	// createsStatus keeps the status that a new object comes with.
	createsStatus bool
	// sharesStatus lets the main resource write status too.
	sharesStatus bool
	// warnsOnce keeps warnings to the creation.
	warnsOnce                    bool
	createOnUpdate, needsVersion bool
	deprecation                  string
	// name is a DNS subdomain unless set.
	name apivalidation.ValidateNameFunc
}

var (
	spec       = []string{"spec"}
	selector   = []string{"spec.selector"}
	webhooks   = []string{"webhooks"}
	statusOnly = []string{"metadata.labels", "metadata.annotations", "metadata.finalizers", "metadata.ownerReferences", "metadata.deletionTimestamp"}
	role       = traits{name: rules.AnyName, createOnUpdate: true}
	binding    = traits{name: rules.AnyName, createOnUpdate: true, immutable: []string{"roleRef"}}
)

var traitsByKind = map[string]traits{
	"Endpoints":             {createOnUpdate: true, deprecation: "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice"},
	"Event":                 {createOnUpdate: true, name: rules.AnyName},
	"LimitRange":            {createOnUpdate: true},
	"Namespace":             {name: apivalidation.ValidateNamespaceName},
	"Node":                  {createsStatus: true},
	"PersistentVolume":      {immutable: []string{"spec.volumeMode"}},
	"Pod":                   {generation: spec, warnsOnce: true, statusIgnores: []string{"metadata.deletionTimestamp", "metadata.ownerReferences"}},
	"PodTemplate":           {generation: []string{"template"}},
	"ReplicationController": {generation: spec},
	"ResourceQuota":         {immutable: []string{"spec.scopes"}},
	"Secret":                {immutable: []string{"type"}},
	"Service":               {createOnUpdate: true, name: apivalidation.NameIsDNS1035Label},

	"ControllerRevision": {immutable: []string{"data"}},
	"DaemonSet":          {generation: spec, immutable: selector},
	"Deployment":         {generation: []string{"spec", "metadata.annotations"}, immutable: selector, statusIgnores: []string{"metadata.labels"}},
	"ReplicaSet":         {generation: spec, immutable: selector},
	"StatefulSet":        {generation: spec, name: apivalidation.NameIsDNSLabel},
	"CronJob":            {generation: spec},
	"Job":                {generation: spec, immutable: []string{"spec.selector", "spec.completionMode", "spec.podFailurePolicy", "spec.backoffLimitPerIndex", "spec.managedBy", "spec.successPolicy"}},

	"MutatingWebhookConfiguration":     {generation: webhooks, comparesExactly: "Webhooks", needsVersion: true},
	"ValidatingWebhookConfiguration":   {generation: webhooks, comparesExactly: "Webhooks", needsVersion: true},
	"ValidatingAdmissionPolicy":        {generation: spec, needsVersion: true, statusIgnores: statusOnly},
	"ValidatingAdmissionPolicyBinding": {generation: spec, needsVersion: true},
	"CustomResourceDefinition":         {generation: spec, needsVersion: true, statusIgnores: statusOnly},
	"CertificateSigningRequest":        {mainIgnores: spec, name: rules.AnyName},
	"FlowSchema":                       {generation: spec, statusIgnores: statusOnly},
	"PriorityLevelConfiguration":       {generation: spec, statusIgnores: statusOnly},
	"Lease":                            {createOnUpdate: true, needsVersion: true},
	"PodDisruptionBudget":              {generation: spec, needsVersion: true, name: rules.AnyName},
	"PriorityClass":                    {generation: []string{}, immutable: []string{"value", "preemptionPolicy"}},
	"RuntimeClass":                     {createOnUpdate: true, needsVersion: true, immutable: []string{"handler"}},

	"EndpointSlice": {generation: []string{"endpoints", "ports", "metadata.labels"}, countsDropped: true, immutable: []string{"addressType"}},
	"Ingress":       {generation: spec},
	"IngressClass":  {generation: spec, immutable: []string{"spec.controller"}},
	"IPAddress":     {name: rules.AnyName, immutable: []string{"spec.parentRef"}},
	"NetworkPolicy": {generation: spec, comparesExactly: "Spec"},
	"ServiceCIDR":   {immutable: []string{"spec.cidrs"}, sharesStatus: true, statusIgnores: statusOnly},

	"Role": role, "ClusterRole": role, "RoleBinding": binding, "ClusterRoleBinding": binding,

	"DeviceClass":           {generation: spec},
	"ResourceClaim":         {immutable: spec, statusIgnores: statusOnly},
	"ResourceClaimTemplate": {immutable: spec},
	"ResourceSlice":         {generation: spec, countsDropped: true, immutable: []string{"spec.driver", "spec.nodeName", "spec.pool.name"}},

	"CSIDriver":             {needsVersion: true, immutable: []string{"spec.attachRequired", "spec.volumeLifecycleModes"}},
	"CSINode":               {needsVersion: true},
	"CSIStorageCapacity":    {needsVersion: true, immutable: []string{"nodeTopology", "storageClassName"}},
	"StorageClass":          {immutable: []string{"parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"}},
	"VolumeAttachment":      {needsVersion: true, immutable: spec, statusIgnores: statusOnly},
	"VolumeAttributesClass": {immutable: []string{"driverName", "parameters"}},
}
