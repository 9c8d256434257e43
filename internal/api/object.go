package api

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// Object is a decoded object. Nothing changes one in place, so objects may share subtrees.
type Object = map[string]any

// Wrap returns an object as apimachinery takes it, or nil for nil.
func Wrap(object Object) *unstructured.Unstructured {
	if object == nil {
		return nil
	}
	return &unstructured.Unstructured{Object: object}
}

// Unwrap is the inverse of Wrap.
func Unwrap(object *unstructured.Unstructured) Object {
	if object == nil {
		return nil
	}
	return object.Object
}

// Metadata returns a field of an object's metadata that is a string, or "".
func Metadata(object Object, name string) string { return jsonvalue.TextAt(object, "metadata", name) }

// bookkeeping is the metadata that a server changes with any write, whatever the request says.
var bookkeeping = []string{"managedFields", "resourceVersion"}

// SameContent reports whether two objects differ at most in a server's bookkeeping.
func SameContent(a, b Object) bool {
	return jsonvalue.EqualExcept(a, b, "metadata") &&
		jsonvalue.EqualExcept(jsonvalue.MapAt(a, "metadata"), jsonvalue.MapAt(b, "metadata"), bookkeeping...)
}

// Unchanged reports whether two objects have the same content and the same owners, whenever those wrote.
func Unchanged(a, b Object) bool { return SameContent(a, b) && fieldset.SameOwnership(a, b) }

// Content returns an object without a server's bookkeeping, and without some more fields of its metadata.
func Content(object Object, alsoWithout ...string) Object {
	for _, name := range slices.Concat(bookkeeping, alsoWithout) {
		object = jsonvalue.With(object, nil, "metadata", name)
	}
	return object
}

// Declared returns what a manifest can say of an object: all but its status, and the metadata that a server assigns.
func Declared(object Object) Object {
	return jsonvalue.With(Content(object, "uid", "creationTimestamp", "generation"), nil, "status")
}
