package owners

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/managers"
)

func hasMark(e fieldset.Entry) bool {
	mark := managers.MarkOf(e.Manager)
	return mark != nil && e.Fields.Has(mark)
}

// currentApplier returns the applier that has the object's manifest now, or nil if that cannot be told.
//
// It is among those that own at least half as much as any other, since the rest only add a few fields. Of those it is
// the last to have written, unless another has the mark of a tool, which would go on applying.
func currentApplier(object api.Object, appliers []fieldset.Entry) *fieldset.Entry {
	if len(appliers) == 1 {
		return &appliers[0] // It has no rival, and counting its values is slow.
	}
	counts := make([]int, len(appliers))
	most := 0
	for i, e := range appliers {
		counts[i] = countValues(e.Fields)
		most = max(most, counts[i])
	}
	var candidates []fieldset.Entry
	for i, e := range appliers {
		if 2*counts[i] >= most || hasMark(e) {
			candidates = append(candidates, e)
		}
	}
	created := api.Wrap(object).GetCreationTimestamp().Unix()
	for _, candidate := range candidates {
		isRival := func(other fieldset.Entry) bool {
			return other.Manager != candidate.Manager && !succeeds(candidate, other, created)
		}
		if !slices.ContainsFunc(candidates, isRival) {
			return &candidate
		}
	}
	return nil
}

// succeeds reports an applier that has surely come after another. An entry without a time has never changed a value,
// so it came after the creation, and that is all that is known.
func succeeds(e, other fieldset.Entry, created int64) bool {
	switch {
	case hasMark(other) && !hasMark(e):
		return false
	case e.Seconds() == other.Seconds():
		return hasMark(e) && !hasMark(other)
	case e.Seconds() == 0:
		return other.Seconds() <= created
	case other.Seconds() == 0:
		return hasMark(e) && !hasMark(other)
	}
	return e.Seconds() > other.Seconds()
}

// valuePaths leaves out the keys of list items, which every manager of an item must share.
func valuePaths(fields fieldset.Set) []fieldpath.Path {
	return slices.DeleteFunc(fieldset.Leaves(fields).Paths(), fieldset.IsListKey)
}

func values(fields fieldset.Set) fieldset.Set { return fieldset.OfPaths(valuePaths(fields)) }

func countValues(fields fieldset.Set) int { return len(valuePaths(fields)) }

func sharedValues(a, b fieldset.Set) fieldset.Set {
	return fieldset.Intersection(values(a), fieldset.Leaves(b))
}
