package registry

import (
	"bytes"
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	apiadmission "k8s.io/apiserver/pkg/admission"
	apirest "k8s.io/apiserver/pkg/registry/rest"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/namespace"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/sim/internal/storage"
)

// Object is a decoded object. Nothing changes one in place, so they may share subtrees.
type Object = map[string]any

// The subresources that the handlers know by name.
const (
	Status = "status"
	Scale  = "scale"
)

// A Codec converts one version of a kind between JSON and the Go values of its storage.
type Codec interface {
	// Decode reads the body of a create, update or patch, and gives it its defaults.
	// It returns the paths of the unknown fields that it dropped.
	Decode(body Object) (object runtime.Object, unknown []string, err error)
	// Default is Decode for the result of an apply, which fits the schema.
	Default(merged Object) (runtime.Object, error)
	// Encode is the inverse of Decode. The result may share parts with like, which may be nil.
	Encode(fields *storage.FieldsCache, object runtime.Object, like Object) (Object, error)
	// Convert returns an object of any version in another, for the field manager.
	Convert(object Object, apiVersion string) (Object, error)
	// Read returns a stored object in the codec's version.
	Read(stored Object) (Object, error)
}

// Kind is one served version of a kind.
type Kind struct {
	Resource mergeschema.Resource
	Type     *mergeschema.Type
	Codec    Codec
	// Stored is the resource under which the objects are kept.
	Stored schema.GroupResource
	// Empty is the object before anything is written to it, or nil for a bare one.
	Empty Object
	// Deprecation is the warning that comes with every request, if there is one.
	Deprecation string
	// Definition is set for a kind that a CRD defines.
	Definition *Definition
	// Scheme converts and defaults objects for admission.
	Scheme func() apiadmission.ObjectInterfaces
	// FieldLabel returns a field selector's key as the storage knows it, or refuses it.
	FieldLabel func(label, value string) (string, string, error)

	// served is made when first needed, because storages are slow to make and CEL is slow to compile.
	served func() (*served, error)
	// decorate is the storage's Decorator, or nil.
	decorate func(runtime.Object)
	// known is the schema that Codec goes by, if Type has more.
	known *mergeschema.Type
	// supplied is set if Type is not the embedded schema of a built-in kind.
	supplied bool
}

type served struct {
	backend   *storage.Backend
	endpoints map[string]*Endpoint
}

// Storage is one of upstream's. Which of the interfaces of its package rest it has says what it can do.
type Storage interface{ New() runtime.Object }

// An Endpoint is a resource or one of its subresources.
type Endpoint struct {
	Storage Storage
	// Body is the kind of what it takes, if that is not the resource's own.
	Body *Kind
	// ResetFields lists, by version, what it does not write.
	ResetFields map[fieldpath.APIVersion]*fieldpath.Set
}

// GVK returns the kind's group, version and name.
func (k *Kind) GVK() schema.GroupVersionKind { return k.Resource.GVK() }

// GVR returns the kind's resource.
func (k *Kind) GVR() schema.GroupVersionResource {
	return k.GVK().GroupVersion().WithResource(k.Resource.Plural)
}

// IsStored tells a kind whose objects are kept from a review or a binding.
func (k *Kind) IsStored() bool { return slices.Contains(k.Resource.Verbs, "patch") }

// Key returns where an object is kept. The namespace is "default" if it is empty and the kind has one.
func (k *Kind) Key(in, name string) storage.Key {
	return storage.Key{Resource: k.Stored, Namespace: namespace.Or(in, "", k.Resource.Namespaced), Name: name}
}

// Endpoints returns the resource, under "", and its subresources. The release must have been entered.
func (k *Kind) Endpoints() (map[string]*Endpoint, error) {
	s, err := k.served()
	if err != nil {
		return nil, err
	}
	return s.endpoints, nil
}

// Fields returns what a field selector can ask about a stored object.
func (k *Kind) Fields(record *storage.Record) (fields.Set, error) {
	s, err := k.served()
	if err != nil {
		return nil, err
	}
	object, err := s.backend.Decode(record)
	if err != nil {
		return nil, err
	}
	_, set, err := s.backend.Attributes(object)
	return set, err
}

// MergeOptions returns what the merge must know about the kind.
func (k *Kind) MergeOptions() merge.Options {
	options := merge.Options{Convert: func(object *unstructured.Unstructured, apiVersion string) (*unstructured.Unstructured, error) {
		converted, err := k.Codec.Convert(object.Object, apiVersion)
		return &unstructured.Unstructured{Object: converted}, err
	}}
	if k.Empty != nil {
		options.Empty = &unstructured.Unstructured{Object: k.Empty}
	}
	return options
}

// newEndpoint asks a storage what it does not write. The merge takes that in v4's types.
func newEndpoint(s Storage, body *Kind) *Endpoint {
	e := &Endpoint{Storage: s, Body: body, ResetFields: map[fieldpath.APIVersion]*fieldpath.Set{}}
	resets, ok := s.(apirest.ResetFieldsStrategy)
	if !ok {
		return e
	}
	for version, set := range resets.GetResetFields() {
		converted := fieldpath.NewSet()
		text, err := set.ToJSON()
		utilruntime.Must(cmp.Or(err, converted.FromJSON(bytes.NewReader(text))))
		e.ResetFields[fieldpath.APIVersion(version)] = converted
	}
	return e
}

// asideManagedFields runs a step without the object's managedFields, which
// cost more to convert than all the rest, and then puts them back.
func asideManagedFields(object Object, step func(Object) (Object, error)) (Object, error) {
	result, err := step(fieldset.WithManagedFields(object, nil))
	if err != nil {
		return nil, err
	}
	return fieldset.WithManagedFields(result, fieldset.ManagedFields(object)), nil
}

// VerbsOf returns, in order, what a storage can do.
func VerbsOf(s Storage) (verbs []string) {
	for verb, can := range map[string]bool{
		"create": is[apirest.Creater](s) || is[apirest.NamedCreater](s), "delete": is[apirest.GracefulDeleter](s), "deletecollection": is[apirest.CollectionDeleter](s),
		"get": is[apirest.Getter](s), "list": is[apirest.Lister](s), "patch": is[apirest.Patcher](s), "update": is[apirest.Updater](s), "watch": is[apirest.Watcher](s),
	} {
		if can {
			verbs = append(verbs, verb)
		}
	}
	slices.Sort(verbs)
	return verbs
}

func is[T any](s Storage) bool {
	_, ok := s.(T)
	return ok
}

// IsDecorated reports whether Read may differ from Live.
func (k *Kind) IsDecorated() bool { return k.decorate != nil }
