package protocol

import (
	"slices"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/merge"
)

// Only the server can convert between the versions of a kind. So the merge takes
// every entry as if it were in the request's version, which is right for the paths
// that the versions have in common, and a dry run on the server shows the rest.

func (a *apply) hasOtherVersions(object api.Object) bool {
	entries := fieldset.StoredEntries(object)
	return slices.ContainsFunc(entries, func(e fieldset.Entry) bool { return e.APIVersion != a.apiVersion() })
}

// inOneVersion returns live with all its entries in the request's version, and
// with the entry that a server's first apply gives an object that has none.
func (a *apply) inOneVersion(live api.Object) (api.Object, error) {
	entries, err := fieldset.EntriesOf(live)
	switch {
	case live == nil || err != nil:
		return live, err
	case entries == nil:
		return a.mergeAs(escape.Syntax{}, false, live, a.bare())
	}
	var relabelled []fieldset.Entry
	for _, entry := range entries {
		entry.SetAPIVersion(a.apiVersion())
		if i := fieldset.IndexOf(relabelled, entry); i >= 0 {
			relabelled[i].SetFields(fieldset.Union(relabelled[i].Fields, entry.Fields))
		} else {
			relabelled = append(relabelled, entry)
		}
	}
	return fieldset.WithEntries(live, relabelled), nil
}

// restoreVersions gives the managers in the writes their own versions again. It returns
// the conflicts in those versions, with the ones that only the server could see.
func (a *apply) restoreVersions(w *writes, start api.Object, relabelled []merge.Conflict) (conflicts []merge.Conflict) {
	own := a.ownEntry(start)
	others := fieldset.StoredEntries(start)
	others = slices.DeleteFunc(others, func(e fieldset.Entry) bool { return e.SameManager(&own) })
	for i, owner := range others {
		lost, conflicting := a.lossOf(owner, w, relabelled)
		others[i].SetFields(fieldset.Difference(owner.Fields, lost))
		for _, path := range conflicting.Paths() {
			conflicts = append(conflicts, merge.Conflict{
				Manager:     owner.Manager,
				Operation:   owner.Operation,
				Subresource: owner.Subresource,
				APIVersion:  owner.APIVersion,
				Path:        path,
			})
		}
	}
	w.merged = a.withOurs(fieldset.WithEntries(w.merged, others), a.ours(w.merged))
	if w.handOver == nil {
		return conflicts
	}
	if own.APIVersion == a.apiVersion() {
		own.SetFields(a.ours(w.handOver))
	} else {
		// The server must prune the manager's entry in its old version, in which the targets cannot be named.
		w.unprunable = w.unprunable || !fieldset.Equal(fieldset.Absent(w.targets, start), w.targets)
	}
	w.handOver = fieldset.WithEntries(w.handOver, append(others, own))
	// Pruning converts between the versions, which fills in defaults. It then keeps the old value of such a field.
	hasDefaultedTarget := !fieldset.Equal(fieldset.Absent(w.targets, w.predicted), w.targets)
	w.unprunable = w.unprunable || hasDefaultedTarget
	return conflicts
}

// lossOf returns what another manager loses, and the part of that which is a conflict, in the manager's version.
func (a *apply) lossOf(owner fieldset.Entry, w *writes, relabelled []merge.Conflict) (lost, conflicting fieldset.Set) {
	local := owner
	local.SetAPIVersion(a.apiVersion())
	lost = fieldset.Difference(owner.Fields, fieldset.OwnedBy(w.merged, local))
	if owner.APIVersion != a.apiVersion() {
		lostOnServer := fieldset.Difference(owner.Fields, fieldset.OwnedBy(w.predicted, owner))
		conflicting = fieldset.Without(lostOnServer, lost)
		lost = fieldset.Union(lost, conflicting)
	}
	for _, c := range relabelled {
		keys := fieldset.Keys(c.Path)
		isOwner := c.Manager == owner.Manager && c.Operation == owner.Operation && c.Subresource == owner.Subresource
		if isOwner && lost.Descend(keys) != nil {
			conflicting = fieldset.Union(conflicting, fieldset.Of(keys))
		}
	}
	return lost, conflicting
}
