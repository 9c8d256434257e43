package protocol

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
)

// pendingManager is the manager of the protocol's patches. It keeps an entry only
// if an apply stops after patching the values, as every apply of release eb0021a did first.
func (a *application) pendingManager() string {
	const suffix, longest = "-pending", 128
	name := a.Manager
	for runes := []rune(name); len(name)+len(suffix) > longest; name = string(runes) {
		runes = runes[:len(runes)-1]
	}
	return name + suffix
}

// takePending returns an object without the pending entries, and what they owned.
func (a *application) takePending(o object) (rest object, owned fieldset.Set) {
	entries, _ := fieldset.EntriesOf(o) // The merge reports malformed ones.
	for i, e := range entries {
		if e.Manager == a.pendingManager() && e.Operation == metav1.ManagedFieldsOperationUpdate && (e.Subresource == a.Subresource || e.Subresource == "") {
			owned = fieldset.Union(owned, e.Fields)
			entries[i].SetFields(nil)
		}
	}
	if owned == nil {
		return o, nil
	}
	return fieldset.WithEntries(o, entries), owned
}

// interrupted reports whether an earlier apply by the manager stopped between its writes.
func (a *application) interrupted(live object) bool {
	_, pending := a.takePending(live)
	return pending != nil || a.ours(live).Child(undoKey) != nil
}

// adoptPending returns live with the values that an interrupted apply wrote given
// to its manager, so that they neither conflict nor outlive the configuration.
//
// A pending entry also owns the server's defaults, and admission may have changed
// or added to those. They must not be pruned, so a dry run finds out which they are:
// the fields that come back.
func (a *application) adoptPending(ctx context.Context, live object) object {
	rest, pending := a.takePending(live)
	if pending == nil {
		return live
	}
	adopt := func(fields fieldset.Set) object { return a.withOurs(rest, fieldset.Union(a.ours(rest), fields)) }
	pending = asApplied(pending)
	applied, err := a.mergeAs(a.Syntax, true, nil, a.Config)
	if err != nil {
		return adopt(nil)
	}
	stillApplied := fieldset.Intersection(pending, a.ours(applied))
	merged, err := a.mergeAs(a.Syntax, true, adopt(pending), a.Config)
	if err == nil {
		merged, err = a.patchValues(ctx, live, merged, true)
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
		if _, isField := fieldset.FieldName(key); child.IsLeaf() || child.IsMember() && !isField {
			beneath = beneath.PutSelf()
		}
		applied = applied.Put(key, beneath)
	}
	return applied
}
