// Package rules describes what an API server does for one kind, around the
// merge: how it decodes, defaults, converts, validates and stores an object.
// Packages stock and custom implement it for built-in kinds and for CRDs.
package rules

import (
	"iter"
	"strings"
	"time"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/shape"
	"github.com/ssa-sim/ssa-sim/merge"
)

// Object is a decoded object. Nothing changes one in place, so they may share subtrees.
type Object = map[string]any

// The subresources.
const (
	Status = "status"
	Scale  = "scale"
)

// Rules are the steps of a write, in the order in which a server takes them.
// Objects are in the version of the Kind, except where a step says otherwise.
type Rules interface {
	// Read returns a stored object, which may be in any version.
	Read(stored Object) (Object, error)
	// Decode returns the body of a create, update or patch with its defaults, and
	// the paths of the unknown fields that it dropped.
	Decode(body Object) (object Object, unknown []string, err error)
	// Complete gives the result of an apply its defaults.
	Complete(merged Object) (Object, error)
	// Convert returns an object of any version in another, for the field manager.
	Convert(object Object, apiVersion string) (Object, error)
	// Admit replaces w.New with what the server makes of it, and validates that.
	Admit(w *Write) field.ErrorList
	// Store returns what is kept of an object, in any version.
	Store(object Object) (Object, error)
}

// Write is an object on its way into the store.
type Write struct {
	// Old is nil for a new object.
	Old, New Object
	// Sent is New as it was before Decode or Complete.
	Sent        Object
	Subresource string
	Now         time.Time
	// Others yields the other stored objects of the kind.
	Others   iter.Seq[Object]
	Warnings []string
}

// Kind is one served version of a kind.
type Kind struct {
	shape.Resource
	Rules
	Type *shape.Type
	// Empty is the object before anything is written to it, or nil for a bare one.
	Empty Object
	// Reset lists, by subresource and version, what an endpoint does not write.
	Reset map[string]map[fieldpath.APIVersion]*fieldpath.Set
	// Scaling is nil for a kind without the scale subresource.
	Scaling   *Scaling
	ValidName apivalidation.ValidateNameFunc
	// Deprecation is the warning that comes with every request, if there is one.
	Deprecation string
	// Custom is set for a kind that a CRD defines.
	Custom bool
	// CreateOnUpdate lets a PUT create the object, and NeedsVersion refuses a PUT
	// without a resourceVersion.
	CreateOnUpdate, NeedsVersion bool
}

// Scaling says where a kind keeps what the scale subresource shows.
type Scaling struct {
	// Spec has the path of the wanted replicas in each version, and nil for a
	// version that does not scale.
	Spec     map[string][]string
	Status   []string
	Selector func(Object) string
}

// GroupResource returns the name by which errors know the kind.
func (k *Kind) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: k.Plural}
}

// MergeOptions returns what the merge must know about one of the kind's endpoints.
func (k *Kind) MergeOptions(subresource string) merge.Options {
	options := merge.Options{Subresource: subresource, ResetFields: k.Reset[subresource], Convert: k.convert}
	if k.Empty != nil {
		options.Empty = &unstructured.Unstructured{Object: k.Empty}
	}
	return options
}

func (k *Kind) convert(object *unstructured.Unstructured, apiVersion string) (*unstructured.Unstructured, error) {
	converted, err := k.Convert(object.Object, apiVersion)
	return &unstructured.Unstructured{Object: converted}, err
}

// Resets makes an endpoint ignore dotted paths in the given versions.
func (k *Kind) Resets(subresource string, paths []string, apiVersions ...string) {
	set := fieldpath.NewSet()
	for _, dotted := range paths {
		var path fieldpath.Path
		for name := range strings.SplitSeq(dotted, ".") {
			path = append(path, fieldpath.PathElement{FieldName: &name})
		}
		set.Insert(path)
	}
	if k.Reset == nil {
		k.Reset = map[string]map[fieldpath.APIVersion]*fieldpath.Set{}
	}
	k.Reset[subresource] = map[fieldpath.APIVersion]*fieldpath.Set{}
	for _, apiVersion := range apiVersions {
		k.Reset[subresource][fieldpath.APIVersion(apiVersion)] = set
	}
}

// Keep undoes what the write does under dotted paths.
func (w *Write) Keep(paths ...string) {
	for _, dotted := range paths {
		path := strings.Split(dotted, ".")
		w.New = jsonvalue.With(w.New, jsonvalue.At(w.Old, path...), path...)
	}
}

// Changes reports whether the write changes anything under dotted paths.
func (w *Write) Changes(paths ...string) bool {
	for _, dotted := range paths {
		path := strings.Split(dotted, ".")
		before, after := jsonvalue.At(w.Old, path...), jsonvalue.At(w.New, path...)
		if list, isList := after.([]any); before == nil && isList && len(list) == 0 {
			continue // A Go type does not tell an empty list from none.
		}
		if !jsonvalue.Equal(before, after) {
			return true
		}
	}
	return false
}

// Content returns the top-level keys of either object, but for metadata and status.
func (w *Write) Content() []string {
	var keys []string
	for _, object := range []Object{w.Old, w.New} {
		for key := range object {
			if key != "metadata" && key != Status {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// NextGeneration counts the write as a change of the desired state.
func (w *Write) NextGeneration() {
	generation, _ := jsonvalue.At(w.Old, "metadata", "generation").(int64)
	w.New = jsonvalue.With(w.New, generation+1, "metadata", "generation")
}
