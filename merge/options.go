package merge

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/escape"
)

// Options describe a request. Only Manager is usually needed.
type Options struct {
	// Manager is the field manager. An empty one is recorded as "unknown".
	Manager string
	// Subresource is recorded in the manager's entry.
	Subresource string
	// Force takes conflicting fields from their owners.
	Force bool
	// Syntax says which markers are read, and how keys are escaped.
	Syntax escape.Syntax
	// Now is the time to record. If it is zero, the clock is read.
	Now time.Time

	// ResetFields lists, for each version, what the endpoint does not write, such
	// as status through the main resource. Those paths, and all beneath them, are
	// neither owned nor in conflict, and markers for them are ignored. Their values
	// are merged all the same, for the caller to reset. The types are those of structured-merge-diff v4.
	ResetFields map[fieldpath.APIVersion]*fieldpath.Set
	// Convert returns an object in another version of its kind, for the managers
	// who wrote in that version. It must not change its argument. If it is nil, only
	// apiVersion changes, as for a CRD without a conversion webhook. Managers whose
	// version has no schema are dropped, as on a server.
	Convert func(object *unstructured.Unstructured, apiVersion string) (*unstructured.Unstructured, error)
	// Empty is the object before anything is written to it. If it is nil, that is
	// just apiVersion and kind. For a built-in kind a server starts from the zero Go
	// value, whose structs are present and so belong to nobody.
	Empty *unstructured.Unstructured
}
