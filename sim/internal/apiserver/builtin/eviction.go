package builtin

import (
	"context"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/generic"
	apirest "k8s.io/apiserver/pkg/registry/rest"
	policyv1client "k8s.io/client-go/kubernetes/typed/policy/v1"
	policyv1listers "k8s.io/client-go/listers/policy/v1"
	podstore "k8s.io/kubernetes/pkg/registry/core/pod/storage"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/listers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
)

// evictions is upstream's storage of Evictions. That reads disruption budgets without the request's context, so each
// eviction gets a storage of its own, whose client knows the request.
type evictions struct {
	*podstore.EvictionREST
	options generic.RESTOptionsGetter
}

func (e evictions) Create(
	ctx context.Context, name string, eviction runtime.Object,
	validate apirest.ValidateObjectFunc, options *metav1.CreateOptions,
) (runtime.Object, error) {
	pods, err := podstore.NewStorage(e.options, nil, nil, budgetsOf{request: ctx}, authorizerOfContext)
	if err != nil {
		return nil, err
	}
	return pods.Eviction.Create(ctx, name, eviction, validate, options)
}

// budgetsOf gives the PodDisruptionBudgets of the simulator that serves a request.
type budgetsOf struct{ request context.Context }

func (b budgetsOf) PodDisruptionBudgets(namespace string) policyv1client.PodDisruptionBudgetInterface {
	lister := registry.ClusterFrom(b.request).Informers().Policy().V1().PodDisruptionBudgets().Lister()
	return budgetClient{
		PodDisruptionBudgetInterface: listers.Unconnected().PolicyV1().PodDisruptionBudgets(namespace),
		request:                      b.request,
		lister:                       lister.PodDisruptionBudgets(namespace),
	}
}

type budgetClient struct {
	policyv1client.PodDisruptionBudgetInterface
	request context.Context
	lister  policyv1listers.PodDisruptionBudgetNamespaceLister
}

func (b budgetClient) Get(_ context.Context, name string, _ metav1.GetOptions) (*policyv1.PodDisruptionBudget, error) {
	budget, err := b.lister.Get(name)
	return budget.DeepCopy(), err
}

func (b budgetClient) List(context.Context, metav1.ListOptions) (*policyv1.PodDisruptionBudgetList, error) {
	budgets, err := b.lister.List(labels.Everything())
	list := &policyv1.PodDisruptionBudgetList{}
	for _, budget := range budgets {
		list.Items = append(list.Items, *budget.DeepCopy())
	}
	return list, err
}

func (b budgetClient) UpdateStatus(
	_ context.Context, budget *policyv1.PodDisruptionBudget, _ metav1.UpdateOptions,
) (*policyv1.PodDisruptionBudget, error) {
	return budget, registry.ClusterFrom(b.request).UpdateStatus(b.request, budget)
}
