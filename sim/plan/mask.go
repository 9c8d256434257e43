package plan

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/sim"
)

// masked returns the change without a Secret's values, and without copies of the known ones: in its objects, its
// findings and what the server has said. config is the object of the request.
func (c Change) masked(config *unstructured.Unstructured, known *secret.Known) Change {
	before := api.Unwrap(c.Previous)
	after := api.Unwrap(cmp.Or(c.Object, c.Attempted))
	objects := []api.Object{api.Unwrap(config), before, after}
	holds := secret.IsKind(c.Target.APIVersion, c.Target.Kind) || slices.ContainsFunc(objects, secret.Holds)
	mask := func(object *unstructured.Unstructured, other api.Object, remark string) *unstructured.Unstructured {
		if object == nil {
			return nil
		}
		content := object.Object
		if holds {
			content = secret.MaskAgainst(content, other, remark)
		}
		return api.Wrap(jsonvalue.MapAt(known.MaskCopies(content, other, remark)))
	}
	c.config = nil
	c.Previous = mask(c.Previous, after, " (before)")
	c.Object = mask(c.Object, before, " (after)")
	c.Attempted = mask(c.Attempted, before, " (after)")

	if c.Outcome == sim.Rejected || c.Outcome == sim.Unknown {
		c.Err = known.MaskRefusal(c.Err, objects...)
	}
	c.Warnings = mapped(c.Warnings, func(warning string) string { return known.MaskWarning(warning, objects...) })
	c.Notes = mapped(c.Notes, known.MaskCopiesInText)
	c.Conflicts = mapped(c.Conflicts, func(conflict Conflict) Conflict { return conflict.masked(holds, known) })
	c.Fixes = mapped(c.Fixes, func(fix Fix) Fix { return fix.masked(holds, known) })
	return c
}

func (c Conflict) masked(ofSecret bool, known *secret.Known) Conflict {
	live, wanted := c.Live, c.Wanted
	if ofSecret && secret.MayHoldValue(c.Path) {
		live, wanted = secret.MaskValue(live), secret.MaskValue(wanted)
	}
	c.Live = known.MaskCopies(live, wanted, " (before)")
	c.Wanted = known.MaskCopies(wanted, live, " (after)")
	return c
}

// masked leaves out a manifest that has a value, since applying it would store the mask.
func (f Fix) masked(ofSecret bool, known *secret.Known) Fix {
	if ofSecret || !jsonvalue.Same(known.MaskCopies(f.Manifest, nil, ""), f.Manifest) {
		f.Manifest = nil
	}
	f.Effects = mapped(f.Effects, known.MaskCopiesInText)
	hasValue := func(command string) bool { return known.MaskCopiesInText(command) != command }
	if f.Kind == PatchFix && slices.ContainsFunc(f.Commands, hasValue) {
		f.Commands = nil
	}
	return f
}

func mapped[From, To any](items []From, change func(From) To) (changed []To) {
	for _, item := range items {
		changed = append(changed, change(item))
	}
	return changed
}
