package report

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/sim"
)

// ignoring returns a change without the paths that are noise. A failure stays whole.
func ignoring(c plan.Change, paths []string) plan.Change {
	if paths == nil || c.Err != nil || c.Object == nil || c.Previous == nil {
		return c
	}
	before, after := c.Previous.Object, c.Object.Object
	for _, written := range paths {
		before = withoutPath(before, written)
		after = withoutPath(after, written)
	}
	hidden := len(diffOf(c)) > 0
	c.Previous = &unstructured.Unstructured{Object: before}
	c.Object = &unstructured.Unstructured{Object: after}
	moves := 0
	for _, fields := range []*[]plan.Field{
		&c.Drift, &c.Gained, &c.Taken, &c.Shared, &c.Unset, &c.GivenUp, &c.Pruned, &c.LeftBehind,
	} {
		*fields = slices.DeleteFunc(slices.Clone(*fields), func(f plan.Field) bool {
			return slices.ContainsFunc(paths, func(path string) bool {
				return f.Path == path || strings.HasPrefix(f.Path, path+".") || strings.HasPrefix(f.Path, path+"[")
			})
		})
		moves += len(*fields)
	}
	if len(c.LeftBehind) == 0 {
		c.Causes = nil
		c.Fixes = nil
	}
	if c.Outcome == sim.Configured && hidden && moves == len(c.Drift) && diffOf(c) == nil {
		c.Outcome = sim.Unchanged
	}
	return c
}

func withoutPath(object map[string]any, written string) map[string]any {
	path, found := pathtext.Resolve(object, written)
	if !found || len(path) == 0 {
		return object
	}
	return fieldset.Remove(object, path)
}
