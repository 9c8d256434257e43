package fieldset

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// OfPaths returns the set of the given paths.
func OfPaths(paths []fieldpath.Path) Set {
	keys := make([][]string, len(paths))
	for i, path := range paths {
		keys[i] = Keys(path)
	}
	return Of(keys...)
}

// IndexOf returns the place of a manager's entry, or -1.
func IndexOf(entries []Entry, manager Entry) int {
	return slices.IndexFunc(entries, func(e Entry) bool { return e.SameManager(&manager) })
}

// WithManagedFields returns object with the given managedFields, or with none.
func WithManagedFields(object map[string]any, managedFields any) map[string]any {
	if jsonvalue.Len(managedFields) == 0 {
		managedFields = nil
	}
	return jsonvalue.With(object, managedFields, "metadata", "managedFields")
}

// WithEntries is WithManagedFields for entries, which it leaves in their order.
func WithEntries(object map[string]any, entries []Entry) map[string]any {
	return WithManagedFields(object, WriteEntries(slices.Clone(entries)))
}

// OwnedBy returns what a manager owns in an object. Malformed managedFields own nothing.
func OwnedBy(object map[string]any, manager Entry) Set {
	entries, _ := EntriesOf(object)
	if i := IndexOf(entries, manager); i >= 0 {
		return entries[i].Fields
	}
	return nil
}

// WithOwned returns an object in which a manager owns just the given fields, in the manager's version.
func WithOwned(object map[string]any, manager Entry, fields Set) map[string]any {
	entries, err := EntriesOf(object)
	if err != nil || object == nil {
		return object
	}
	i := IndexOf(entries, manager)
	if i < 0 {
		i, entries = len(entries), append(entries, manager)
	}
	entries[i].SetAPIVersion(manager.APIVersion)
	entries[i].SetFields(fields)
	return WithEntries(object, entries)
}
