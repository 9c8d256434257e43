package survey

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

const registration = "admissionregistration.k8s.io/v1"

// The kinds that admission reads.
var (
	// Everywhere has those that can concern any object.
	Everywhere = []Ref{
		{APIVersion: registration, Kind: "ValidatingAdmissionPolicy"}, {APIVersion: registration, Kind: "ValidatingAdmissionPolicyBinding"},
		{APIVersion: registration, Kind: "MutatingAdmissionPolicy"}, {APIVersion: registration, Kind: "MutatingAdmissionPolicyBinding"},
		{APIVersion: registration, Kind: "ValidatingWebhookConfiguration"}, {APIVersion: registration, Kind: "MutatingWebhookConfiguration"},
	}
	namespace, serviceAccount   = Ref{APIVersion: "v1", Kind: "Namespace"}, Ref{APIVersion: "v1", Kind: "ServiceAccount"}
	limitRange, quota           = Ref{APIVersion: "v1", Kind: "LimitRange"}, Ref{APIVersion: "v1", Kind: "ResourceQuota"}
	storageClass, ingressClass  = Ref{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass"}, Ref{APIVersion: "networking.k8s.io/v1", Kind: "IngressClass"}
	priorityClass, runtimeClass = Ref{APIVersion: "scheduling.k8s.io/v1", Kind: "PriorityClass"}, Ref{APIVersion: "node.k8s.io/v1", Kind: "RuntimeClass"}
)

// AdmissionReads reports a kind whose objects decide how others are admitted.
func AdmissionReads(kind schema.GroupKind) bool { return read[kind] }

var read = func() map[schema.GroupKind]bool {
	kinds := map[schema.GroupKind]bool{}
	for _, r := range append([]Ref{namespace, serviceAccount, limitRange, quota, storageClass, ingressClass, priorityClass, runtimeClass}, Everywhere...) {
		kinds[r.GVK().GroupKind()] = true
	}
	return kinds
}()

func (r Ref) at(namespace, name string) Ref {
	r.Namespace, r.Name = namespace, name
	return r
}

// Namespace names a namespace.
func Namespace(name string) Ref { return namespace.at("", name) }

// Quotas names the ResourceQuotas of a namespace.
func Quotas(namespace string) Ref { return quota.at(namespace, "") }

// Needs returns what the default plugins read to admit an object, which has its namespace set.
// Whatever the object names is asked for by name, which takes no more than get.
func Needs(object map[string]any) (needed []Ref) {
	self, spec := RefTo(object), jsonvalue.MapAt(object, "spec")
	if self.Namespace != "" {
		needed = []Ref{Namespace(self.Namespace), Quotas(self.Namespace)}
	}
	switch self.GVK().GroupKind().String() {
	case "Pod":
		needed = append(needed, limitRange.at(self.Namespace, ""), priorityClass.at("", jsonvalue.TextAt(spec, "priorityClassName")),
			serviceAccount.at(self.Namespace, cmp.Or(jsonvalue.TextAt(spec, "serviceAccountName"), jsonvalue.TextAt(spec, "serviceAccount"), "default")))
		if name := jsonvalue.TextAt(spec, "runtimeClassName"); name != "" {
			needed = append(needed, runtimeClass.at("", name))
		}
	case "PersistentVolumeClaim":
		needed = append(needed, limitRange.at(self.Namespace, ""), storageClass.at("", jsonvalue.TextAt(spec, "storageClassName")))
	case "Ingress.networking.k8s.io":
		if spec["ingressClassName"] == nil {
			needed = append(needed, ingressClass)
		}
	}
	return needed
}

// Parameters returns the kind that an admission policy reads, and false if it is none or reads none.
func Parameters(policy map[string]any) (Ref, bool) {
	kind := jsonvalue.MapAt(policy, "spec", "paramKind")
	return Ref{APIVersion: jsonvalue.TextAt(kind, "apiVersion"), Kind: jsonvalue.TextAt(kind, "kind")}, kind != nil && strings.HasSuffix(RefTo(policy).Kind, "AdmissionPolicy")
}
