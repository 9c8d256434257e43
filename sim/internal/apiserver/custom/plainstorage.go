package custom

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/generic"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	apirest "k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage/names"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
)

func newPlainStorages(k *registry.Kind) (*registry.Storages, error) {
	strategy := plainStrategy{
		ObjectTyper:   unstructuredTyper,
		NameGenerator: names.SimpleNameGenerator,
		resource:      k.Resource,
	}
	store := &genericregistry.Store{
		NewFunc:                  func() runtime.Object { return newUnstructured(k.GVK()) },
		NewListFunc:              func() runtime.Object { return &unstructured.UnstructuredList{} },
		DefaultQualifiedResource: k.Stored,
		SingularQualifiedResource: schema.GroupResource{
			Group:    k.Stored.Group,
			Resource: strings.ToLower(k.Resource.Kind),
		},
		CreateStrategy: strategy,
		UpdateStrategy: strategy,
		DeleteStrategy: strategy,
		TableConvertor: apirest.NewDefaultTableConvertor(k.Stored),
	}
	main := &registry.Endpoint{Storage: store}
	storages := &registry.Storages{Endpoints: map[string]*registry.Endpoint{"": main}}
	err := store.CompleteWithOptions(&generic.StoreOptions{RESTOptions: storageOptions(storages, k.Codec)})
	if err != nil || !k.Resource.Status {
		return storages, err
	}
	statusStore := *store
	strategy.status = true
	statusStore.UpdateStrategy = strategy
	versions := []string{k.Type.APIVersion()}
	main.ResetFields = registry.Resetting(versions, registry.Status)
	storages.Endpoints[registry.Status] = &registry.Endpoint{
		Storage:     plainStatus{&statusStore},
		ResetFields: registry.Resetting(versions, "spec"),
	}
	return storages, nil
}

// plainStatus hides all of a store but its reads and updates.
type plainStatus struct{ apirest.Patcher }

type plainStrategy struct {
	runtime.ObjectTyper
	names.NameGenerator
	resource mergeschema.Resource
	// status is set for the subresource.
	status bool
}

func (s plainStrategy) NamespaceScoped() bool                                   { return s.resource.Namespaced }
func (plainStrategy) AllowCreateOnUpdate(context.Context) bool                  { return false }
func (plainStrategy) AllowUnconditionalUpdate(context.Context) bool             { return true }
func (plainStrategy) Canonicalize(runtime.Object)                               {}
func (plainStrategy) Validate(context.Context, runtime.Object) field.ErrorList  { return nil }
func (plainStrategy) WarningsOnCreate(context.Context, runtime.Object) []string { return nil }

func (plainStrategy) ValidateUpdate(_ context.Context, _, _ runtime.Object) field.ErrorList {
	return nil
}

func (plainStrategy) WarningsOnUpdate(_ context.Context, _, _ runtime.Object) []string { return nil }

func (s plainStrategy) PrepareForCreate(_ context.Context, object runtime.Object) {
	created := object.(*unstructured.Unstructured)
	if s.resource.Status {
		delete(created.Object, registry.Status)
	}
	created.SetGeneration(1)
}

func (s plainStrategy) PrepareForUpdate(_ context.Context, object, old runtime.Object) {
	updated := object.(*unstructured.Unstructured)
	before := old.(*unstructured.Unstructured)
	if s.status {
		updated.Object = registry.Taking(before.Object, updated.Object, registry.Status, "metadata")
		return
	}
	if s.resource.Status {
		updated.Object = registry.Taking(updated.Object, before.Object, registry.Status)
	}
	if !jsonvalue.EqualExcept(updated.Object, before.Object, "metadata") {
		updated.SetGeneration(before.GetGeneration() + 1)
	}
}
