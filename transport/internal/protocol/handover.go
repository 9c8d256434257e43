package protocol

import (
	"maps"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// planHandOver finds the least that must be done so that the server's own apply gives the merged object.
func (a *application) planHandOver(p *plan, live object, afterInterruption bool) {
	others := a.withOurs(p.merged, nil)
	if predicted := a.predict(live, p.body); !afterInterruption && sameContent(predicted, p.merged) && fieldset.SameOwnership(a.withOurs(predicted, nil), others) {
		return
	}
	removed := removedOnTheWay(p.targets, live, p.merged)
	ours := fieldset.Union(fieldset.Without(a.ours(live), p.targets), removed)
	p.handOver = a.withOurs(fieldset.WithManagedFields(live, fieldset.ManagedFields(others)), ours)
	if predicted := a.predict(p.handOver, p.body); predicted != nil {
		p.unprunable = unprunable(removed, predicted)
	}
}

// removedOnTheWay returns the topmost paths that before has and after lacks, among the targets and their parents.
func removedOnTheWay(targets fieldset.Set, before, after any) (removed fieldset.Set) {
	was, is := fieldset.NewFinder(before), fieldset.NewFinder(after)
	for key, beneath := range targets.Children {
		element := fieldset.Element(key)
		old, present := was.Find(element)
		switch value, stays := is.Find(element); {
		case present && !stays:
			removed = removed.Put(key, fieldset.Leaf())
		case present:
			removed = removed.Put(key, removedOnTheWay(beneath, old, value))
		}
	}
	return removed
}

// unprunable returns the members of removed that pruning has left, or whose parent
// it has turned into null for being empty.
func unprunable(removed fieldset.Set, pruned any) (left fieldset.Set) {
	if pruned == nil {
		return removed
	}
	finder := fieldset.NewFinder(pruned)
	for key, beneath := range removed.Children {
		switch value, present := finder.Find(fieldset.Element(key)); {
		case !beneath.IsLeaf():
			left = left.Put(key, unprunable(beneath, value))
		case present:
			left = left.Put(key, beneath)
		}
	}
	return left
}

// anchor returns a configuration's value in which the parents of the targets are
// set, though empty. Without that, the server would prune each parent in which
// nobody owns anything else, with the defaults and admitted values in it.
func anchor(value any, targets fieldset.Set, merged any) any {
	fields, items := maps.Clone(jsonvalue.MapAt(value)), slices.Clone(jsonvalue.ListAt(value))
	if fields == nil {
		fields = object{}
	}
	given, kept := fieldset.NewFinder(value), fieldset.NewFinder(merged)
	for key, beneath := range targets.Children {
		element := fieldset.Element(key)
		parent, present := kept.Find(element)
		switch i := given.Index(element); {
		case beneath.IsLeaf() || !present || jsonvalue.Len(parent) == 0:
		case element.FieldName != nil:
			fields[*element.FieldName] = anchor(fields[*element.FieldName], beneath, parent)
		case i >= 0:
			items[i] = anchor(items[i], beneath, parent)
		}
	}
	switch {
	case jsonvalue.MapAt(merged) != nil:
		return fields
	case items == nil:
		return nil // An empty list owns nothing. A null owns the list, and leaves its items.
	}
	return items
}

// without returns an object without the members of a set.
func without(o object, removed fieldset.Set) object { return jsonvalue.MapAt(remove(o, removed)) }

func remove(value any, removed fieldset.Set) any {
	if fields := maps.Clone(jsonvalue.MapAt(value)); fields != nil {
		for key, beneath := range removed.Children {
			if name, _ := fieldset.FieldName(key); beneath.IsLeaf() {
				delete(fields, name)
			} else {
				fields[name] = remove(fields[name], beneath)
			}
		}
		return fields
	}
	items := slices.Clone(jsonvalue.ListAt(value))
	for key, beneath := range removed.Children {
		element := fieldset.Element(key)
		if i := fieldset.NewFinder(items).Index(element); i >= 0 && !beneath.IsLeaf() {
			items[i] = remove(items[i], beneath)
			continue
		}
		for i := fieldset.NewFinder(items).Index(element); i >= 0; i = fieldset.NewFinder(items).Index(element) {
			items = slices.Delete(items, i, i+1)
		}
	}
	return items
}

func hasNull(value any) bool {
	return value == nil || slices.ContainsFunc(jsonvalue.ListAt(value), hasNull) || slices.ContainsFunc(slices.Collect(maps.Values(jsonvalue.MapAt(value))), hasNull)
}
