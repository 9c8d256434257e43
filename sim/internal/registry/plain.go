package registry

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	apiadmission "k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/registry/generic"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	apirest "k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage/names"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/storage"
)

// storedVerbs are those of a kind that can be read and written in every way.
var storedVerbs = []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}

// plainKind returns a kind of which only the merge schema is known. It behaves as
// a custom resource with declared defaults and no validation.
func plainKind(t *mergeschema.Type) *Kind {
	gvk := t.GVK()
	resource, ok := t.Catalog().Resource(gvk)
	if !ok {
		resource = mergeschema.Resource{Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind, Namespaced: true}
	}
	guess, _ := meta.UnsafeGuessKindToResource(gvk)
	resource.Plural, resource.Verbs, resource.Scale = cmp.Or(resource.Plural, guess.Resource), storedVerbs, false
	k := &Kind{Resource: resource, Type: t, Codec: plainCodec{t}, Stored: schema.GroupResource{Group: gvk.Group, Resource: resource.Plural}}
	k.FieldLabel = runtime.DefaultMetaV1FieldSelectorConversion
	k.served = sync.OnceValues(func() (*served, error) { return servePlain(k) })
	k.Scheme = sync.OnceValue(func() apiadmission.ObjectInterfaces { return unstructuredScheme{k, equivalents([]*Kind{k})} })
	return k
}

func servePlain(k *Kind) (*served, error) {
	s := &served{}
	strategy := plainStrategy{ObjectTyper: unstructuredTyper, NameGenerator: names.SimpleNameGenerator, resource: k.Resource}
	main := &genericregistry.Store{
		NewFunc:                  func() runtime.Object { return newUnstructured(k.GVK()) },
		NewListFunc:              func() runtime.Object { return &unstructured.UnstructuredList{} },
		DefaultQualifiedResource: k.Stored, SingularQualifiedResource: schema.GroupResource{Group: k.Stored.Group, Resource: strings.ToLower(k.Resource.Kind)},
		CreateStrategy: strategy, UpdateStrategy: strategy, DeleteStrategy: strategy,
		TableConvertor: apirest.NewDefaultTableConvertor(k.Stored),
	}
	if err := main.CompleteWithOptions(&generic.StoreOptions{RESTOptions: s.options(plainCodec{k.Type})}); err != nil {
		return nil, err
	}
	s.endpoints = map[string]*Endpoint{"": {Storage: main}}
	if k.Resource.Status {
		status := *main
		strategy.status = true
		status.UpdateStrategy = strategy
		s.endpoints[""].ResetFields = resetting([]string{k.Type.APIVersion()}, Status)
		s.endpoints[Status] = &Endpoint{Storage: plainStatus{&status}, ResetFields: resetting([]string{k.Type.APIVersion()}, "spec")}
	}
	return s, nil
}

// plainStatus hides all of a store but its updates.
type plainStatus struct{ apirest.Patcher }

func (s *served) options(codec storage.Codec) storage.Options {
	return storage.Options{
		Codec: func(schema.GroupResource) storage.Codec { return codec },
		Made:  func(_ schema.GroupResource, backend *storage.Backend) { s.backend = backend },
	}
}

func resetting(apiVersions []string, fields ...string) map[fieldpath.APIVersion]*fieldpath.Set {
	set, byVersion := fieldpath.NewSet(), map[fieldpath.APIVersion]*fieldpath.Set{}
	for _, name := range fields {
		set.Insert(fieldpath.MakePathOrDie(name))
	}
	for _, apiVersion := range apiVersions {
		byVersion[fieldpath.APIVersion(apiVersion)] = set
	}
	return byVersion
}

type plainStrategy struct {
	runtime.ObjectTyper
	names.NameGenerator
	resource mergeschema.Resource
	// status is set for the subresource.
	status bool
}

func (s plainStrategy) NamespaceScoped() bool                       { return s.resource.Namespaced }
func (plainStrategy) AllowCreateOnUpdate(context.Context) bool      { return false }
func (plainStrategy) AllowUnconditionalUpdate(context.Context) bool { return true }
func (plainStrategy) Canonicalize(runtime.Object)                   {}

func (plainStrategy) Validate(context.Context, runtime.Object) field.ErrorList  { return nil }
func (plainStrategy) WarningsOnCreate(context.Context, runtime.Object) []string { return nil }

func (plainStrategy) ValidateUpdate(_ context.Context, _, _ runtime.Object) field.ErrorList {
	return nil
}
func (plainStrategy) WarningsOnUpdate(_ context.Context, _, _ runtime.Object) []string { return nil }

func (s plainStrategy) PrepareForCreate(_ context.Context, object runtime.Object) {
	created := object.(*unstructured.Unstructured)
	if s.resource.Status {
		delete(created.Object, Status)
	}
	created.SetGeneration(1)
}

func (s plainStrategy) PrepareForUpdate(_ context.Context, object, old runtime.Object) {
	updated, before := object.(*unstructured.Unstructured), old.(*unstructured.Unstructured)
	switch {
	case s.status:
		updated.Object = taking(before.Object, updated.Object, Status, "metadata")
		return
	case s.resource.Status:
		updated.Object = taking(updated.Object, before.Object, Status)
	}
	if !jsonvalue.Equal(taking(updated.Object, before.Object, "metadata"), before.Object) {
		updated.SetGeneration(before.GetGeneration() + 1)
	}
}

// taking returns an object with some top-level fields as another has them.
func taking(object, from Object, fields ...string) Object {
	for _, name := range fields {
		object = jsonvalue.With(object, from[name], name)
	}
	return object
}

type plainCodec struct{ t *mergeschema.Type }

func (c plainCodec) Decode(body Object) (runtime.Object, []string, error) {
	pruned, unknown := Prune(c.t, body)
	object, err := c.Default(pruned)
	return object, unknown, err
}

func (c plainCodec) Default(merged Object) (runtime.Object, error) {
	merged = fieldset.WithManagedFields(merged, nil)
	return &unstructured.Unstructured{Object: runtime.DeepCopyJSON(c.t.Root().WithDefaults(merged).(Object))}, CheckMetadata(merged)
}

func (plainCodec) Encode(_ *storage.FieldsCache, object runtime.Object, _ Object) (Object, error) {
	return runtime.DeepCopyJSON(object.(*unstructured.Unstructured).Object), nil
}

func (c plainCodec) Convert(object Object, apiVersion string) (Object, error) {
	if object["apiVersion"] == apiVersion {
		return object, nil
	}
	sibling, err := c.t.Sibling(apiVersion)
	if err != nil {
		// A server knows more versions than it was given here, so their managers must not be dropped.
		return nil, fmt.Errorf("version %q of %s is in use, and its schema is missing", apiVersion, c.t.GVK().Kind)
	}
	pruned, _ := Prune(sibling, jsonvalue.With(object, apiVersion, "apiVersion"))
	return pruned, nil
}

func (c plainCodec) Read(stored Object) (Object, error) { return c.Convert(stored, c.t.APIVersion()) }

func (plainCodec) ToRecord(_ *storage.FieldsCache, object runtime.Object, _ Object) (*storage.Record, error) {
	return throughJSON(object.(*unstructured.Unstructured).Object)
}

func (c plainCodec) FromRecord(_ *storage.FieldsCache, record *storage.Record) (runtime.Object, error) {
	content, err := c.Read(record.Content)
	return &unstructured.Unstructured{Object: runtime.DeepCopyJSON(content)}, err
}
