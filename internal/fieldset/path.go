package fieldset

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/value"
)

// Element decodes a key of a set.
func Element(key string) fieldpath.PathElement {
	if name, ok := FieldName(key); ok {
		return fieldpath.PathElement{FieldName: &name}
	}
	element, err := fieldpath.DeserializePathElement(key)
	if err != nil { // Only a value that validation refuses gives such a key.
		return fieldpath.PathElement{FieldName: &key}
	}
	return element
}

// Keys writes a path as FieldsV1 keys.
func Keys(path fieldpath.Path) []string {
	keys := make([]string, len(path))
	for i, element := range path {
		keys[i] = KeyOf(element)
	}
	return keys
}

// FromFieldpath converts structured-merge-diff's form of a set, which may be nil.
func FromFieldpath(set *fieldpath.Set) Set {
	if set == nil {
		return nil
	}
	var paths [][]string
	set.Iterate(func(path fieldpath.Path) { paths = append(paths, Keys(path)) })
	return Of(paths...)
}

// Has reports whether path is a member.
func (s Set) Has(path fieldpath.Path) bool { return s.Descend(Keys(path)).IsMember() }

// Paths returns the members in a server's order: at each level the members
// come first, and then what lies beneath them.
func (s Set) Paths() []fieldpath.Path {
	const usualDepth = 8
	return s.appendPaths(nil, make(fieldpath.Path, 0, usualDepth))
}

func (s Set) appendPaths(paths []fieldpath.Path, prefix fieldpath.Path) []fieldpath.Path {
	type branch struct {
		element fieldpath.PathElement
		set     Set
	}
	branches := make([]branch, 0, 4)
	for key, child := range s.Children {
		branches = append(branches, branch{Element(key), child})
	}
	slices.SortFunc(branches, func(a, b branch) int { return a.element.Compare(b.element) })
	for _, b := range branches {
		if b.set.IsMember() {
			paths = append(paths, append(slices.Clip(prefix), b.element))
		}
	}
	for _, b := range branches {
		if !b.set.IsLeaf() {
			paths = b.set.appendPaths(paths, append(prefix, b.element))
		}
	}
	return paths
}

// Plain returns a path element's value as decoded JSON has it, where a whole number is an int64.
func Plain(v value.Value) any {
	switch {
	case v.IsInt():
		return v.AsInt()
	case v.IsFloat() && v.AsFloat() == float64(int64(v.AsFloat())):
		return int64(v.AsFloat())
	}
	return v.Unstructured()
}

// Elements returns the path elements beneath s, in a server's order.
func (s Set) Elements() []fieldpath.PathElement {
	var elements []fieldpath.PathElement
	for key := range s.Children {
		elements = append(elements, Element(key))
	}
	slices.SortFunc(elements, fieldpath.PathElement.Compare)
	return elements
}

// KeysOfItem returns the fields by which an element names an item of a keyed list.
func KeysOfItem(element fieldpath.PathElement) map[string]any {
	keys := map[string]any{}
	for _, key := range *element.Key {
		keys[key.Name] = Plain(key.Value)
	}
	return keys
}
