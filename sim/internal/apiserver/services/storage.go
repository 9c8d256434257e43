// Package services is upstream's storage of Services, with cluster IPs and node ports from a simulator's own store.
package services

import (
	"context"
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

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
)

// Storage is that of the main resource. Upstream's allocators take no context, so each write borrows a storage of its
// own, whose allocators read the store of that write.
type Storage struct {
	*servicestore.REST
	options generic.RESTOptionsGetter
	// idle has *allocatingStorage values, since making one costs a fifth of a write.
	idle *sync.Pool
}

type allocatingStorage struct {
	allocation *allocation
	rest       *servicestore.REST
}

// NewStorages returns the storages of Services and of their status.
func NewStorages(options generic.RESTOptionsGetter) (main, status apirest.Storage, err error) {
	shared, status, err := (&allocation{ranges: registry.DefaultRanges()}).newStorages(options)
	return Storage{shared, options, &sync.Pool{}}, status, err
}

func (s Storage) borrow(wanted *allocation) (*allocatingStorage, error) {
	own, ok := s.idle.Get().(*allocatingStorage)
	if ok && slices.Equal(own.allocation.ranges.CIDRs, wanted.ranges.CIDRs) {
		*own.allocation = *wanted
		return own, nil
	}
	rest, _, err := wanted.newStorages(s.options)
	return &allocatingStorage{wanted, rest}, err
}

func (s Storage) giveBack(own *allocatingStorage) {
	*own.allocation = allocation{ranges: own.allocation.ranges}
	s.idle.Put(own)
}

// Create implements rest.Creater.
func (s Storage) Create(
	ctx context.Context, object runtime.Object, validate apirest.ValidateObjectFunc, options *metav1.CreateOptions,
) (runtime.Object, error) {
	own, err := s.borrow(newAllocation(ctx, object.(metav1.Object).GetName()))
	if err != nil {
		return nil, err
	}
	defer s.giveBack(own)
	return own.rest.Create(ctx, object, validate, options)
}

// Update implements rest.Updater.
func (s Storage) Update(
	ctx context.Context, name string, info apirest.UpdatedObjectInfo,
	validateCreate apirest.ValidateObjectFunc, validateUpdate apirest.ValidateObjectUpdateFunc,
	allowCreate bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	own, err := s.borrow(newAllocation(ctx, name))
	if err != nil {
		return nil, false, err
	}
	defer s.giveBack(own)
	return own.rest.Update(ctx, name, info, validateCreate, validateUpdate, allowCreate, options)
}

func (a *allocation) newStorages(
	options generic.RESTOptionsGetter,
) (*servicestore.REST, *servicestore.StatusREST, error) {
	byFamily := map[core.IPFamily]ipallocator.Interface{}
	for _, cidr := range a.ranges.CIDRs {
		byFamily[familyOf(cidr)] = addressAllocator{allocation: a, cidr: cidr}
	}
	main, status, _, err := servicestore.NewREST(options, familyOf(a.ranges.CIDRs[0]), byFamily, portAllocator{a}, nil,
		nil,
		nil)
	if err != nil {
		return nil, nil, err
	}
	skipFinishing(main)
	return main, status, nil
}

// skipFinishing drops the step that commits or reverts an allocation. There is nothing to do, and the commit would log.
func skipFinishing(main *servicestore.REST) {
	nothing := func(context.Context, bool) {}
	beginCreate := main.BeginCreate
	main.BeginCreate = func(
		ctx context.Context, object runtime.Object, options *metav1.CreateOptions,
	) (genericregistry.FinishFunc, error) {
		_, err := beginCreate(ctx, object, options)
		return nothing, err
	}
	beginUpdate := main.BeginUpdate
	main.BeginUpdate = func(
		ctx context.Context, object, old runtime.Object, options *metav1.UpdateOptions,
	) (genericregistry.FinishFunc, error) {
		_, err := beginUpdate(ctx, object, old, options)
		return nothing, err
	}
}
