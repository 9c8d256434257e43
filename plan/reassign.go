package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
)

// A Reassignment moves the ownership of fields, and changes no value.
type Reassignment struct {
	// From is the manager whose entries, of any operation, subresource and version, lose the fields.
	From string
	// To is the manager whose apply comes to own them. If it is empty they are left unowned.
	To string
	// Path, spelled as in conflicts, is that of the fields. If it is empty, all are moved.
	Path string
	// InVersion returns the object in another API version, or nil if that is not served. It is
	// needed to move fields between entries of different versions.
	InVersion func(apiVersion string) (*unstructured.Unstructured, error)
}

// Reassigned is the result of a Reassignment.
type Reassigned struct {
	// Object has the new managedFields.
	Object *unstructured.Unstructured `json:"-"`
	// Moved are the fields that From has lost. It is empty if there is nothing to do.
	Moved []Field `json:"moved,omitempty"`
	// Exposed are the fields that one applier now owns alone, so that its next apply deletes those that it lacks.
	Exposed []Field `json:"exposed,omitempty"`
	// Claims are the moved paths that the object does not have.
	Claims   []Field  `json:"claims,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Reassign computes an object's new managedFields. It needs no schema.
func Reassign(object *unstructured.Unstructured, r Reassignment) (Reassigned, error) {
	if object == nil || r.From == "" {
		return Reassigned{}, errors.New("a reassignment needs an object, and the manager to take from")
	}
	before, err := fieldset.EntriesOf(object.Object)
	if err != nil {
		return Reassigned{}, err
	}
	after, moved := slices.Clone(before), fieldset.Set(nil)
	for i, source := range before {
		taken, err := r.fieldsOf(source, object)
		if err != nil {
			return Reassigned{}, err
		}
		if taken == nil {
			continue
		}
		after[i].SetFields(fieldset.Difference(after[i].Fields, taken))
		if moved = fieldset.Union(moved, taken); r.To != "" {
			if after, err = r.give(after, source, taken, object); err != nil {
				return Reassigned{}, err
			}
		}
	}
	after = slices.DeleteFunc(after, func(e fieldset.Entry) bool { return e.Fields == nil })
	result := Reassigned{Object: wrap(fieldset.WithEntries(object.Object, after))}
	if fieldset.SameOwnership(object.Object, result.Object.Object) {
		return Reassigned{Object: object}, nil
	}
	result.Moved, result.Claims = fields(moved, nil), fields(fieldset.Absent(moved, object.Object), nil)
	for _, e := range after {
		if exposed := fieldset.Difference(ownedAlone(after, e), ownedAlone(before, e)); e.Applied() {
			result.Exposed = append(result.Exposed, fields(fieldset.Difference(exposed, fieldset.Absent(exposed, object.Object)), []fieldset.Entry{e})...)
		}
	}
	if len(after) == 0 {
		result.Warnings = []string{"no manager is left, so the server stops tracking the object: its next apply gives every field to before-first-apply, and conflicts with that unless it is forced"}
	}
	return result, nil
}

func ownedAlone(entries []fieldset.Entry, owner fieldset.Entry) fieldset.Set {
	i := fieldset.IndexOf(entries, owner)
	if i < 0 {
		return nil
	}
	return fieldset.Untouched(entries[i].Fields, owned(slices.Delete(slices.Clone(entries), i, i+1)))
}

// fieldsOf returns what an entry is to lose.
func (r Reassignment) fieldsOf(e fieldset.Entry, object *unstructured.Unstructured) (fieldset.Set, error) {
	if e.Manager != r.From {
		return nil, nil
	}
	if r.Path == "" {
		return e.Fields, nil
	}
	wanted, present := fieldset.Resolve(object.Object, r.Path)
	for _, path := range e.Fields.Paths() {
		for depth := len(path); depth > 0; depth-- {
			if path[:depth].String() == r.Path {
				return fieldset.Difference(e.Fields, fieldset.Without(e.Fields, fieldset.OfPaths([]fieldpath.Path{path[:depth]}))), nil
			}
		}
	}
	if !present {
		return nil, nil
	}
	spelled, _ := asOwned(object.Object, wanted, e.Fields)
	if len(spelled) < len(wanted) {
		return nil, fmt.Errorf("%s is part of %v, which %s owns as a whole", r.Path, spelled, e.Manager)
	}
	return fieldset.Difference(e.Fields, fieldset.Without(e.Fields, fieldset.OfPaths([]fieldpath.Path{spelled}))), nil
}

// give adds fields to the apply entry of To. What was set through scale is part of the main resource.
func (r Reassignment) give(entries []fieldset.Entry, source fieldset.Entry, taken fieldset.Set, object *unstructured.Unstructured) ([]fieldset.Entry, error) {
	heir := fieldset.Entry{Manager: r.To, Operation: metav1.ManagedFieldsOperationApply, APIVersion: source.APIVersion}
	if source.Subresource != "scale" {
		heir.Subresource = source.Subresource
	}
	heir.CopyTime(&source)
	i := fieldset.IndexOf(entries, heir)
	if i < 0 {
		i, entries = len(entries), append(entries, heir)
	}
	from, err := r.read(object, source.APIVersion)
	if err != nil {
		return nil, err
	}
	if entries[i].Fields == nil && from == nil {
		entries[i].SetAPIVersion(object.GetAPIVersion())
	}
	if version := entries[i].APIVersion; version != source.APIVersion {
		to, err := r.read(object, version)
		if err != nil || to == nil {
			return nil, cmp.Or(err, fmt.Errorf("%s applied in %s, which cannot be read", r.To, version))
		}
		missing := fieldset.Absent(taken, to.Object)
		if from == nil { // Nobody can say what these paths meant.
			taken = fieldset.Difference(taken, missing)
		} else if respelled := fieldset.Difference(missing, fieldset.Absent(taken, from.Object)); respelled != nil {
			return nil, fmt.Errorf("%s wrote %v in %s, and %s applies in %s, which has no such path: release it instead", r.From, respelled.Paths()[0], source.APIVersion, r.To, version)
		}
	}
	entries[i].SetFields(fieldset.Union(entries[i].Fields, taken))
	return entries, nil
}

func (r Reassignment) read(object *unstructured.Unstructured, apiVersion string) (*unstructured.Unstructured, error) {
	if apiVersion == object.GetAPIVersion() {
		return object, nil
	}
	if r.InVersion == nil {
		return nil, fmt.Errorf("%s wrote in %s, and the object is given only in %s", r.From, apiVersion, object.GetAPIVersion())
	}
	return r.InVersion(apiVersion)
}
