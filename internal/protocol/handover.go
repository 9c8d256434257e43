package protocol

import (
	"maps"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// planHandOver finds the least that must be done so that the server's own apply gives the merged object.
func (a *apply) planHandOver(w *writes, live api.Object, afterInterruption bool) {
	others := a.withOurs(w.merged, nil)
	unaided := a.stockApply(live, w.body)
	applySuffices := api.SameContent(unaided, w.merged) && fieldset.SameOwnership(a.withOurs(unaided, nil), others)
	if applySuffices && !afterInterruption {
		return
	}
	removed := removedOnTheWay(w.targets, live, w.merged)
	ours := fieldset.Union(fieldset.Without(a.ours(live), w.targets), removed)
	w.handOver = a.withOurs(fieldset.WithManagedFields(live, fieldset.ManagedFields(others)), ours)
	if pruned := a.stockApply(w.handOver, w.body); pruned != nil {
		w.unprunable = !prunesCleanly(removed, pruned)
	}
}

// removedOnTheWay returns the topmost paths that before has and after lacks, among the targets and their parents.
func removedOnTheWay(targets fieldset.Set, before, after any) (removed fieldset.Set) {
	was, is := fieldset.NewFinder(before), fieldset.NewFinder(after)
	for key, beneath := range targets.Children {
		element := fieldset.Element(key)
		old, present := was.Find(element)
		value, stays := is.Find(element)
		switch {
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
		switch {
		case pruned == nil:
			return false
		case beneath.IsLeaf() && present:
			return false
		case !beneath.IsLeaf() && !prunesCleanly(beneath, value):
			return false
		}
	}
	return true
}

// anchor returns a configuration's value in which the parents of the targets are
// set, though empty. Without that, the server would prune each parent in which
// nobody owns anything else, with the defaults and admitted values in it.
func anchor(value any, targets fieldset.Set, merged any) any {
	fields := api.Object{}
	maps.Copy(fields, jsonvalue.MapAt(value))
	items := slices.Clone(jsonvalue.ListAt(value))
	given, kept := fieldset.NewFinder(value), fieldset.NewFinder(merged)
	for key, beneath := range targets.Children {
		element := fieldset.Element(key)
		parent, _ := kept.Find(element)
		if beneath.IsLeaf() || jsonvalue.Len(parent) == 0 {
			continue
		}
		if name := element.FieldName; name != nil {
			fields[*name] = anchor(fields[*name], beneath, parent)
		} else if i := given.Index(element); i >= 0 {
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
	for _, child := range jsonvalue.MapAt(value) {
		if hasNull(child) {
			return true
		}
	}
	return value == nil || slices.ContainsFunc(jsonvalue.ListAt(value), hasNull)
}
