package fieldset

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
)

// Put returns an object with a value at a path, or with nothing there if the value is nil.
func Put(object map[string]any, path fieldpath.Path, value any) map[string]any {
	return jsonvalue.MapAt(edit(object, path, value, false))
}

// Remove returns an object without a path, and without the maps and lists that this leaves empty.
func Remove(object map[string]any, path fieldpath.Path) map[string]any {
	return jsonvalue.MapAt(edit(object, path, nil, true))
}

// RemoveAll is Remove for many paths. It copies each map and list once.
func RemoveAll(object map[string]any, paths []fieldpath.Path) map[string]any {
	if len(paths) == 0 {
		return object
	}
	return jsonvalue.MapAt(removeAll(object, OfPaths(paths)))
}

func removeAll(parent any, removed Set) any {
	if removed.IsMember() {
		return nil
	}
	finder := NewFinder(parent)
	fields := jsonvalue.EditMap(jsonvalue.MapAt(parent))
	items := slices.Clone(jsonvalue.ListAt(parent))
	for _, element := range removed.Elements() {
		old, found := finder.Find(element)
		if !found {
			continue
		}
		switch child := removeAll(old, removed.Child(KeyOf(element))); {
		case element.FieldName == nil:
			items[finder.Index(element)] = child
		case child == nil:
			fields.Delete(*element.FieldName)
		default:
			fields.Set(*element.FieldName, child)
		}
	}
	switch {
	case items != nil:
		parent = slices.DeleteFunc(items, func(item any) bool { return item == nil })
	case fields.Changed():
		parent = fields.Map()
	default:
		return parent
	}
	if jsonvalue.Len(parent) == 0 {
		return nil
	}
	return parent
}

func edit(parent any, path fieldpath.Path, value any, dropsEmpty bool) any {
	if len(path) == 0 {
		return value
	}
	old, found := NewFinder(parent).Find(path[0])
	if !found && value == nil {
		return parent
	}
	child := edit(old, path[1:], value, dropsEmpty)
	items := slices.Clone(jsonvalue.ListAt(parent))
	switch i := NewFinder(parent).Index(path[0]); {
	case path[0].FieldName != nil:
		parent = jsonvalue.With(jsonvalue.MapAt(parent), child, *path[0].FieldName)
	case i < 0:
		parent = append(items, child)
	case child == nil:
		parent = slices.Delete(items, i, i+1)
	default:
		items[i] = child
		parent = items
	}
	if dropsEmpty && jsonvalue.Len(parent) == 0 {
		return nil
	}
	return parent
}

// Children returns the elements that name the parts of a value, in order. It is nil for a value that is merged whole.
func Children(node *mergeschema.Node, value any) (elements []fieldpath.PathElement) {
	if node == nil || value == nil || !node.Granular(node.FormOf(value)) {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(jsonvalue.MapAt(value))) {
		elements = append(elements, fieldpath.PathElement{FieldName: &name})
	}
	for _, item := range jsonvalue.ListAt(value) {
		elements = append(elements, pathtext.ItemElement(node.List.KeyNames, item))
	}
	return elements
}

// Extract returns the parts of a value that a set owns, with the keys of their list items.
func Extract(node *mergeschema.Node, value any, owned Set) any {
	if node == nil || value == nil || !node.Granular(node.FormOf(value)) {
		return value
	}
	finder := NewFinder(value)
	fields := map[string]any{}
	byPlace := map[int]any{}
	for _, element := range owned.Elements() {
		child, present := finder.Find(element)
		if !present {
			continue
		}
		part := Extract(pathtext.NodeAt(node, element), child, owned.Child(KeyOf(element)))
		if element.FieldName != nil {
			fields[*element.FieldName] = part
			continue
		}
		for i := 0; element.Key != nil && i < len(*element.Key); i++ {
			name := (*element.Key)[i].Name
			part = jsonvalue.With(jsonvalue.MapAt(part), jsonvalue.At(child, name), name)
		}
		byPlace[finder.Index(element)] = part
	}
	if node.FormOf(value) != mergeschema.AsList {
		return fields
	}
	items := []any{}
	for _, i := range slices.Sorted(maps.Keys(byPlace)) {
		items = append(items, byPlace[i])
	}
	return items
}

// Differences returns the topmost paths at which two values differ, in order. It ignores the order of keyed lists.
func Differences(node *mergeschema.Node, a, b any) (paths []fieldpath.Path) {
	if jsonvalue.Equal(a, b) {
		return nil
	}
	inA, inB := Children(node, a), Children(node, b)
	isCollection := node != nil && (node.List != nil || node.Map != nil && node.Map.Collection)
	isWhole := func(value any, children []fieldpath.PathElement) bool {
		return children == nil && (value == nil && !isCollection || !jsonvalue.IsEmpty(value) && value != nil)
	}
	if isWhole(a, inA) || isWhole(b, inB) || inA == nil && inB == nil {
		return []fieldpath.Path{{}}
	}
	partsOfA, partsOfB := NewFinder(a), NewFinder(b)
	seen := sets.New[string]()
	for _, element := range slices.Concat(inA, inB) {
		if seen.Has(KeyOf(element)) {
			continue
		}
		seen.Insert(KeyOf(element))
		partOfA, _ := partsOfA.Find(element)
		partOfB, _ := partsOfB.Find(element)
		for _, beneath := range Differences(pathtext.NodeAt(node, element), partOfA, partOfB) {
			paths = append(paths, append(fieldpath.Path{element}, beneath...))
		}
	}
	return paths
}

// Overlap reports whether two paths are the same, or one lies beneath the other.
func Overlap(a, b fieldpath.Path) bool {
	depth := min(len(a), len(b))
	return a[:depth].Equals(b[:depth])
}
