package dump

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

const registration = "admissionregistration.k8s.io/v1"

// The kinds that admission reads. A test of package sim compares them with what its plugins read.
var (
	// Everywhere has the kinds that can concern any object.
	Everywhere = []api.Ref{
		{APIVersion: registration, Kind: "ValidatingAdmissionPolicy"},
		{APIVersion: registration, Kind: "ValidatingAdmissionPolicyBinding"},
		{APIVersion: registration, Kind: "MutatingAdmissionPolicy"},
		{APIVersion: registration, Kind: "MutatingAdmissionPolicyBinding"},
		{APIVersion: registration, Kind: "ValidatingWebhookConfiguration"},
		{APIVersion: registration, Kind: "MutatingWebhookConfiguration"},
	}
	serviceAccounts = api.Ref{APIVersion: "v1", Kind: "ServiceAccount"}
	limitRanges     = api.Ref{APIVersion: "v1", Kind: "LimitRange"}
	storageClasses  = api.Ref{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass"}
	ingressClasses  = api.Ref{APIVersion: "networking.k8s.io/v1", Kind: "IngressClass"}
	priorityClasses = api.Ref{APIVersion: "scheduling.k8s.io/v1", Kind: "PriorityClass"}
	runtimeClasses  = api.Ref{APIVersion: "node.k8s.io/v1", Kind: "RuntimeClass"}
	deviceClasses   = api.Ref{APIVersion: "resource.k8s.io/v1", Kind: "DeviceClass"}
)

// Quotas names the ResourceQuotas of every namespace.
var Quotas = api.Ref{APIVersion: "v1", Kind: "ResourceQuota"}

var admissionKinds = func() sets.Set[schema.GroupKind] {
	kinds := sets.New[schema.GroupKind]()
	others := []api.Ref{
		api.NamespaceRef(""), serviceAccounts, limitRanges, Quotas,
		storageClasses, ingressClasses, priorityClasses, runtimeClasses, deviceClasses,
	}
	for _, ref := range slices.Concat(Everywhere, others) {
		kinds.Insert(ref.GroupKind())
	}
	return kinds
}()

// AdmissionReads reports a kind whose objects decide how others are admitted.
func AdmissionReads(kind schema.GroupKind) bool { return admissionKinds.Has(kind) }

// AdmissionNeeds returns what the default plugins read to admit an object, which has its namespace set.
// Whatever the object names is asked for by name, which takes no more than get.
func AdmissionNeeds(object api.Object) (needed []api.Ref) {
	self := api.RefTo(object)
	spec := jsonvalue.MapAt(object, "spec")
	named := func(field string) string { return jsonvalue.TextAt(spec, field) }
	if self.Namespace != "" {
		needed = []api.Ref{api.NamespaceRef(self.Namespace), Quotas.At(self.Namespace, "")}
	}
	switch self.GroupKind().String() {
	case "Pod":
		needed = append(needed,
			limitRanges.At(self.Namespace, ""),
			priorityClasses.At("", named("priorityClassName")),
			ServiceAccountOf(object),
		)
		if name := named("runtimeClassName"); name != "" {
			needed = append(needed, runtimeClasses.At("", name))
		}
	case "PersistentVolumeClaim":
		needed = append(needed, limitRanges.At(self.Namespace, ""), storageClasses.At("", named("storageClassName")))
	case "Ingress.networking.k8s.io":
		if spec["ingressClassName"] == nil {
			needed = append(needed, ingressClasses)
		}
	case "PriorityClass.scheduling.k8s.io":
		if object["globalDefault"] == true {
			needed = append(needed, priorityClasses)
		}
	case "ResourceClaim.resource.k8s.io":
		needed = append(needed, deviceClasses)
	}
	return needed
}

// ServiceAccountOf names the account that a Pod runs as.
func ServiceAccountOf(pod api.Object) api.Ref {
	spec := pod["spec"]
	name := cmp.Or(jsonvalue.TextAt(spec, "serviceAccountName"), jsonvalue.TextAt(spec, "serviceAccount"), "default")
	return serviceAccounts.At(api.Metadata(pod, "namespace"), name)
}

// IsPolicy reports a ValidatingAdmissionPolicy or a MutatingAdmissionPolicy.
func IsPolicy(ref api.Ref) bool {
	return ref.GVK().Group == Everywhere[0].GVK().Group && strings.HasSuffix(ref.Kind, "AdmissionPolicy")
}

// ParametersOf returns the kind that an admission policy reads, and false if it is none or reads none.
func ParametersOf(policy api.Object) (api.Ref, bool) {
	kind := jsonvalue.MapAt(policy, "spec", "paramKind")
	parameters := api.Ref{APIVersion: jsonvalue.TextAt(kind, "apiVersion"), Kind: jsonvalue.TextAt(kind, "kind")}
	return parameters, kind != nil && IsPolicy(api.RefTo(policy))
}

var namespaceSelection = regexp.MustCompile(`"namespaceSelector":\s*\{\s*"|namespaceObject`)

// ReadsNamespaces reports a policy or a binding, as JSON, that has a namespace selector or reads the namespace in CEL.
func ReadsNamespaces(text []byte) bool { return namespaceSelection.Match(text) }
