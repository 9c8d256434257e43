package registry

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/ssa-sim/ssa-sim/sim/internal/listers"
)

// Cluster is what upstream's storages need of the simulator that they act for. As
// all simulators share the storages, it comes with each call's context.
type Cluster interface {
	Informers() *listers.Informers
	// UpdateStatus writes the status of an object from k8s.io/api, as the server itself.
	UpdateStatus(ctx context.Context, object runtime.Object) error
	// RangesUnknown reports that the cluster may allocate from other ranges than the default ones.
	RangesUnknown() bool
}

type clusterKey struct{}

// WithCluster returns the context for a call to a storage.
func WithCluster(ctx context.Context, cluster Cluster) context.Context {
	return context.WithValue(ctx, clusterKey{}, cluster)
}

func clusterFrom(ctx context.Context) Cluster { return ctx.Value(clusterKey{}).(Cluster) }

var authorizerOfContext = authorizer.AuthorizerFunc(func(ctx context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
	return clusterFrom(ctx).Informers().Authorize(ctx, a)
})

type ofContext struct{}

func (ofContext) RulesFor(ctx context.Context, u user.Info, namespace string) ([]authorizer.ResourceRuleInfo, []authorizer.NonResourceRuleInfo, bool, error) {
	return clusterFrom(ctx).Informers().RBAC().RulesFor(ctx, u, namespace)
}

// namespacesOfContext gives the namespaces of the simulator that serves a request.
type namespacesOfContext struct {
	corev1client.NamespaceInterface
}

func (namespacesOfContext) Get(ctx context.Context, name string, _ metav1.GetOptions) (*corev1.Namespace, error) {
	return clusterFrom(ctx).Informers().Core().V1().Namespaces().Lister().Get(name)
}
