package protocol

import (
	"context"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/managers"
)

// withClaims returns what the server's apply stored, with the targets in the applier's entry and the anchors out
// of it.
func (a *apply) withClaims(w *writes, stored api.Object) api.Object {
	stored, patched := a.takePending(stored)
	if w.unprunable {
		stored = a.withOthersClaims(w, stored, patched)
	}
	applied := fieldset.Intersection(a.ours(stored), a.ours(w.merged))
	return a.withOurs(stored, fieldset.Union(applied, w.targets))
}

// withOthersClaims gives back what the patch of the values has taken only because it is an update: the paths at which a
// default came back, and those of the empty maps that a Go type dropped.
func (a *apply) withOthersClaims(w *writes, stored api.Object, patched fieldset.Set) api.Object {
	own := a.ownEntry(stored)
	for _, other := range fieldset.StoredEntries(w.merged) {
		dropped := fieldset.Absent(fieldset.Present(other.Fields, w.merged), stored)
		taken := fieldset.Union(fieldset.Intersection(other.Fields, patched), dropped)
		if taken != nil && !other.SameManager(&own) && other.APIVersion == a.apiVersion() {
			stored = fieldset.WithOwned(stored, other, fieldset.Union(fieldset.OwnedBy(stored, other), taken))
		}
	}
	return stored
}

// claim makes the last write. A rival who leaves the targets alone does not make the
// apply start again, which would undo what admission did to the values.
func (a *apply) claim(ctx context.Context, w *writes, applied api.Object) (api.Object, error) {
	stored := applied
	for {
		claimed, err := a.writeClaims(ctx, w, stored)
		if !lostRace(err, stored) {
			return claimed, err
		}
		stored, err = a.readAgain(ctx, err)
		if err != nil {
			return nil, err
		}
		// The manager's entry gains a field only through another of its applies.
		appliedAgain := !fieldset.Contains(a.ours(applied), a.ours(stored))
		if appliedAgain || !sameAt(w.targets, applied, stored) {
			return nil, errStartAgain
		}
	}
}

var lastApplied = []string{"metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"}

// copiesBody reports whether the server copies the body of the apply, preconditions and all, to an annotation.
func (r Request) copiesBody(object api.Object) bool {
	return r.Manager == managers.Kubectl && r.Subresource == "" && jsonvalue.At(object, lastApplied...) != nil
}

func (a *apply) writeClaims(ctx context.Context, w *writes, stored api.Object) (_ api.Object, err error) {
	claimed := a.withClaims(w, stored)
	annotation := jsonvalue.At(w.merged, lastApplied...)
	if a.copiesBody(w.merged) && annotation != jsonvalue.At(stored, lastApplied...) {
		stored, err = a.patchValues(ctx, stored, jsonvalue.With(stored, annotation, lastApplied...))
		if err != nil {
			return nil, err
		}
	}
	return a.patchOwnership(ctx, stored, claimed)
}

// sameAt reports whether two objects have the same values, or none, at some paths.
func sameAt(paths fieldset.Set, a, b api.Object) bool {
	first, second := fieldset.NewFinder(a), fieldset.NewFinder(b)
	for _, path := range paths.Paths() {
		was, wasPresent := first.Lookup(path)
		is, present := second.Lookup(path)
		if wasPresent != present || !jsonvalue.Equal(was, is) {
			return false
		}
	}
	return true
}
