package remedy

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
)

// MarkerTargets returns, for some paths, the topmost fields that have nothing else in them and that a manifest lacks.
func MarkerTargets(t *mergeschema.Type, object, manifest api.Object, paths []fieldpath.Path) []fieldpath.Path {
	rest := fieldset.RemoveAll(object, paths)
	for {
		wider := widen(t, manifest, paths, func(parent fieldpath.Path) bool {
			other, hasOther := fieldset.Lookup(rest, parent)
			keys := parent[len(parent)-1].Key
			return !hasOther || keys != nil && jsonvalue.Len(other) <= len(*keys)
		})
		if slices.EqualFunc(wider, paths, fieldpath.Path.Equals) {
			return paths
		}
		paths = wider
	}
}

// widen replaces each path by its parent, where that may go. A collection stays, so that others can add their own.
func widen(
	t *mergeschema.Type, manifest api.Object, paths []fieldpath.Path, mayGo func(fieldpath.Path) bool,
) (wider []fieldpath.Path) {
	for _, path := range paths {
		parent := path[:len(path)-1]
		node := t.Root()
		for i := 0; node != nil && i < len(parent); i++ {
			node = pathtext.NodeAt(node, parent[i])
		}
		isStruct := node != nil && path[len(path)-1].FieldName != nil && (node.Map == nil || !node.Map.Collection)
		if _, isAsked := fieldset.Lookup(manifest, parent); len(parent) > 1 && isStruct && !isAsked && mayGo(parent) {
			path = parent
		}
		wider = append(wider, path)
	}
	return fieldset.Topmost(fieldset.OfPaths(wider)).Paths()
}
