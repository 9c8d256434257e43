package registry

import (
	"context"
	"net/netip"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/generic"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	apirest "k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/registry/core/service/ipallocator"
	servicestore "k8s.io/kubernetes/pkg/registry/core/service/storage"
)

// services is upstream's storage of Services. Its allocators take no context, so
// each write borrows a storage of its own, whose allocators read that simulator's store.
type services struct {
	*servicestore.REST
	options generic.RESTOptionsGetter
	// idle has *allocatingStorage values, since making one costs a fifth of a write.
	idle *sync.Pool
}

type allocatingStorage struct {
	allocation *allocation
	rest       *servicestore.REST
}

func (s services) borrow(wanted *allocation) (*allocatingStorage, error) {
	if own, ok := s.idle.Get().(*allocatingStorage); ok && slices.Equal(own.allocation.ranges, wanted.ranges) {
		*own.allocation = *wanted
		return own, nil
	}
	rest, _, err := wanted.storage(s.options)
	return &allocatingStorage{wanted, rest}, err
}

func (s services) giveBack(own *allocatingStorage) {
	*own.allocation = allocation{ranges: own.allocation.ranges}
	s.idle.Put(own)
}

func newServiceStorages(options generic.RESTOptionsGetter) (main, status apirest.Storage, err error) {
	shared, status, err := (&allocation{ranges: []netip.Prefix{defaultIPv4}}).storage(options)
	return services{shared, options, &sync.Pool{}}, status, err
}

func (s services) Create(ctx context.Context, object runtime.Object, validate apirest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	own, err := s.borrow(newAllocation(ctx, object.(metav1.Object).GetName()))
	if err != nil {
		return nil, err
	}
	defer s.giveBack(own)
	return own.rest.Create(ctx, object, validate, options)
}

func (s services) Update(ctx context.Context, name string, info apirest.UpdatedObjectInfo, validateCreate apirest.ValidateObjectFunc,
	validateUpdate apirest.ValidateObjectUpdateFunc, allowCreate bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	own, err := s.borrow(newAllocation(ctx, name))
	if err != nil {
		return nil, false, err
	}
	defer s.giveBack(own)
	return own.rest.Update(ctx, name, info, validateCreate, validateUpdate, allowCreate, options)
}

func (a *allocation) storage(options generic.RESTOptionsGetter) (*servicestore.REST, *servicestore.StatusREST, error) {
	byFamily := map[core.IPFamily]ipallocator.Interface{}
	for _, cidr := range a.ranges {
		addresses := addressAllocator{allocation: a, cidr: cidr}
		byFamily[addresses.IPFamily()] = addresses
	}
	main, status, _, err := servicestore.NewREST(options, addressAllocator{cidr: a.ranges[0]}.IPFamily(), byFamily, portAllocator{allocation: a}, nil, nil, nil)
	if err != nil {
		return nil, nil, err
	}
	// There is nothing to commit or to revert, and the commit would log.
	beginCreate, beginUpdate, finish := main.BeginCreate, main.BeginUpdate, func(context.Context, bool) {}
	main.BeginCreate = func(ctx context.Context, object runtime.Object, options *metav1.CreateOptions) (genericregistry.FinishFunc, error) {
		_, err := beginCreate(ctx, object, options)
		return finish, err
	}
	main.BeginUpdate = func(ctx context.Context, object, old runtime.Object, options *metav1.UpdateOptions) (genericregistry.FinishFunc, error) {
		_, err := beginUpdate(ctx, object, old, options)
		return finish, err
	}
	return main, status, nil
}
