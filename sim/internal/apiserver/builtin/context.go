package builtin

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
)

// Upstream's storages are given these once. Each answers for the simulator in the context of a call.

var authorizerOfContext = authorizer.AuthorizerFunc(
	func(ctx context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
		return registry.ClusterFrom(ctx).Informers().Authorize(ctx, a)
	})

type rulesOfContext struct{}

func (rulesOfContext) RulesFor(
	ctx context.Context, u user.Info, namespace string,
) ([]authorizer.ResourceRuleInfo, []authorizer.NonResourceRuleInfo, bool, error) {
	return registry.ClusterFrom(ctx).Informers().RBAC().RulesFor(ctx, u, namespace)
}

type namespacesOfContext struct {
	corev1client.NamespaceInterface
}

func (namespacesOfContext) Get(ctx context.Context, name string, _ metav1.GetOptions) (*corev1.Namespace, error) {
	return registry.ClusterFrom(ctx).Informers().Core().V1().Namespaces().Lister().Get(name)
}
