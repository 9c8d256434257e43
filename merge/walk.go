package merge

import (
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/marker"
)

// A position is what the walk knows of a path before it looks at its values.
type position struct {
	// last is what the applier owned here before. The walk reuses it wherever it
	// still holds, so that an unchanged apply allocates nothing.
	last fieldset.Set
	// unowned is the part of neverOwned that lies here.
	unowned fieldset.Set
	// member is set for list items and map entries, which are owned as such. A
	// named field is owned only if it is a leaf, a null or an empty map.
	member bool
	// list is set for an item of a keyed list.
	list *mergeschema.List
	root bool
}

// An outcome is one value of the configuration, merged into the live one.
type outcome struct {
	// value is the live value itself if the configuration does not change it.
	value any
	// owned are the paths that the configuration sets, and targets those that it
	// unsets. The targets are still in value.
	owned, targets fieldset.Set
	// void is set if the configuration held only markers, and so has no value.
	void bool
}

// merge merges one value, and validates the live one, which is nil if it is absent.
func (r *request) merge(node *mergeschema.Node, live, config any, at position) outcome {
	switch given := config.(type) {
	case map[string]any:
		if node.Map != nil && !node.Map.Atomic {
			existing, isMap := live.(map[string]any)
			if !isMap {
				r.validateLive(node, live)
			}
			return r.mergeMap(node.Map, existing, given, at)
		}
	case []any:
		if node.List != nil && !node.List.Atomic {
			return r.mergeList(node, live, config, at)
		}
	case nil:
		// A null is owned, but leaves a granular value's contents as they are.
		if form := node.FormOf(nil); node.Granular(form) && jsonvalue.Len(live) > 0 && node.FormOf(live) == form {
			r.mayPrune = true
			r.validateLive(node, live)
			return outcome{value: live, owned: r.sets.Leaf(at.last)}
		}
	default:
		if node.Scalar.Allows(config) {
			if !node.Scalar.Allows(live) {
				r.validateLive(node, live)
			}
			return outcome{value: config, owned: r.sets.Leaf(at.last)}
		}
	}
	return r.replace(node, live, config, at)
}

// replace merges an atomic value, or reports a value of the wrong type.
func (r *request) replace(node *mergeschema.Node, live, config any, at position) outcome {
	value, void := r.literal(node, config)
	if jsonvalue.Identical(live, value) && !void {
		value = live
	} else {
		r.validateLive(node, live)
	}
	if void && at.list == nil {
		return outcome{void: true}
	}
	r.check(node, value, refuseDuplicates)
	return outcome{value: value, owned: r.sets.Leaf(at.last)}
}

func (r *request) mergeMap(t *mergeschema.Map, live, config map[string]any, at position) outcome {
	var targets fieldset.Set
	// The result is an edit of the live map or, for a new one, of the configuration's.
	base := live
	isNew := len(live) == 0 && r.storedAsSpelled(config)
	if isNew {
		base = config
	}
	out, owned := jsonvalue.EditMap(base), r.sets.Open(at.last)
	void := len(config) > 0 && at.list == nil
	visited := 0
	for key, given := range config {
		role, name, err := marker.Read(r.Syntax, key, given)
		if err != nil || role != marker.Data || isMap(given) && marker.IsValue(r.Syntax, given) {
			if name, unsets := r.fieldMarker(t, config, key, at); unsets {
				targets = targets.Put(fieldset.FieldKey(name), r.sets.Leaf(at.last.Field(name)))
			}
			if isNew {
				out.Delete(key)
			}
			continue
		}
		mark := len(r.faults)
		field := t.Field(name)
		if field == nil {
			r.undeclared(given)
			r.locateField(mark, name)
			continue
		}

		var entryKey []byte
		next := position{member: !field.Named()}
		ownable := true
		if at.unowned != nil {
			next.unowned = at.unowned.Field(name)
			ownable = !next.unowned.IsMember()
			next.member = next.member && ownable
		}
		if field.Named() {
			next.last = at.last.Child(field.Key)
		} else {
			entryKey = r.sets.FieldKey(name)
			next.last = at.last.ChildAt(entryKey)
		}
		existing, present := live[name]
		if ownable && field.Scalar.Allows(given) && existing == given { // Most of most applies.
			r.sets.Add(&owned, field.Key, entryKey, r.sets.Leaf(next.last), next.last)
			void = false
			visited = visited + 1
			continue
		}
		child := r.merge(field.Node, existing, given, next)
		if present {
			visited++
		} else if isNew {
			existing = given
			present = true
		}
		if child.void && at.list != nil && isKey(at.list, name) {
			r.refuseMarker("a list item's key must be a value")
		}
		r.locateField(mark, name)

		if child.targets != nil {
			targets = targets.Put(fieldset.FieldKey(name), child.targets)
		}
		if !child.void {
			void = false
			if ownable || !child.owned.IsLeaf() {
				r.sets.Add(&owned, field.Key, entryKey, child.owned, next.last)
			}
			if !present || !jsonvalue.Same(existing, child.value) {
				out.Set(name, child.value)
			}
		} else if isNew {
			out.Delete(name)
		}
	}
	if visited < len(live) {
		r.validateOtherLive(t, live, config)
	}
	result := outcome{value: out.Map(), targets: targets, void: void}
	result.owned = r.sets.Close(owned, !void && !at.root && (at.member || len(config) == 0))
	if out.Map() == nil {
		result.value = map[string]any{}
	}
	r.mayPrune = r.mayPrune || len(config) == 0 && len(live) > 0
	return result
}

// mergeList puts the configuration's items in its order, and keeps each other
// live item ahead of the shared one that it preceded.
func (r *request) mergeList(node *mergeschema.Node, liveValue, configValue any, at position) outcome {
	t, config := node.List, configValue.([]any)
	live, isList := liveValue.([]any)
	items, targets := r.takeItemMarkers(t, config)
	index := r.lists.open(t, items, live, r.storedKeys(t))
	defer r.lists.close(index)
	if index.err != nil {
		r.invalid("%v", index.err)
	}
	void := index.err != nil || len(items) == 0 && len(config) > 0
	if void || !isList || index.rightErr != nil {
		r.validateLive(node, liveValue)
	}
	if void {
		return outcome{targets: targets, void: true}
	}
	for i, item := range live {
		if matched := index.right(i); matched.lefts == 0 || matched.rights > 1 {
			r.validateLive(t.Item, item)
		}
	}

	base := liveValue
	if live == nil {
		base = configValue
	}
	out := jsonvalue.EditList(base, len(live)+len(items))
	owned := r.sets.Open(at.last)
	passed, nextShared := 0, 0 // positions in live and in items
	for i, given := range items {
		for nextShared < i || nextShared < len(items) && index.left(nextShared).rights == 0 {
			nextShared++
		}
		for ; passed < len(live); passed++ {
			if item := index.right(passed); item.lefts == 0 {
				out.Append(live[passed])
			} else if nextShared == len(items) || item == index.left(nextShared) {
				if nextShared == len(items) || nextShared == i {
					passed++
				}
				break
			}
		}

		item, mark := index.left(i), len(r.faults)
		if item.firstLeft != i {
			r.invalid("duplicate entries for key %v", fieldset.Element(string(item.key)))
			continue
		}
		if targets.ChildAt(item.key).IsLeaf() {
			r.refuseMarker(alsoSet)
		}
		var existing any
		if item.rights == 1 { // Live duplicates are replaced, not merged.
			existing = live[item.firstRight]
		}
		next := position{last: at.last.ChildAt(item.key), member: true, list: t}
		child := r.merge(t.Item, existing, given, next)
		r.locateItem(mark, item.key)
		if child.targets != nil {
			targets = targets.Put(string(item.key), child.targets)
		}
		r.sets.Add(&owned, "", item.key, child.owned, next.last)
		out.Append(child.value)
	}
	for ; passed < len(live); passed++ {
		if index.right(passed).lefts == 0 {
			out.Append(live[passed])
		}
	}

	return outcome{value: out.List(), owned: r.sets.Close(owned, at.member), targets: targets}
}
