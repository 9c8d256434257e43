package admission

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiadmission "k8s.io/apiserver/pkg/admission"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// A concern is a quick test of a request, without its objects. It may be true for a request that the plugin then
// ignores.
type concern func(*Chain, apiadmission.Attributes) bool

var namespaces = corev1.Resource("namespaces")

// SystemNamespaces exist on every cluster.
var SystemNamespaces = []string{
	metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease,
}

func isNamespace(a apiadmission.Attributes) bool {
	return a.GetResource().GroupResource() == namespaces
}

func isInNamespace(a apiadmission.Attributes) bool { return a.GetNamespace() != "" && !isNamespace(a) }

func namespaceOf(a apiadmission.Attributes) storage.Key {
	return storage.Key{Resource: namespaces, Name: a.GetNamespace()}
}

func always(*Chain, apiadmission.Attributes) bool { return true }

func isFor(resources ...string) concern {
	return func(_ *Chain, a apiadmission.Attributes) bool {
		return slices.Contains(resources, a.GetResource().Resource)
	}
}

func clusterHas(resource schema.GroupResource) concern {
	return func(c *Chain, _ apiadmission.Attributes) bool { return c.Cluster.Store().Has(resource, "") }
}

func hasQuotas(c *Chain, a apiadmission.Attributes) bool {
	return isInNamespace(a) && c.Cluster.Store().Has(corev1.Resource("resourcequotas"), a.GetNamespace())
}

func hasLimitRanges(c *Chain, a apiadmission.Attributes) bool {
	return isFor("pods", "persistentvolumeclaims")(c, a) &&
		c.Cluster.Store().Has(corev1.Resource("limitranges"), a.GetNamespace())
}

// namespaceIsMissing avoids the plugin, which would first sleep for its cache.
func namespaceIsMissing(c *Chain, a apiadmission.Attributes) bool {
	if !c.Config.RequireNamespaces || a.GetOperation() != apiadmission.Create || !isInNamespace(a) {
		return false
	}
	store := c.Cluster.Store()
	isAbsent := store.Get(namespaceOf(a)) == nil && store.Knows(storage.Query{Key: namespaceOf(a)})
	return isAbsent && !slices.Contains(SystemNamespaces, a.GetNamespace())
}

func refuseMissingNamespace(
	_ context.Context, _ *Chain, a apiadmission.Attributes, _ apiadmission.ObjectInterfaces,
) error {
	return apierrors.NewNotFound(namespaces, a.GetNamespace())
}

func namespaceIsGoing(c *Chain, a apiadmission.Attributes) bool {
	if isNamespace(a) {
		return a.GetOperation() == apiadmission.Delete
	}
	record := c.Cluster.Store().Get(namespaceOf(a))
	return record != nil && jsonvalue.At(record.Content, "status", "phase") == string(corev1.NamespaceTerminating)
}

func hasPodSecurityLabels(c *Chain, a apiadmission.Attributes) bool {
	if isNamespace(a) {
		return true
	}
	record := c.Cluster.Store().Get(namespaceOf(a))
	if record == nil {
		return false
	}
	for label := range jsonvalue.MapAt(record.Content, "metadata", "labels") {
		if strings.HasPrefix(label, "pod-security.kubernetes.io/") {
			return true
		}
	}
	return false
}
