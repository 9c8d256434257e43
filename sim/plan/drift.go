package plan

import (
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/managers"
)

// drift lists the fields of an object that people have set and the manager has not.
func drift(object api.Object, manager string) []Field {
	wasEdited := slices.ContainsFunc(jsonvalue.ListAt(fieldset.ManagedFields(object)), func(entry any) bool {
		return managers.EditsByHand(jsonvalue.TextAt(entry, "manager"))
	})
	if !wasEdited { // Most objects need not have their entries read.
		return nil
	}
	entries := fieldset.StoredEntries(object)
	var ours, theirs []fieldset.Entry
	for _, entry := range entries {
		if entry.Manager == manager {
			ours = append(ours, entry)
		} else if managers.EditsByHand(entry.Manager) && entry.Subresource != "status" {
			theirs = append(theirs, entry)
		}
	}
	added := fieldset.Untouched(fieldset.OwnedByAny(theirs), fieldset.OwnedByAny(ours))
	return fields(fieldset.Present(added, object), theirs)
}
