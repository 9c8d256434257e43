package owners

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
)

// This file has the reassignments that an audit offers.

// movable returns the fields that an applier may be given. Its next apply deletes them, so they are none that a
// controller or the server has set, and none that holds such a field.
func (a audit) movable(fields fieldset.Set) fieldset.Set {
	kind := api.RefTo(a.object).GroupKind()
	kept := fieldset.Present(fieldset.Union(kinds.NotForManifests(), a.kept(kind, fields)), a.object)
	return fieldset.Untouched(fieldset.Without(fields, kept), kept)
}

// kept leaves out what the current applier has in its manifest, and will keep in any case.
func (a audit) kept(kind schema.GroupKind, fields fieldset.Set) fieldset.Set {
	return fieldset.OfPaths(slices.DeleteFunc(fields.Paths(), func(path fieldpath.Path) bool {
		isApplied := a.current != nil && a.current.Fields.Has(path)
		return isApplied || !kinds.Controlled(kind, path) && !kinds.Assigned(kind, path) && !kinds.Generated(kind, path)
	}))
}

// transfer gives the current applier what it may have of an entry, in as few steps as there can be.
func (a audit) transfer(e fieldset.Entry) (steps []Reassignment) {
	if a.current == nil {
		return nil
	}
	// A reassignment names a manager, and so takes from its other entries too.
	entries := fieldset.StoredEntries(a.object)
	entries = slices.DeleteFunc(entries, func(other fieldset.Entry) bool {
		return other.Manager != e.Manager || other.SameManager(a.current)
	})
	all := fieldset.OwnedByAny(entries)
	staying := fieldset.Difference(all, a.movable(fieldset.Without(all, fieldset.Of([]string{"f:status"}))))
	var walk func(path fieldpath.Path, fields, staying fieldset.Set)
	walk = func(path fieldpath.Path, fields, staying fieldset.Set) {
		if staying == nil {
			steps = append(steps, Reassignment{From: e.Manager, To: a.current.Manager, Path: path.String()})
			return
		}
		for _, element := range fields.Elements() {
			key := fieldset.KeyOf(element)
			if beneath := append(slices.Clip(path), element); !fieldset.IsListKey(beneath) {
				walk(beneath, fields.Child(key), staying.Child(key))
			}
		}
	}
	walk(nil, e.Fields, staying)
	return steps
}

// release has a manager let go of what it shares with the current applier. A list item goes whole if it is all shared.
func (a audit) release(e fieldset.Entry, shared fieldset.Set) (steps []Reassignment) {
	if a.current == nil {
		return nil
	}
	own := fieldset.Difference(values(e.Fields), shared)
	var paths []fieldpath.Path
	for _, path := range shared.Paths() {
		for depth := len(path) - 1; depth > 0 && fieldset.Beneath(own, path[:depth]) == nil; depth-- {
			if e.Fields.Has(path[:depth]) && a.current.Fields.Has(path[:depth]) {
				path = path[:depth]
			}
		}
		paths = append(paths, path)
	}
	for _, field := range topmost(fieldset.OfPaths(paths)) {
		step := Reassignment{From: e.Manager, Path: field}
		if e.Manager == a.current.Manager {
			step.To = e.Manager
		}
		steps = append(steps, step)
	}
	return steps
}
