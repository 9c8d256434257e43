package merge

import (
	"cmp"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// A difference is between two values of one path.
type difference struct {
	// written are the paths that were added or given another value.
	written fieldset.Set
	removed fieldset.Set
}

// put adds the difference of a child to one that is still being built.
func (d *difference) put(key string, child difference) {
	d.written = d.written.Put(key, child.written)
	d.removed = d.removed.Put(key, child.removed)
}

func (d difference) none() bool { return d.written == nil && d.removed == nil }

// An audience is the sets, at one path, of the managers for whom values are compared.
// What none of them owns may be left out of the difference.
type audience struct {
	sets []fieldset.Set
	// chosen is false for a comparison that leaves out nothing.
	chosen bool
}

// under returns the audience of a child, and false if there is none.
func (a audience) under(key string) (audience, bool) {
	child := audience{chosen: a.chosen}
	for _, set := range a.sets {
		if beneath := set.Child(key); beneath != nil {
			child.sets = append(child.sets, beneath)
		}
	}
	return child, !a.chosen || child.sets != nil
}

// ownsAt reports whether the child under a key has an audience.
func (a audience) ownsAt(key []byte) bool {
	return !a.chosen || slices.ContainsFunc(a.sets, func(set fieldset.Set) bool { return set.ChildAt(key) != nil })
}

// compare returns how two values that are both present differ. It skips the
// subtrees that they share, so after a merge it visits only changed paths.
func (r *request) compare(node *mergeschema.Node, before, after any, a audience) difference {
	if jsonvalue.Same(before, after) {
		return difference{}
	}
	was, is := node.FormOf(before), node.FormOf(after)
	d := r.compareAs(node, is, before, after, a)
	if was != is { // An untyped value has changed its form.
		old := r.compareAs(node, was, before, after, a)
		d = difference{fieldset.Union(d.written, old.written), fieldset.Union(d.removed, old.removed)}
	}
	return d
}

// compareAs compares two values in one form, in which a value of another is empty.
func (r *request) compareAs(node *mergeschema.Node, form mergeschema.Form, before, after any, a audience) difference {
	if node.Granular(form) {
		beforeMap, _ := before.(map[string]any)
		afterMap, _ := after.(map[string]any)
		beforeList, _ := before.([]any)
		afterList, _ := after.([]any)
		if form == mergeschema.AsMap && len(beforeMap)+len(afterMap) > 0 {
			return r.compareMaps(node.Map, beforeMap, afterMap, a)
		}
		if form == mergeschema.AsList && len(beforeList)+len(afterList) > 0 {
			return r.compareLists(node.List, beforeList, afterList, a)
		}
	}
	if jsonvalue.Equal(before, after) {
		return difference{}
	}
	return difference{written: fieldset.Leaf()}
}

func (r *request) compareMaps(t *mergeschema.Map, before, after map[string]any, a audience) (d difference) {
	shared := 0
	for name, value := range after {
		old, present := before[name]
		if present {
			shared++
			if jsonvalue.Same(old, value) {
				continue
			}
		}
		var child difference
		field, mark := t.Field(name), len(r.faults)
		key := keyOf(field, name)
		beneath, wanted := a.under(key)
		switch {
		case !wanted:
		case present:
			child = r.compare(field.Node, old, value, beneath)
		default:
			child.written = r.allPaths(field.Node, value)
		}
		r.locateField(mark, name)
		d.put(key, child)
	}
	if shared == len(before) {
		return d
	}
	for name, old := range before {
		if _, present := after[name]; !present {
			field := t.Field(name)
			d.removed = d.removed.Put(keyOf(field, name), r.allPaths(field.Node, old))
		}
	}
	return d
}

func keyOf(field *mergeschema.Field, name string) string {
	if field.Named() {
		return field.Key
	}
	return fieldset.FieldKey(name)
}

// compareLists treats the duplicates of a key as one value without parts.
func (r *request) compareLists(t *mergeschema.List, before, after []any, a audience) (d difference) {
	index := r.lists.open(t, before, after, nil)
	defer r.lists.close(index)
	if err := cmp.Or(index.err, index.rightErr); err != nil {
		r.invalid("%v", err) // Pruning can take an item's keys away.
		return d
	}
	var duplicates map[*listItem][2][]any
	for i := range index.items {
		item := &index.items[i]
		var child difference
		switch {
		case item.lefts == 1 && item.rights == 1:
			child = r.compareItems(t, item.key, before[item.firstLeft], after[item.firstRight], a)
		case item.lefts > 1 && item.rights > 1:
			if duplicates == nil {
				duplicates = groupByKey(&index, before, after)
			}
			if !slices.EqualFunc(duplicates[item][0], duplicates[item][1], jsonvalue.Equal) {
				child.written = fieldset.Leaf()
			}
		case a.ownsAt(item.key):
			child.written = r.pathsOfItems(t, item.rights, after, item.firstRight)
			child.removed = r.pathsOfItems(t, item.lefts, before, item.firstLeft)
		}
		if !child.none() {
			d.put(string(item.key), child)
		}
	}
	return d
}

func (r *request) compareItems(t *mergeschema.List, key []byte, before, after any, a audience) (d difference) {
	if jsonvalue.Same(before, after) {
		return d
	}
	if beneath, wanted := a.under(string(key)); wanted {
		mark := len(r.faults)
		d = r.compare(t.Item, before, after, beneath)
		r.locateItem(mark, key)
	}
	return d
}

// pathsOfItems returns the paths of the items that have one key, given their count and the place of the first.
func (r *request) pathsOfItems(t *mergeschema.List, count int32, items []any, first int) fieldset.Set {
	switch count {
	case 0:
		return nil
	case 1:
		return r.allPaths(t.Item, items[first])
	}
	return fieldset.Leaf()
}

func groupByKey(index *listIndex, left, right []any) map[*listItem][2][]any {
	groups := map[*listItem][2][]any{}
	for side, values := range [][]any{left, right} {
		for i, value := range values {
			item := index.left(i + side*len(left))
			group := groups[item]
			group[side] = append(group[side], value)
			groups[item] = group
		}
	}
	return groups
}

// allPaths returns the path of a value and every path within it.
func (r *request) allPaths(node *mergeschema.Node, value any) fieldset.Set {
	if jsonvalue.Len(value) == 0 {
		return fieldset.Leaf()
	}
	var parts difference
	if form := node.FormOf(value); node.Granular(form) {
		parts = r.compareAs(node, form, nil, value, audience{})
	}
	return parts.written.PutSelf()
}
