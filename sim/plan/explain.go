package plan

import (
	"cmp"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/alias"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/remedy"
)

// Answer returns the change that only repeats a request and its answer.
func Answer(request sim.Request, result sim.Result, err error) Change {
	c := Change{
		Verb:        request.Verb,
		Manager:     request.Manager,
		Subresource: request.Subresource,
		DryRun:      request.DryRun,
		Target:      api.RefTo(api.Unwrap(cmp.Or(result.Object, result.Previous, request.Object))),
		Outcome:     result.Outcome,
		Err:         err,
		Previous:    result.Previous,
		Object:      result.Object,
		Warnings:    result.Warnings,
	}
	for _, note := range result.Notes {
		c.Notes = append(c.Notes, note.Text)
	}
	return c
}

// Explain adds to an [Answer] its diff and what it does to ownership. It masks nothing. The editor says how to write
// markers, and gives the object's schema if it has one.
func Explain(request sim.Request, result sim.Result, err error, editor marker.Editor) Change {
	return explain(request, result, err, editor).withDiff()
}

func explain(request sim.Request, result sim.Result, err error, editor marker.Editor) Change {
	c := Answer(request, result, err)
	c.schema = editor.Type
	request.Object = cmp.Or(request.Object, &unstructured.Unstructured{})
	c.config = request.Object.Object
	before := api.Unwrap(result.Previous)
	var refusal *merge.ConflictError
	switch {
	case errors.As(err, &refusal):
		c.Conflicts = conflicts(refusal, before, request.Object.Object, editor)
	case result.Object != nil && result.Outcome != sim.Unchanged && result.Outcome != sim.Replaced:
		c.addOwnership(request, before, result.Object.Object, editor)
	}
	return c
}

// markerFor returns what to add to a configuration so that it unsets some paths, or nil if markers are off. A list item
// that the configuration has is named by its keys alone, and any other is an address.
func markerFor(editor marker.Editor, config api.Object, paths ...fieldpath.Path) map[string]any {
	var items api.Object
	for _, path := range paths {
		for depth, element := range path[:len(path)-1] {
			_, isConfigured := fieldset.Lookup(config, path[:depth+1])
			_, isNamed := fieldset.Lookup(items, path[:depth+1])
			if element.Key != nil && isConfigured && !isNamed {
				items = fieldset.Put(items, path[:depth+1], fieldset.KeysOfItem(element))
			}
		}
	}
	fragment, _ := editor.Unset(items, paths...)
	return fragment
}

func conflicts(refusal *merge.ConflictError, live, config api.Object, editor marker.Editor) (found []Conflict) {
	wanted, _ := editor.Strip(config) // A bad marker is refused before any conflict.
	liveValues, wantedValues := fieldset.NewFinder(live), fieldset.NewFinder(wanted)
	for _, c := range refusal.Conflicts {
		conflict := Conflict{
			Path:        c.Path.String(),
			Manager:     c.Manager,
			Operation:   c.Operation,
			APIVersion:  c.APIVersion,
			Subresource: c.Subresource,
		}
		conflict.Live, _ = liveValues.Lookup(c.Path)
		conflict.Wanted, _ = wantedValues.Lookup(c.Path)
		switch {
		case conflict.Wanted == nil:
		case conflict.Live == nil:
			cannotClaim := c.Operation != metav1.ManagedFieldsOperationApply
			conflict.Dropped = cannotClaim || kinds.MayBeDropped(api.RefTo(live).GVK(), c.Path)
		default:
			conflict.Marker = markerFor(editor, config, c.Path)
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

func ledgerOf(object api.Object, request sim.Request) (l ledger) {
	entries := fieldset.StoredEntries(object)
	for _, entry := range entries {
		sameManager := entry.Manager == cmp.Or(request.Manager, "unknown") && entry.Subresource == request.Subresource
		if sameManager && entry.Applied() == (request.Verb == sim.Apply) {
			l.ours = fieldset.Union(l.ours, entry.Fields)
		} else {
			l.others = append(l.others, entry)
		}
	}
	return l
}

// lossesTo returns the other managers' entries with just what they no longer own in a later ledger.
func (l ledger) lossesTo(later ledger) (losses []fieldset.Entry) {
	for _, entry := range l.others {
		if i := fieldset.IndexOf(later.others, entry); i >= 0 {
			entry.Fields = fieldset.Difference(entry.Fields, later.others[i].Fields)
		}
		losses = append(losses, entry)
	}
	return losses
}

// fields lists the topmost members of a set, each with the managers among the entries that own anything there.
func fields(set fieldset.Set, entries []fieldset.Entry) (listed []Field) {
	for _, path := range fieldset.Topmost(set).Paths() {
		listed = append(listed, Field{Path: path.String(), Managers: fieldset.ManagersAt(entries, path)})
	}
	return listed
}

func (c *Change) addOwnership(request sim.Request, before, after api.Object, editor marker.Editor) {
	was, is := ledgerOf(before, request), ledgerOf(after, request)
	var unset fieldset.Set
	if request.Verb == sim.Apply {
		claims := fieldset.Intersection(is.ours, markedIn(request.Object.Object, editor))
		oldClaims := fieldset.Absent(fieldset.Intersection(claims, was.ours), before)
		unset = fieldset.Difference(claims, oldClaims)
	}
	losses := was.lossesTo(is)
	lost := fieldset.OwnedByAny(losses)
	gained := fieldset.Difference(is.ours, was.ours)
	shared := fieldset.Intersection(gained, fieldset.OwnedByAny(is.others))
	stillOurs := is.ours
	if request.Verb != sim.Apply { // A tool that migrates to server-side apply hands its fields to itself.
		asApplier := ledgerOf(after, sim.Request{Verb: sim.Apply, Manager: request.Manager})
		stillOurs = fieldset.Union(stillOurs, asApplier.ours)
	}
	givenUp := fieldset.Topmost(fieldset.Untouched(was.ours, stillOurs))

	c.Unset = fields(secret.WithoutTwinClaims(after, unset), nil)
	c.Taken = fields(lost, losses)
	c.Shared = fields(shared, is.others)
	c.Gained = fields(fieldset.Without(fieldset.Leaves(gained), fieldset.Union(unset, lost, shared)), nil)
	c.GivenUp = fields(givenUp, nil)
	if request.Verb != sim.Apply {
		return
	}
	dropped := fieldset.Without(fieldset.Present(givenUp, before), unset)
	kept := fieldset.Reached(fieldset.Present(dropped, after), fieldset.OwnedByAny(is.others))
	c.LeftBehind = fields(kept, is.others)
	targets := kept.Paths()
	if editor.Type != nil && kept != nil {
		targets = remedy.MarkerTargets((*mergeschema.Type)(editor.Type), after, request.Object.Object, targets)
	}
	for i, path := range kept.Paths() {
		above := slices.IndexFunc(targets, func(target fieldpath.Path) bool { return fieldset.Overlap(target, path) })
		c.LeftBehind[i].Marker = markerFor(editor, request.Object.Object, targets[above])
	}
	c.Pruned = changedAt(fieldset.Difference(dropped, kept), before, after)
}

// changedAt lists the members of a set at which after lacks the value of before.
func changedAt(set fieldset.Set, before, after api.Object) (changed []Field) {
	oldValues, newValues := fieldset.NewFinder(before), fieldset.NewFinder(after)
	for _, path := range set.Paths() {
		old, _ := oldValues.Lookup(path)
		value, stays := newValues.Lookup(path)
		if !stays || !jsonvalue.Equal(old, value) {
			changed = append(changed, Field{Path: path.String()})
		}
	}
	return changed
}

// markedIn returns the targets of a configuration's markers. A manager can also
// own an absent path by setting a value that the server drops.
func markedIn(config api.Object, editor marker.Editor) fieldset.Set {
	if !protocol.HasMarkers(config, editor.Syntax) {
		return nil
	}
	config, _ = alias.Resolve(config, editor.Syntax) // The apply has accepted the markers.
	targets, _ := editor.List(config)
	return fieldset.OfPaths(targets)
}
