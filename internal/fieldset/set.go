// Package fieldset holds ownership sets, and reads and writes managedFields.
//
// A set is kept in the form that clients read it in, FieldsV1 as decoded JSON,
// so that a manager whom a request does not affect costs no conversion. Sets
// are never changed once built: operations share what they leave alone.
package fieldset

import (
	"maps"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// self is the key by which a path with children says that it is a member too.
const self = "."

// Set is one path and all beneath it. It is nil if none of them is a member,
// and empty if the path is the only one. Otherwise it maps the key of each path
// element to a child, stored as a map[string]any.
type Set map[string]any

// Leaf returns the set whose only member is its own path.
func Leaf() Set { return Set{} }

// Of returns the set of the given paths, each written as FieldsV1 keys.
func Of(paths ...[]string) Set {
	sets := make([]Set, len(paths))
	for i, keys := range paths {
		sets[i] = Leaf()
		for j := len(keys) - 1; j >= 0; j-- {
			sets[i] = Set{keys[j]: map[string]any(sets[i])}
		}
	}
	return Union(sets...)
}

func asSet(child any) Set {
	set, _ := child.(map[string]any)
	return set
}

// Child returns the set under one path element.
func (s Set) Child(key string) Set { return asSet(s[key]) }

// ChildAt is Child for a key in a buffer.
func (s Set) ChildAt(key []byte) Set { return asSet(s[string(key)]) }

// Field returns the set under a field or map entry.
func (s Set) Field(name string) Set {
	if len(s) == 0 {
		return nil
	}
	var buffer [128]byte
	return s.ChildAt(AppendFieldKey(buffer[:0], name))
}

// Descend returns the set under a path.
func (s Set) Descend(keys []string) Set {
	for _, key := range keys {
		s = s.Child(key)
	}
	return s
}

// Children yields each path element's key and its set, in no order.
func (s Set) Children(yield func(string, Set) bool) {
	for key, child := range s {
		if key != self && !yield(key, asSet(child)) {
			return
		}
	}
}

// IsLeaf reports whether the set's own path is its only member.
func (s Set) IsLeaf() bool { return s != nil && len(s) == 0 }

// IsMember reports whether the set's own path is a member.
func (s Set) IsMember() bool { return s.IsLeaf() || s[self] != nil }

// Put adds a child to a set that is still being built, and returns the set.
func (s Set) Put(key string, child Set) Set {
	if child == nil {
		return s
	}
	if s == nil {
		s = Set{}
	}
	s[key] = map[string]any(child)
	return s
}

// PutSelf makes a set that is still being built a member, once it has all its children.
func (s Set) PutSelf() Set {
	if len(s) == 0 {
		return Leaf()
	}
	return s.Put(self, Leaf())
}

func same(a, b Set) bool { return jsonvalue.SameMap(a, b) }

// Equal reports whether two sets have the same members.
func Equal(a, b Set) bool {
	if len(a) != len(b) || (a == nil) != (b == nil) {
		return false
	}
	if len(a) == 0 || same(a, b) {
		return true
	}
	for key, child := range a {
		if !Equal(asSet(child), b.Child(key)) {
			return false
		}
	}
	return true
}

// Contains reports whether every member of b is in a.
func Contains(a, b Set) bool {
	if b == nil || same(a, b) {
		return true
	}
	if a == nil || b.IsMember() && !a.IsMember() {
		return false
	}
	for key, child := range b.Children {
		if !Contains(a.Child(key), child) {
			return false
		}
	}
	return true
}

// ShareAChild reports whether two sets have something under one key.
func ShareAChild(a, b Set) bool {
	for key := range a.Children {
		if b.Child(key) != nil {
			return true
		}
	}
	return false
}

// Lacking returns what Difference(b, a) does. It builds the result afresh, which is faster where a has most of b.
func Lacking(a, b Set) Set {
	if b == nil || same(a, b) {
		return nil
	}
	if a == nil {
		return b
	}
	var out Set
	for key, child := range b.Children {
		out = out.Put(key, Lacking(a.Child(key), child))
	}
	if b.IsMember() && !a.IsMember() {
		return out.PutSelf()
	}
	return out
}

// Union returns the members of any of the sets, in time linear in their total size.
func Union(sets ...Set) Set {
	var only Set
	count := 0
	size := 0
	member := false
	for _, set := range sets {
		if set != nil && !same(set, only) {
			only = set
			count++
			size = max(size, len(set))
			member = member || set.IsMember()
		}
	}
	if count <= 1 || size == 0 {
		return only
	}
	out := make(Set, size)
	shared := map[string][]Set{}
	for _, set := range sets {
		for key, child := range set.Children {
			first := out.Child(key)
			switch {
			case first == nil:
				out.Put(key, child)
			case shared[key] == nil:
				shared[key] = []Set{first, child}
			default:
				shared[key] = append(shared[key], child)
			}
		}
	}
	for key, children := range shared {
		out.Put(key, Union(children...))
	}
	if member {
		return out.PutSelf()
	}
	return out
}

// Intersection returns the members of both sets, in time linear in the smaller.
func Intersection(a, b Set) Set {
	if a == nil || b == nil {
		return nil
	}
	if len(a) > len(b) {
		a, b = b, a
	}
	var out Set
	for key, child := range a.Children {
		out = out.Put(key, Intersection(child, b.Child(key)))
	}
	if a.IsMember() && b.IsMember() {
		return out.PutSelf()
	}
	return out
}

// Difference returns the members of a that are not in b.
func Difference(a, b Set) Set { return subtract(a, b, false) }

// Without returns the members of a that are neither in b nor beneath a member of b.
func Without(a, b Set) Set { return subtract(a, b, true) }

func subtract(a, b Set, beneathToo bool) Set {
	if a == nil || b == nil {
		return a
	}
	if same(a, b) || b.IsMember() && (beneathToo || a.IsLeaf()) {
		return nil
	}
	out := jsonvalue.EditMap(a)
	smaller := a
	if len(b) < len(a) {
		smaller = b
	}
	for key := range smaller.Children {
		before := a.Child(key)
		if after := subtract(before, b.Child(key), beneathToo); after == nil {
			out.Delete(key)
		} else if !same(before, after) {
			out.Set(key, map[string]any(after))
		}
	}
	if b.IsMember() {
		out.Delete(self)
	}
	if !out.Changed() {
		return a
	}
	return tidy(out.Map())
}

// tidy gives an edited set, which was not a leaf, its one proper form.
func tidy(s Set) Set {
	switch {
	case len(s) == 0:
		return nil
	case len(s) == 1 && s[self] != nil:
		return Leaf()
	}
	return s
}

// Reached returns the members of targets at or beneath which s has a member.
func Reached(targets, s Set) Set {
	if targets == nil || s == nil {
		return nil
	}
	if targets.IsMember() {
		return Leaf()
	}
	var out Set
	for key, child := range targets.Children {
		out = out.Put(key, Reached(child, s.Child(key)))
	}
	return out
}

// Topmost returns the members that lie beneath no other.
func Topmost(s Set) Set { return Reached(s, s) }

// Leaves returns the members that have no other beneath them.
func Leaves(s Set) Set {
	if s.IsLeaf() {
		return s
	}
	var out Set
	for key, child := range s.Children {
		out = out.Put(key, Leaves(child))
	}
	return out
}

// Untouched returns the members of a at and beneath which b has none.
func Untouched(a, b Set) Set {
	if b == nil {
		return a
	}
	if same(a, b) {
		return nil
	}
	var out Set
	for key, child := range a.Children {
		out = out.Put(key, Untouched(child, b.Child(key)))
	}
	return out
}

// withoutSelf drops the root's own membership, which means nothing.
func (s Set) withoutSelf() Set {
	if s[self] != nil {
		s = maps.Clone(s)
		delete(s, self)
	}
	if len(s) == 0 {
		return nil
	}
	return s
}
