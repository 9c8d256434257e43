package registry

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiadmission "k8s.io/apiserver/pkg/admission"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// A Codec converts one version of a kind between JSON and the Go values of its storage.
type Codec interface {
	storage.Codec
	// Decode reads the body of a create, update or patch, and gives it its defaults.
	// It returns the paths of the unknown fields that it dropped.
	Decode(body api.Object) (object runtime.Object, unknown []string, err error)
	// Default is Decode for the result of an apply, which fits the schema.
	Default(merged api.Object) (runtime.Object, error)
	// Encode is the inverse of Decode. The result may share parts with like, which may be nil.
	Encode(fields *storage.FieldsCache, object runtime.Object, like api.Object) (api.Object, error)
	// Convert returns an object of any version in another, for the field manager.
	Convert(object api.Object, apiVersion string) (api.Object, error)
	// Read returns a stored object in the codec's version.
	Read(stored api.Object) (api.Object, error)
}

// Kind is one served version of a kind.
type Kind struct {
	Resource mergeschema.Resource
	Type     *mergeschema.Type
	Codec    Codec
	// Stored is the resource under which the objects are kept.
	Stored schema.GroupResource
	// Deprecation is the warning that comes with every request, if there is one.
	Deprecation string
	// Scheme converts and defaults objects for admission.
	Scheme func() apiadmission.ObjectInterfaces
	// FieldLabel returns a field selector's key as the storage knows it, or refuses it.
	FieldLabel func(label, value string) (string, string, error)
	// Storages are made when first needed, because they are slow to make and CEL is slow to compile.
	Storages func() (*Storages, error)

	// Empty is the zero value of a kind that has a Go type. It is nil for any other kind.
	Empty api.Object
	// Decorate is what a built-in kind's storage changes in all that it reads, or nil.
	Decorate func(runtime.Object)
	// Definition is set for a kind that a CRD defines.
	Definition *Definition
	// RewordWarning, if set, returns a warning of the storage as the release words it.
	RewordWarning func(string) string
	// CodecFor is set for a kind of which only the merge schema is known. It returns the codec of a wider schema.
	CodecFor func(*mergeschema.Type) Codec

	// known is the schema that Codec goes by, if Type has more.
	known *mergeschema.Type
	// supplied is set if Type is not the embedded schema of a built-in kind.
	supplied bool
}

// GVK returns the kind's group, version and name.
func (k *Kind) GVK() schema.GroupVersionKind { return k.Resource.GVK() }

// GVR returns the kind's resource.
func (k *Kind) GVR() schema.GroupVersionResource {
	return k.GVK().GroupVersion().WithResource(k.Resource.Plural)
}

// HasGoType tells a built-in kind from a custom one.
func (k *Kind) HasGoType() bool { return k.Empty != nil }

// IsStored tells a kind whose objects are kept from a review or a binding.
func (k *Kind) IsStored() bool { return slices.Contains(k.Resource.Verbs, "patch") }

// Key returns where an object is kept. The namespace is "default" if it is empty and the kind has one.
func (k *Kind) Key(in, name string) storage.Key {
	return storage.Key{Resource: k.Stored, Namespace: api.NamespaceOr(in, "", k.Resource.Namespaced), Name: name}
}

// Endpoints returns the resource, under "", and its subresources. The release must have been entered.
func (k *Kind) Endpoints() (map[string]*Endpoint, error) {
	storages, err := k.Storages()
	if err != nil {
		return nil, err
	}
	return storages.Endpoints, nil
}

// Fields returns what a field selector can ask about a stored object.
func (k *Kind) Fields(record *storage.Record) (fields.Set, error) {
	storages, err := k.Storages()
	if err != nil {
		return nil, err
	}
	return storages.Backend.Fields(record)
}

// MergeOptions returns what the merge must know about the kind.
func (k *Kind) MergeOptions() merge.Options {
	convert := func(object *unstructured.Unstructured, apiVersion string) (*unstructured.Unstructured, error) {
		converted, err := k.Codec.Convert(object.Object, apiVersion)
		return api.Wrap(converted), err
	}
	return merge.Options{Convert: convert, Empty: api.Wrap(k.Empty)}
}

// Equivalents tells admission that a rule for one version of a resource may cover the others.
func Equivalents(versions []*Kind) runtime.EquivalentResourceMapper {
	mapper := runtime.NewEquivalentResourceRegistryWithIdentity(func(schema.GroupResource) string { return "same" })
	for _, version := range versions {
		endpoints, _ := version.Endpoints() // A request has reported any failure.
		for subresource, endpoint := range endpoints {
			mapper.RegisterKindFor(version.GVR(), subresource, cmp.Or(endpoint.Body, version).GVK())
		}
	}
	return mapper
}
