package protocol

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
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
	if api.SameContent(a.stockApply(w.handOver, w.body), w.merged) {
		return
	}
	// The patch removes all that must go, so the apply must find nothing to prune.
	w.unprunable = true
	w.body = a.values()
	kept := fieldset.Intersection(a.ours(live), a.ours(w.merged))
	w.handOver = a.withOurs(w.handOver, fieldset.Without(kept, w.targets))
}

// refuseNull is for a result with a new null, which a custom resource may refuse. A patch cannot write or try one, so
// that would show only after the hand-over.
func (a *apply) refuseNull(ctx context.Context, live api.Object, w *writes) error {
	if w.handOver == nil || a.isBuiltIn() || !hasNewNull(a.result.Type.Root(), live, w.merged) {
		return nil
	}
	patch := a.applyPatch(buildingOn(live, w.body), true)
	patch.DryRun = true
	if _, err := a.send(ctx, live, patch); err != nil {
		return err
	}
	return apierrors.NewBadRequest("pruning would leave a null in the object, and a stock server cannot judge that " +
		"together with these markers: first apply without the markers")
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

// hasNewNull passes over a field with a default, which a server puts in the place of a null.
func hasNewNull(node *mergeschema.Node, before, after any) bool {
	for name, child := range jsonvalue.MapAt(after) {
		field := node.Map.Field(name) // The merge has checked the object.
		old, wasPresent := jsonvalue.MapAt(before)[name]
		isNewNull := child == nil && (old != nil || !wasPresent) && field.Default == nil
		if isNewNull || hasNewNull(field.Node, old, child) {
			return true
		}
	}
	return slices.ContainsFunc(jsonvalue.ListAt(after), func(item any) bool {
		isOld := func(old any) bool { return jsonvalue.Equal(old, item) }
		return hasNewNull(node.List.Item, nil, item) && !slices.ContainsFunc(jsonvalue.ListAt(before), isOld)
	})
}
