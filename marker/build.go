package marker

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/markerkey"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/typed"
)

// Editor builds, lists and converts markers. The zero value is ready to use.
// Its methods do not change their arguments, but results may share subtrees with them.
type Editor struct {
	// Syntax says what is read. What is built is in the prefix syntax, unless the mode is Value.
	Syntax escape.Syntax
	// Type is optional. With it, list items are named by their keys, which may have
	// defaults, and a prefix marker is the string "true" in every map of strings,
	// and not only in labels and annotations.
	Type *typed.Type
}

// A position is what the schema, if there is one, says about a value.
type position struct {
	node *mergeschema.Node
	name string // of the field that holds the value
}

func (e Editor) root() position {
	if e.Type == nil {
		return position{}
	}
	return position{node: (*mergeschema.Type)(e.Type).Root()}
}

func (p position) field(name string) position {
	if p.node != nil && p.node.Map != nil && p.node.Map.Field(name) != nil {
		return position{p.node.Map.Field(name).Node, name}
	}
	return position{name: name}
}

func (p position) list() *mergeschema.List {
	if p.node == nil {
		return nil
	}
	return p.node.List
}

func (p position) item() position {
	if p.list() == nil {
		return position{}
	}
	return position{node: p.list().Item}
}

// hasKeys reports whether an item of the list at p has the keys, given or by default.
func (p position) hasKeys(item any, keys map[string]any) bool {
	for name, wanted := range keys {
		given := jsonvalue.At(jsonvalue.Decoded(item), name)
		for i := 0; given == nil && p.list() != nil && i < len(p.list().Keys); i++ {
			if key := p.list().Keys[i]; key.Name == name {
				given = key.Default
			}
		}
		if !jsonvalue.Equal(given, wanted) {
			return false
		}
	}
	return true
}

// areKeys reports whether an item of the list at p has no values but its keys. Without a schema, a lone value is one.
func (p position) areKeys(values map[string]any) bool {
	if p.list() == nil {
		return len(values) == 1
	}
	for name := range values {
		if !slices.Contains(p.list().KeyNames, name) {
			return false
		}
	}
	return len(p.list().Keys) > 0
}

// truth returns the true that a map at p can store.
func (p position) truth() any {
	ofStrings := p.name == "labels" || p.name == "annotations"
	if p.node != nil && p.node.Map != nil {
		ofStrings = p.node.Map.Collection && p.node.Map.Entry.Scalar == mergeschema.String
	}
	if ofStrings {
		return "true"
	}
	return true
}

// markField puts into object, which is at p, the marker for one of its fields.
func markField(object map[string]any, name string, p position, syntax escape.Syntax, to escape.Mode) {
	if to == escape.Value {
		object[syntax.EscapeKey(name)] = map[string]any{escape.ValueKey: markerkey.Unset}
	} else {
		object[escape.FieldPrefix+name] = p.truth()
	}
}

// markItem returns the marker for the list item that keys name.
func markItem(keys map[string]any, to escape.Mode) map[string]any {
	item := maps.Clone(keys)
	delete(item, escape.ValueKey)
	delete(item, escape.ItemKey)
	if to == escape.Value {
		item[escape.ValueKey] = markerkey.Unset
	} else {
		item[escape.ItemKey] = true
	}
	return item
}

// Unset returns config with a marker for each path, in place of anything that it had there. A list item on the way
// that config lacks is added as an address, which an apply neither creates nor owns. [typed.Type.ParsePath] makes a
// path from its text.
func (e Editor) Unset(config map[string]any, paths ...fieldpath.Path) (map[string]any, error) {
	if e.Syntax.Mode == escape.Off {
		return nil, errors.New("markers are off")
	}
	for _, path := range paths {
		if len(path) == 0 || path[0].FieldName == nil {
			return nil, fmt.Errorf("cannot unset %q: a path must begin with a field", path)
		}
	}
	if len(paths) == 0 {
		return config, nil
	}
	marked, err := e.unset(config, paths, 0, e.root())
	return jsonvalue.MapAt(marked), err
}

// unset marks paths that are alike up to a depth, at which they reach parent. It copies parent once for them all.
func (e Editor) unset(parent any, paths []fieldpath.Path, depth int, p position) (any, error) {
	inList := paths[0][depth].FieldName == nil
	fields, isMap := jsonvalue.Decoded(parent).(map[string]any)
	items, isList := jsonvalue.Decoded(parent).([]any)
	for _, path := range paths {
		named := path[depth].FieldName != nil
		switch {
		case named && (inList || !isMap && parent != nil):
			return nil, fmt.Errorf("cannot unset %v: what holds %v is not a map", path, path[depth])
		case !named && (!inList || !isList && parent != nil):
			return nil, fmt.Errorf("cannot unset %v: what holds %v is not a list", path, path[depth])
		case !named && path[depth].Key == nil && (path[depth].Value == nil || len(path) > depth+1):
			return nil,
				fmt.Errorf("cannot unset %v: %v: name a list item by its keys, and a set member, "+
					"which has no parts, by its value", path, path[depth])
		}
	}
	if inList {
		return e.unsetItems(slices.Clone(items), branchesOf(paths, depth), depth, p)
	}
	object := make(map[string]any, len(fields)+1)
	maps.Copy(object, fields)
	for _, b := range branchesOf(paths, depth) {
		name := *b.element.FieldName
		var err error
		key := e.Syntax.EscapeKey(name)
		switch {
		case markerkey.IsValue(e.Syntax, object[key]) ||
			markerkey.Holds(e.Syntax, object, escape.FieldPrefix+name, markerkey.UnsetsField):
		case b.ends:
			delete(object, key)
			markField(object, name, p, e.Syntax, e.Syntax.Mode)
		default:
			object[key], err = e.unset(object[key], b.paths, depth+1, p.field(name))
		}
		if err != nil {
			return nil, err
		}
	}
	return object, nil
}

// A branch is the paths that go through one element. ends is set if one of them stops there.
type branch struct {
	element fieldpath.PathElement
	paths   []fieldpath.Path
	ends    bool
}

func branchesOf(paths []fieldpath.Path, depth int) (branches []*branch) {
	byKey := map[string]*branch{}
	for _, path := range paths {
		key := fieldset.KeyOf(path[depth])
		if byKey[key] == nil {
			byKey[key] = &branch{element: path[depth]}
			branches = append(branches, byKey[key])
		}
		b := byKey[key]
		b.paths = append(b.paths, path)
		b.ends = b.ends || len(path) == depth+1
	}
	return branches
}

// A scalarIndex finds the items that have a scalar, or are one, without a search of the list for each branch.
type scalarIndex map[string][]int

func (index scalarIndex) add(i int, item any) {
	scalars := []any{item}
	if fields := jsonvalue.MapAt(item); fields != nil {
		scalars = slices.Collect(maps.Values(fields))
	}
	for _, scalar := range scalars {
		if jsonvalue.Len(scalar) == 0 {
			text := fmt.Sprint(scalar)
			index[text] = append(index[text], i)
		}
	}
}

// findItem returns the first item that an element names, or the length of the list.
func (e Editor) findItem(items []any, index scalarIndex, element fieldpath.PathElement, p position) int {
	keys := keysOf(element)
	matches := func(item, key any) bool {
		if element.Value != nil && !markerkey.IsItem(e.Syntax, item) {
			return jsonvalue.Equal(item, key)
		}
		return p.hasKeys(item, keys)
	}
	first := len(items)
	for _, key := range keys {
		for _, candidate := range index[fmt.Sprint(key)] {
			if candidate < first && matches(items[candidate], key) {
				first = candidate
			}
		}
	}
	return first
}

func (e Editor) unsetItems(items []any, branches []*branch, depth int, p position) (_ any, err error) {
	index := scalarIndex{}
	for i, item := range items {
		index.add(i, item)
	}
	for _, b := range branches {
		keys := keysOf(b.element)
		i := e.findItem(items, index, b.element, p)
		if i == len(items) {
			items = append(items, e.address(keys))
			index.add(i, keys)
		}
		switch {
		case markerkey.IsItem(e.Syntax, items[i]):
		case b.ends:
			items[i] = markItem(keys, e.Syntax.Mode)
		default:
			items[i], err = e.unset(items[i], b.paths, depth+1, p.item())
			if err != nil {
				return nil, err
			}
		}
	}
	return items, nil
}

// address returns an item that is neither created nor owned. The value syntax alone has no such thing.
func (e Editor) address(keys map[string]any) map[string]any {
	if !e.Syntax.Reserved(escape.ItemKey) {
		return keys
	}
	return jsonvalue.With(keys, false, escape.ItemKey)
}

func keysOf(element fieldpath.PathElement) map[string]any {
	if element.Key == nil {
		return map[string]any{markerkey.SetMember: fieldset.Plain(*element.Value)}
	}
	return fieldset.KeysOfItem(element)
}
