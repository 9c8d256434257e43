package fieldset

import (
	"slices"
	"strconv"
	"strings"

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
		i = len(entries)
		entries = append(entries, manager)
	}
	entries[i].SetAPIVersion(manager.APIVersion)
	entries[i].SetFields(fields)
	return WithEntries(object, entries)
}

// OwnedByAny returns what at least one of the entries owns.
func OwnedByAny(entries []Entry) Set {
	sets := make([]Set, len(entries))
	for i := range entries {
		sets[i] = entries[i].Fields
	}
	return Union(sets...)
}

// ManagersAt names each manager among the entries that owns a path, or anything beneath it.
func ManagersAt(entries []Entry, path fieldpath.Path) (managers []string) {
	keys := Keys(path)
	for _, entry := range entries {
		if entry.Fields.Descend(keys) != nil && !slices.Contains(managers, entry.Manager) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}

// Present returns the members of s that object has.
func Present(s Set, object any) Set { return Difference(s, Absent(s, object)) }

// AsOwned writes a path that a value has as the owners write it, and as a JSON pointer. It stops at a value that is
// owned whole.
func AsOwned(value any, path fieldpath.Path, owned Set) (written fieldpath.Path, pointer string) {
	escaper := strings.NewReplacer("~", "~0", "/", "~1")
	for _, element := range path {
		if owned.IsLeaf() {
			break
		}
		finder := NewFinder(value)
		if element.FieldName != nil {
			pointer += "/" + escaper.Replace(*element.FieldName)
		} else {
			pointer += "/" + strconv.Itoa(finder.Index(element))
			element = ownedItem(finder, element, owned)
		}
		value, _ = finder.Find(element)
		written = append(written, element)
		owned = owned.Child(KeyOf(element))
	}
	return written, pointer
}

// ownedItem returns the element under which a set has an item, or the element itself.
func ownedItem(list *Finder, element fieldpath.PathElement, owned Set) fieldpath.PathElement {
	index := list.Index(element)
	for key := range owned.Children {
		if candidate := Element(key); list.Index(candidate) == index {
			return candidate
		}
	}
	return element
}

// IsListKey reports whether a path ends in one of the fields that name its list item.
func IsListKey(path fieldpath.Path) bool {
	last := len(path) - 1
	if last < 1 || path[last].FieldName == nil || path[last-1].Key == nil {
		return false
	}
	for _, key := range *path[last-1].Key {
		if key.Name == *path[last].FieldName {
			return true
		}
	}
	return false
}

// Beneath returns the members of s at or beneath a path.
func Beneath(s Set, path fieldpath.Path) Set {
	return Difference(s, Without(s, OfPaths([]fieldpath.Path{path})))
}
