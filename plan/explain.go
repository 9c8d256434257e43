package plan

import (
	"cmp"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/sim"
)

// Explain works out the findings of a request's answer. The editor says how to
// spell markers, and gives the object's schema if it has one.
func Explain(request sim.Request, result sim.Result, err error, editor marker.Editor) Change {
	request.Object = cmp.Or(request.Object, &unstructured.Unstructured{})
	c := Change{
		Verb: request.Verb, Manager: request.Manager, Subresource: request.Subresource, DryRun: request.DryRun,
		Target: targetOf(cmp.Or(result.Object, result.Previous, request.Object)), Type: editor.Type, Result: result, Err: err,
	}
	var before map[string]any
	if result.Previous != nil {
		before = result.Previous.Object
	}
	if refusal := (*merge.ConflictError)(nil); errors.As(err, &refusal) {
		c.Conflicts = conflicts(refusal, before, request.Object.Object, editor)
	} else if result.Object != nil && result.Outcome != sim.Unchanged {
		c.Findings = findings(request, before, result.Object.Object, editor)
	}
	return c
}

// markerFor returns nil if markers are off.
func markerFor(editor marker.Editor, path fieldpath.Path) map[string]any {
	fragment, _ := editor.Unset(nil, path)
	return fragment
}

func conflicts(refusal *merge.ConflictError, live, config map[string]any, editor marker.Editor) (found []Conflict) {
	wanted, _ := marker.Strip(editor.Syntax, config) // A bad marker is refused before any conflict.
	liveValues, wantedValues := fieldset.NewFinder(live), fieldset.NewFinder(wanted)
	for _, c := range refusal.Conflicts {
		conflict := Conflict{Path: c.Path.String(), Manager: c.Manager, Operation: c.Operation, APIVersion: c.APIVersion, Subresource: c.Subresource}
		conflict.Live, _ = liveValues.Lookup(c.Path)
		conflict.Wanted, _ = wantedValues.Lookup(c.Path)
		conflict.Dropped = conflict.Live == nil && conflict.Wanted != nil && dropped(live, c.Path, Owner{Operation: c.Operation})
		if conflict.Wanted != nil && conflict.Live != nil {
			conflict.Marker = markerFor(editor, c.Path)
		}
		found = append(found, conflict)
	}
	return found
}

// A ledger is an object's ownership, as the manager of a request sees it.
type ledger struct {
	ours   fieldset.Set
	others []fieldset.Entry
}

func ledgerOf(object map[string]any, request sim.Request) (l ledger) {
	entries, _ := fieldset.EntriesOf(object) // What a server stored is well formed.
	for _, entry := range entries {
		if entry.Manager == cmp.Or(request.Manager, "unknown") && entry.Applied() == (request.Verb == sim.Apply) && entry.Subresource == request.Subresource {
			l.ours = fieldset.Union(l.ours, entry.Fields)
		} else {
			l.others = append(l.others, entry)
		}
	}
	return l
}

func owned(entries []fieldset.Entry) fieldset.Set {
	sets := make([]fieldset.Set, len(entries))
	for i := range entries {
		sets[i] = entries[i].Fields
	}
	return fieldset.Union(sets...)
}

// fields lists the topmost members of a set, each with those of the entries that own anything there.
func fields(set fieldset.Set, entries []fieldset.Entry) (listed []Field) {
	for _, path := range fieldset.Topmost(set).Paths() {
		field, keys := Field{Path: path.String()}, fieldset.Keys(path)
		for _, entry := range entries {
			if entry.Fields.Descend(keys) != nil && !slices.Contains(field.Managers, entry.Manager) {
				field.Managers = append(field.Managers, entry.Manager)
			}
		}
		listed = append(listed, field)
	}
	return listed
}

func findings(request sim.Request, before, after map[string]any, editor marker.Editor) (f Findings) {
	was, is := ledgerOf(before, request), ledgerOf(after, request)
	var losses []fieldset.Entry
	for _, entry := range was.others {
		if i := slices.IndexFunc(is.others, func(e fieldset.Entry) bool { return e.Manager == entry.Manager && e.SameManager(&entry) }); i >= 0 {
			entry.Fields = fieldset.Difference(entry.Fields, is.others[i].Fields)
		}
		losses = append(losses, entry)
	}
	gained := fieldset.Difference(is.ours, was.ours)
	var unset fieldset.Set
	if request.Verb == sim.Apply {
		claims := fieldset.Intersection(is.ours, markedIn(request.Object.Object, editor))
		unset = fieldset.Difference(claims, fieldset.Absent(fieldset.Intersection(claims, was.ours), before))
	}
	lost := owned(losses)
	shared := fieldset.Intersection(gained, owned(is.others))
	f.Unset, f.Taken, f.Shared = fields(unset, nil), fields(lost, losses), fields(shared, is.others)
	f.Gained = fields(fieldset.Without(fieldset.Leaves(gained), fieldset.Union(unset, lost, shared)), nil)

	givenUp := fieldset.Topmost(fieldset.Untouched(was.ours, is.ours))
	f.GivenUp = fields(givenUp, nil)
	if request.Verb != sim.Apply {
		return f
	}
	present := fieldset.Without(fieldset.Difference(givenUp, fieldset.Absent(givenUp, before)), unset)
	kept := fieldset.Reached(fieldset.Difference(present, fieldset.Absent(present, after)), owned(is.others))
	f.LeftBehind = fields(kept, is.others)
	for i, path := range kept.Paths() {
		f.LeftBehind[i].Marker = markerFor(editor, path)
	}
	oldValues, newValues := fieldset.NewFinder(before), fieldset.NewFinder(after)
	for _, path := range fieldset.Difference(present, kept).Paths() {
		old, _ := oldValues.Lookup(path)
		if value, stays := newValues.Lookup(path); !stays || !jsonvalue.Equal(old, value) {
			f.Pruned = append(f.Pruned, Field{Path: path.String()})
		}
	}
	return f
}

// markedIn returns the targets of a configuration's markers. A manager can also
// own an absent path by setting a value that the server drops.
func markedIn(config map[string]any, editor marker.Editor) fieldset.Set {
	config, _ = secret.MoveMarkers(config, editor.List) // The apply has accepted the markers.
	targets, _ := editor.List(config)
	return fieldset.OfPaths(targets)
}
