package deploy

import (
	"cmp"
	"slices"
	"strings"
)

// The stages in which Flux applies.
const (
	definitions = iota
	classes
	otherObjects
	fluxStages
)

func fluxStageOf(m *Manifest) int {
	switch {
	case m.Ref.IsCRD() || m.Ref.IsNamespace() || m.Ref.GroupKind().String() == "ClusterRole.rbac.authorization.k8s.io":
		return definitions
	case strings.HasSuffix(m.Ref.Kind, "Class"):
		return classes
	}
	return otherObjects
}

// fluxFirst and fluxLast are Flux's ReconcileOrder. Webhooks come last, so that they do not judge what serves them.
var (
	fluxFirst = strings.Fields(`CustomResourceDefinition Namespace ClusterRole ClusterClass RuntimeClass PriorityClass
		StorageClass VolumeSnapshotClass IngressClass GatewayClass ClusterRoleBinding ResourceQuota ServiceAccount Role
		RoleBinding ConfigMap Secret Service LimitRange Deployment StatefulSet CronJob PodDisruptionBudget`)
	fluxLast = []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}
)

func inFluxOrder(a, b *Manifest) int {
	rank := func(m *Manifest) int { return rankIn(fluxFirst, m) + slices.Index(fluxLast, m.Ref.Kind) + 1 }
	return cmp.Or(
		cmp.Compare(rank(a), rank(b)),
		strings.Compare(a.Ref.GVK().Group, b.Ref.GVK().Group),
		strings.Compare(a.Ref.Kind, b.Ref.Kind),
		strings.Compare(a.Ref.Namespace, b.Ref.Namespace),
		strings.Compare(a.Ref.Name, b.Ref.Name),
	)
}
