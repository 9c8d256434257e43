package fieldset

import (
	"fmt"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// read checks FieldsV1 and returns it as a set, which is fields itself unless
// something had to be respelled. Given a schema, it also reconciles the set as
// a server does: owning part of what is now atomic means owning all of it.
// It passes over what fields shares with sound, which may be nil.
func read(fields any, node *mergeschema.Node, sound Set) (Set, error) {
	given, ok := fields.(map[string]any)
	switch {
	case !ok && fields != nil:
		return nil, fmt.Errorf("want an object, found %v", fields)
	case given == nil:
		return Leaf(), nil
	case len(given) == 0 || sound != nil && same(given, sound):
		return given, nil
	}
	out := jsonvalue.EditMap(given)
	var respelled Set
	isMember := false
	for key, child := range given {
		if key == self {
			isMember = true
			if !asSet(child).IsLeaf() {
				out.Set(self, map[string]any{})
			}
			continue
		}
		canonical, err := canonicalKey(key)
		if err != nil {
			return nil, err
		}
		set := asSet(child)
		if canonical != "" && !set.IsLeaf() {
			set, err = read(child, childNode(node, canonical), sound.Child(key))
			if err != nil {
				return nil, err
			}
		}
		switch {
		case canonical == "":
			out.Delete(key)
		case canonical != key:
			out.Delete(key)
			respelled = respelled.Put(canonical, Union(respelled.Child(canonical), set))
		case !asSet(child).IsLeaf() && !same(set, asSet(child)):
			out.Set(key, map[string]any(set))
		}
	}
	set := Set(given)
	if out.Changed() || len(given) == 1 && isMember {
		set = Union(tidy(out.Map()), respelled)
	}
	if set == nil || isAtomic(node) {
		return Leaf(), nil
	}
	return set, nil
}

// isAtomic judges a node that allows several forms by the first of map, scalar
// and list, as a server does.
func isAtomic(node *mergeschema.Node) bool {
	if node == nil {
		return false
	}
	form := node.FormOf(nil)
	return form == mergeschema.AsMap && node.Map.Atomic && !node.Map.Opaque ||
		form == mergeschema.AsList && node.List.Atomic
}

// childNode returns the schema under a key, or nil where a server stops reconciling.
func childNode(node *mergeschema.Node, key string) *mergeschema.Node {
	if node == nil {
		return nil
	}
	form := node.FormOf(nil)
	switch {
	case form == mergeschema.AsList:
		return node.List.Item
	case form == mergeschema.AsScalar || node.Map.Opaque:
		return nil
	}
	field := node.Map.Entry
	if name, ok := FieldName(key); ok {
		field = node.Map.Field(name)
	}
	if field == nil {
		return nil
	}
	return field.Node
}
