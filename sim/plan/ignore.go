package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
	"github.com/ssa-sim/ssa-sim/sim"
)

// ignoring returns a change, which has its diff, without the paths that are noise. A failure stays whole.
func (c Change) ignoring(paths []string) Change {
	if paths == nil || c.Err != nil || c.Object == nil || c.Previous == nil {
		return c
	}
	c.whole = new(c)
	for _, written := range paths {
		c.Previous = withoutPath(c.Previous, written)
		c.Object = withoutPath(c.Object, written)
	}
	c = c.withDiff()
	isIgnored := func(f Field) bool {
		return slices.ContainsFunc(paths, func(path string) bool {
			return f.Path == path || strings.HasPrefix(f.Path, path+".") || strings.HasPrefix(f.Path, path+"[")
		})
	}
	c.Drift = slices.DeleteFunc(slices.Clone(c.Drift), isIgnored)
	moves := 0
	for _, fields := range []*[]Field{&c.Gained, &c.Taken, &c.Shared, &c.Unset, &c.GivenUp, &c.Pruned, &c.LeftBehind} {
		*fields = slices.DeleteFunc(slices.Clone(*fields), isIgnored)
		moves += len(*fields)
	}
	if len(c.LeftBehind) == 0 {
		c.Causes = nil
		c.Fixes = nil
	}
	isOnlyNoise := c.whole.Diff != nil && c.Diff == nil && moves == 0
	if c.Outcome == sim.Configured && isOnlyNoise {
		c.Outcome = sim.Unchanged
	}
	return c
}

func withoutPath(object *unstructured.Unstructured, written string) *unstructured.Unstructured {
	path, found := pathtext.Resolve(object.Object, written)
	if !found || len(path) == 0 {
		return object
	}
	return api.Wrap(fieldset.Remove(object.Object, path))
}
