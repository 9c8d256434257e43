package plan

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/plan/internal/kinds"
)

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
		return nil, fmt.Errorf("%v: %w", targetOf(object), err)
	}
	return entries, nil
}

// dropped reports whether the ownership of an absent path can be had without a marker, which only an apply reads.
func dropped(object map[string]any, path fieldpath.Path, owners ...Owner) bool {
	applies := slices.ContainsFunc(owners, func(o Owner) bool { return o.Operation == metav1.ManagedFieldsOperationApply })
	return !applies || kinds.MayBeDropped((&unstructured.Unstructured{Object: object}).GroupVersionKind(), path)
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

// Blame returns every path that somebody owns. It needs no schema. For an object
// without managedFields, the error wraps [ErrNoOwners].
func Blame(object *unstructured.Unstructured) ([]Ownership, error) {
	entries, err := trackedEntries(object)
	if err != nil {
		return nil, err
	}
	all := owned(entries)
	absent := fieldset.Absent(all, object.Object)
	var found []Ownership
	for _, path := range all.Paths() {
		o := Ownership{Path: path, Owners: ownersWhere(entries, path, fieldset.Set.IsMember), Absent: absent.Has(path)}
		o.Dropped = o.Absent && dropped(object.Object, path, o.Owners...)
		found = append(found, o)
	}
	return found, nil
}

// Provenance says who keeps one path as it is, and what would remove it.
type Provenance struct {
	// Ownership is that of the path asked for or, if that lies within an atomic value, of the value.
	Ownership
	// Beneath are the managers who own only something beneath the path.
	Beneath []Owner
	// Marker is the part of a manifest that unsets the path, and Pointer is where a JSON patch finds it.
	Marker  map[string]any
	Pointer string
}

// Trace returns the provenance of a path, spelled as in conflicts, that the
// object has or that somebody claims.
func Trace(object *unstructured.Unstructured, spelled string, editor marker.Editor) (*Provenance, error) {
	entries, err := trackedEntries(object)
	if err != nil {
		return nil, err
	}
	all := owned(entries)
	p := &Provenance{}
	if path, present := fieldset.Resolve(object.Object, spelled); present && len(path) > 0 {
		p.Path, p.Pointer = asOwned(object.Object, path, all)
	} else if i := slices.IndexFunc(all.Paths(), func(path fieldpath.Path) bool { return path.String() == spelled }); i >= 0 {
		p.Path = all.Paths()[i]
		if _, present := fieldset.Lookup(object.Object, p.Path); present {
			p.Path, p.Pointer = asOwned(object.Object, p.Path, all)
		}
	} else {
		return nil, fmt.Errorf("%v has no field %s, and nobody claims it", targetOf(object), spelled)
	}
	p.Absent, p.Marker = p.Pointer == "", markerFor(editor, p.Path)
	p.Owners = ownersWhere(entries, p.Path, fieldset.Set.IsMember)
	p.Dropped = p.Absent && dropped(object.Object, p.Path, p.Owners...)
	p.Beneath = ownersWhere(entries, p.Path, func(set fieldset.Set) bool { return set != nil && !set.IsMember() })
	return p, nil
}

// asOwned spells a path that value has as the owners spell it, and as a JSON
// pointer. It stops at a value that is owned whole.
func asOwned(value any, path fieldpath.Path, owned fieldset.Set) (spelled fieldpath.Path, pointer string) {
	for _, element := range path {
		if owned.IsLeaf() {
			break
		}
		finder := fieldset.NewFinder(value)
		if element.FieldName != nil {
			pointer += "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(*element.FieldName)
			value = jsonvalue.At(value, *element.FieldName)
		} else {
			index := finder.Index(element)
			for key := range owned.Children {
				if candidate := fieldset.Element(key); finder.Index(candidate) == index {
					element = candidate
				}
			}
			pointer, value = pointer+"/"+strconv.Itoa(index), jsonvalue.ListAt(value)[index]
		}
		spelled, owned = append(spelled, element), owned.Child(fieldset.KeyOf(element))
	}
	return spelled, pointer
}
