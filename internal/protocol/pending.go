package protocol

import (
	"context"
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// pendingManager is the manager of the protocol's patches. It keeps an entry only if an apply stops after it has
// patched the values. Clusters also hold such entries from an older protocol, which created objects under this name.
func (r Request) pendingManager() string {
	const suffix, longestManager = "-pending", 128
	kept := min(len(r.Manager), longestManager-len(suffix))
	return strings.ToValidUTF8(r.Manager[:kept], "") + suffix
}

// takePending returns an object without the pending entries, and what they owned.
func (r Request) takePending(object api.Object) (rest api.Object, owned fieldset.Set) {
	entries := fieldset.StoredEntries(object)
	for i, e := range entries {
		isPending := e.Manager == r.pendingManager() && !e.Applied()
		if isPending && (e.Subresource == r.Subresource || e.Subresource == "") {
			owned = fieldset.Union(owned, e.Fields)
			entries[i].SetFields(nil)
		}
	}
	if owned == nil {
		return object, nil
	}
	return fieldset.WithEntries(object, entries), owned
}

// WasInterrupted reports whether an earlier apply by the request's manager stopped between its writes.
func (r Request) WasInterrupted(live api.Object) bool {
	leftATrace := slices.ContainsFunc(jsonvalue.ListAt(fieldset.ManagedFields(live)), func(entry any) bool {
		return jsonvalue.At(entry, "manager") == r.pendingManager() || jsonvalue.At(entry, "fieldsV1", undoKey) != nil
	})
	if !leftATrace { // Most objects need not have their entries read.
		return false
	}
	_, pending := r.takePending(live)
	return pending != nil || r.ours(live).Child(undoKey) != nil
}

// adoptPending returns live with the values that an interrupted apply wrote given
// to its manager, so that they neither conflict nor outlive the configuration.
//
// A pending entry also owns the server's defaults, and admission may have changed
// or added to those. They must not be pruned, so a dry run finds out which they are:
// the fields that come back.
func (a *apply) adoptPending(ctx context.Context, live api.Object) api.Object {
	rest, pending := a.takePending(live)
	if pending == nil {
		return live
	}
	adopt := func(fields fieldset.Set) api.Object { return a.withOurs(rest, fieldset.Union(a.ours(rest), fields)) }
	pending = asApplied(pending)
	applied, err := a.mergeAs(a.Syntax, true, nil, a.Config)
	if err != nil {
		return adopt(nil)
	}
	stillApplied := fieldset.Intersection(pending, a.ours(applied))
	merged, err := a.mergeAs(a.Syntax, true, adopt(pending), a.Config)
	if err == nil {
		merged, err = a.tryValues(ctx, live, merged)
	}
	if err != nil {
		return adopt(stillApplied)
	}
	return adopt(fieldset.Union(stillApplied, fieldset.Absent(pending, merged)))
}

// asApplied drops the maps and lists that an updater owns for having created them.
func asApplied(updated fieldset.Set) (applied fieldset.Set) {
	for key, child := range updated.Children {
		beneath := asApplied(child)
		_, isField := fieldset.FieldName(key)
		if child.IsLeaf() || child.IsMember() && !isField {
			beneath = beneath.PutSelf()
		}
		applied = applied.Put(key, beneath)
	}
	return applied
}

// settlePending gives the manager the values that it has patched, after a rival has kept the apply from finishing.
// If that fails too, the manager's next apply does it.
func (a *apply) settlePending(ctx context.Context) {
	if live, err := a.server.Get(ctx); err == nil && live != nil {
		_, _ = a.patchOwnership(ctx, live, a.adoptPending(ctx, a.Undone(live)))
	}
}
