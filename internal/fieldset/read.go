package fieldset

import (
	"fmt"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// read checks FieldsV1 and returns it as a set, which is fields itself unless
// something had to be rewritten. Given a schema, it also reconciles the set as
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
	r := reading{out: jsonvalue.EditMap(given), node: node, sound: sound}
	for key, child := range given {
		if err := r.child(key, child); err != nil {
			return nil, err
		}
	}
	set := Set(given)
	if r.out.Changed() || len(given) == 1 && r.isMember {
		set = Union(tidy(r.out.Map()), r.rekeyed)
	}
	if set == nil || isAtomic(node) {
		return Leaf(), nil
	}
	return set, nil
}

// A reading is one level of read.
type reading struct {
	out   jsonvalue.MapEdit
	node  *mergeschema.Node
	sound Set
	// rekeyed has the children whose keys were not in their canonical form.
	rekeyed  Set
	isMember bool
}

func (r *reading) child(key string, child any) error {
	given := asSet(child)
	if key == self {
		r.isMember = true
		if !given.IsLeaf() {
			r.out.Set(self, map[string]any{})
		}
		return nil
	}
	canonical, err := canonicalKey(key)
	set := given
	if err == nil && canonical != "" && !given.IsLeaf() {
		set, err = read(child, childNode(r.node, canonical), r.sound.Child(key))
	}
	switch {
	case err != nil:
	case canonical == "":
		r.out.Delete(key)
	case canonical != key:
		r.out.Delete(key)
		r.rekeyed = r.rekeyed.Put(canonical, Union(r.rekeyed.Child(canonical), set))
	case !given.IsLeaf() && !same(set, given):
		r.out.Set(key, map[string]any(set))
	}
	return err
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
