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
		p.unprunable = !prunesCleanly(removed, predicted)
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

// prunesCleanly reports whether pruning has removed the members of a set, without
// turning a parent into null for being empty.
func prunesCleanly(removed fieldset.Set, pruned any) bool {
	finder := fieldset.NewFinder(pruned)
	for key, beneath := range removed.Children {
		value, present := finder.Find(fieldset.Element(key))
		if pruned == nil || beneath.IsLeaf() && present || !beneath.IsLeaf() && !prunesCleanly(beneath, value) {
			return false
		}
	}
	return true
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

func hasNull(value any) bool {
	return value == nil || slices.ContainsFunc(jsonvalue.ListAt(value), hasNull) || slices.ContainsFunc(slices.Collect(maps.Values(jsonvalue.MapAt(value))), hasNull)
}
