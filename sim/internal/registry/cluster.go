package registry

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/client-go/discovery"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	policyv1client "k8s.io/client-go/kubernetes/typed/policy/v1"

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

// The interfaces that these embed are nil: the storages call only the methods below.
type (
	namespacesOfContext struct {
		corev1client.NamespaceInterface
	}
	budgetsOfContext struct {
		policyv1client.PodDisruptionBudgetInterface
		namespace string
	}
	noDiscovery struct{ discovery.DiscoveryInterface }
)

func (namespacesOfContext) Get(ctx context.Context, name string, _ metav1.GetOptions) (*corev1.Namespace, error) {
	return clusterFrom(ctx).Informers().Core().V1().Namespaces().Lister().Get(name)
}

func (budgetsOfContext) PodDisruptionBudgets(namespace string) policyv1client.PodDisruptionBudgetInterface {
	return budgetsOfContext{namespace: namespace}
}

func (b budgetsOfContext) Get(ctx context.Context, name string, _ metav1.GetOptions) (*policyv1.PodDisruptionBudget, error) {
	budget, err := clusterFrom(ctx).Informers().Policy().V1().PodDisruptionBudgets().Lister().PodDisruptionBudgets(b.namespace).Get(name)
	return budget.DeepCopy(), err
}

func (b budgetsOfContext) List(ctx context.Context, _ metav1.ListOptions) (*policyv1.PodDisruptionBudgetList, error) {
	budgets, err := clusterFrom(ctx).Informers().Policy().V1().PodDisruptionBudgets().Lister().PodDisruptionBudgets(b.namespace).List(labels.Everything())
	list := &policyv1.PodDisruptionBudgetList{}
	for _, budget := range budgets {
		list.Items = append(list.Items, *budget.DeepCopy())
	}
	return list, err
}

func (budgetsOfContext) UpdateStatus(ctx context.Context, budget *policyv1.PodDisruptionBudget, _ metav1.UpdateOptions) (*policyv1.PodDisruptionBudget, error) {
	return budget, clusterFrom(ctx).UpdateStatus(ctx, budget)
}

// ServerResourcesForGroupVersion has no context to go by. Its failure makes a user
// who writes a policy with parameters need leave to read every resource of their group.
func (noDiscovery) ServerResourcesForGroupVersion(string) (*metav1.APIResourceList, error) {
	return nil, errors.New("discovery is not available")
}
