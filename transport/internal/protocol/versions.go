package protocol

import (
	"slices"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/merge"
)

// Only the server can convert between the versions of a kind. So the merge takes
// every entry as if it were in the request's version, which is right for the paths
// that the versions spell alike, and a dry run on the server shows the rest.

func (a *application) hasOtherVersions(o object) bool {
	entries, _ := fieldset.EntriesOf(o)
	return slices.ContainsFunc(entries, func(e fieldset.Entry) bool { return e.APIVersion != a.t.APIVersion() })
}

// inOneVersion returns live with all its entries in the request's version, and
// with the entry that a server's first apply gives an object that has none.
func (a *application) inOneVersion(live object) (object, error) {
	entries, err := fieldset.EntriesOf(live)
	switch {
	case live == nil || err != nil:
		return live, err
	case entries == nil:
		return a.mergeAs(escape.Syntax{}, false, live, a.bare())
	}
	var relabelled []fieldset.Entry
	for _, entry := range entries {
		entry.SetAPIVersion(a.t.APIVersion())
		if i := fieldset.IndexOf(relabelled, entry); i >= 0 {
			relabelled[i].SetFields(fieldset.Union(relabelled[i].Fields, entry.Fields))
		} else {
			relabelled = append(relabelled, entry)
		}
	}
	return fieldset.WithEntries(live, relabelled), nil
}

// restoreVersions gives the other managers in a plan their own versions again. It
// returns the conflicts in those versions, with the ones that only the server could see.
func (a *application) restoreVersions(p *plan, start object, relabelled []merge.Conflict) (conflicts []merge.Conflict) {
	entries, _ := fieldset.EntriesOf(start) // inOneVersion has read them.
	applier := a.applier()
	entries = slices.DeleteFunc(entries, func(e fieldset.Entry) bool { return e.SameManager(&applier) })
	for i, owner := range entries {
		local := owner
		local.SetAPIVersion(a.t.APIVersion())
		lost := fieldset.Difference(owner.Fields, fieldset.OwnedBy(p.merged, local))
		var conflicting fieldset.Set
		if owner.APIVersion != a.t.APIVersion() {
			conflicting = fieldset.Without(fieldset.Difference(owner.Fields, fieldset.OwnedBy(p.foreseen, owner)), lost)
			lost = fieldset.Union(lost, conflicting)
		}
		for _, c := range relabelled {
			keys := fieldset.Keys(c.Path)
			if c.Manager == owner.Manager && c.Operation == owner.Operation && c.Subresource == owner.Subresource && lost.Descend(keys) != nil {
				conflicting = fieldset.Union(conflicting, fieldset.Of(keys))
			}
		}
		for _, path := range conflicting.Paths() {
			conflicts = append(conflicts, merge.Conflict{Manager: owner.Manager, Operation: owner.Operation, Subresource: owner.Subresource, APIVersion: owner.APIVersion, Path: path})
		}
		entries[i].SetFields(fieldset.Difference(owner.Fields, lost))
	}
	handedOver := a.ours(p.handOver)
	p.merged = a.withOurs(fieldset.WithEntries(p.merged, entries), a.ours(p.merged))
	if p.handOver != nil {
		p.handOver = a.withOurs(fieldset.WithEntries(p.handOver, entries), handedOver)
	}
	return conflicts
}
