package plan

import (
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/applyset"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// byHand starts the manager names of programs with which people edit a cluster. A browser is Mozilla, and Lens node-fetch.
var byHand = []string{"kubectl", "k9s", "Mozilla", "node-fetch", "dashboard", "headlamp"}

func isByHand(manager string) bool {
	// These two write whole manifests, and so own the server's defaults.
	whole := manager == "kubectl-create" || manager == "kubectl-client-side-apply" || manager == "kubectl-last-applied" || manager == applyset.Manager
	return !whole && slices.ContainsFunc(byHand, func(prefix string) bool { return strings.HasPrefix(manager, prefix) })
}

// drift lists the fields of an object that people have set and the manager has not.
func drift(object map[string]any, manager string) []Field {
	if !slices.ContainsFunc(jsonvalue.ListAt(object, "metadata", "managedFields"), func(entry any) bool { return isByHand(jsonvalue.TextAt(entry, "manager")) }) {
		return nil
	}
	entries, _ := fieldset.EntriesOf(object) // What a server stored is well formed.
	var ours, theirs []fieldset.Entry
	for _, entry := range entries {
		if entry.Manager == manager {
			ours = append(ours, entry)
		} else if isByHand(entry.Manager) && entry.Subresource != "status" {
			theirs = append(theirs, entry)
		}
	}
	added := fieldset.Untouched(owned(theirs), owned(ours))
	return fields(fieldset.Difference(added, fieldset.Absent(added, object)), theirs)
}
