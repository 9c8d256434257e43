package owners

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
	"github.com/ssa-sim/ssa-sim/marker"
)

// ErrNoOwners is wrapped by the error for an object that has no managedFields.
var ErrNoOwners = api.ErrNoOwners

// Owner is an entry of managedFields.
type Owner struct {
	Manager     string                            `json:"manager"`
	Operation   metav1.ManagedFieldsOperationType `json:"operation"`
	APIVersion  string                            `json:"apiVersion"`
	Subresource string                            `json:"subresource,omitempty"`
}

// String returns, for example, "helm" for an applier and "hpa (update, scale)" for an updater.
func (o Owner) String() string {
	var details []string
	if o.Operation == metav1.ManagedFieldsOperationUpdate {
		details = append(details, "update")
	}
	if o.Subresource != "" {
		details = append(details, o.Subresource)
	}
	if details == nil {
		return o.Manager
	}
	return o.Manager + " (" + strings.Join(details, ", ") + ")"
}

// Ownership is a path with those who own it.
type Ownership struct {
	Path   fieldpath.Path
	Owners []Owner
	// Absent is set if the object lacks the path, which makes the ownership a claim, unless Dropped is set too.
	Absent bool
	// Dropped is set if the owners may just have written a value that the server does not store, such as a zero.
	Dropped bool
}

func trackedEntries(object *unstructured.Unstructured) ([]fieldset.Entry, error) {
	if object == nil {
		return nil, errors.New("the object is nil")
	}
	entries, err := fieldset.EntriesOf(object.Object)
	if err == nil && len(entries) == 0 {
		err = fmt.Errorf("it has %w", ErrNoOwners)
	}
	if err != nil {
		return nil, fmt.Errorf("%v: %w", api.RefTo(object.Object), err)
	}
	return entries, nil
}

// noteAbsence marks a path that the object lacks. Only an apply reads markers, so an updater cannot have a claim.
func (o *Ownership) noteAbsence(gvk schema.GroupVersionKind) {
	applies := slices.ContainsFunc(o.Owners, func(owner Owner) bool {
		return owner.Operation == metav1.ManagedFieldsOperationApply
	})
	o.Absent = true
	o.Dropped = !applies || kinds.MayBeDropped(gvk, o.Path)
}

// ownersWhere returns the entries whose set at a path passes a test.
func ownersWhere(entries []fieldset.Entry, path fieldpath.Path, test func(fieldset.Set) bool) (owners []Owner) {
	keys := fieldset.Keys(path)
	for _, e := range entries {
		if test(e.Fields.Descend(keys)) {
			owners = append(owners, Owner{e.Manager, e.Operation, e.APIVersion, e.Subresource})
		}
	}
	return owners
}

// Blame returns every path that somebody owns. For an object without managedFields, the error wraps [ErrNoOwners].
func Blame(object *unstructured.Unstructured) ([]Ownership, error) {
	entries, err := trackedEntries(object)
	if err != nil {
		return nil, err
	}
	all := fieldset.OwnedByAny(entries)
	absent := fieldset.Absent(all, object.Object)
	var found []Ownership
	for _, path := range all.Paths() {
		o := Ownership{Path: path, Owners: ownersWhere(entries, path, fieldset.Set.IsMember)}
		if absent.Has(path) {
			o.noteAbsence(object.GroupVersionKind())
		}
		found = append(found, o)
	}
	return found, nil
}

// Provenance says who keeps one path as it is, and what would remove it.
type Provenance struct {
	// Ownership is that of the path asked for or, if that lies within an atomic value, of the value.
	Ownership Ownership
	// Beneath are the managers who own only something beneath the path.
	Beneath []Owner
	// Marker is the part of a manifest that unsets the path, and Pointer is where a JSON patch finds it.
	Marker  map[string]any
	Pointer string
}

// Trace returns the provenance of a field, written as in conflicts, that the object has or that somebody claims.
// The editor says how the marker is written.
func Trace(object *unstructured.Unstructured, field string, editor marker.Editor) (*Provenance, error) {
	entries, err := trackedEntries(object)
	if err != nil {
		return nil, err
	}
	all := fieldset.OwnedByAny(entries)
	path, present := locate(object.Object, field, all)
	if len(path) == 0 {
		return nil, fmt.Errorf("%v has no field %s, and nobody claims it", api.RefTo(object.Object), field)
	}
	p := &Provenance{}
	if present {
		path, p.Pointer = fieldset.AsOwned(object.Object, path, all)
	}
	p.Ownership = Ownership{Path: path, Owners: ownersWhere(entries, path, fieldset.Set.IsMember)}
	if !present {
		p.Ownership.noteAbsence(object.GroupVersionKind())
	}
	p.Beneath = ownersWhere(entries, path, func(set fieldset.Set) bool { return set != nil && !set.IsMember() })
	p.Marker, _ = editor.Unset(nil, path) // There is none if markers are off.
	return p, nil
}

// locate finds a field in an object, or else among the owned paths. It returns nil if neither has it.
func locate(object api.Object, field string, owned fieldset.Set) (path fieldpath.Path, present bool) {
	if path, present := pathtext.Resolve(object, field); present {
		return path, true
	}
	for _, path := range owned.Paths() {
		if path.String() == field {
			_, present := fieldset.Lookup(object, path)
			return path, present
		}
	}
	return nil, false
}
