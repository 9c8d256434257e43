package remedy

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/typed"
)

// fixes returns those that work. Leaving a field to its owner harms least, and deleting the object most.
func (c Case) fixes(ctx context.Context, causes []Cause) (working []Fix) {
	paths := map[Reason][]fieldpath.Path{}
	for _, cause := range causes {
		paths[cause.Reason] = append(paths[cause.Reason], cause.Path)
	}
	owned, staying := paths[Owned], paths[Stays]
	offer := func(fix Fix) bool {
		fix, works := c.try(ctx, fix)
		if works {
			working = append(working, fix)
		}
		return works
	}
	if c.isApply() && staying != nil {
		c.offerRemovals(staying, owned, offer)
	}
	if c.isApply() && staying == nil {
		offer(c.drop(slices.Concat(owned, paths[Immutable])))
	}
	if owned != nil && len(paths) == 1 {
		offer(c.reassign(Transfer, owned))
		offer(Fix{Kind: Force, Paths: owned})
	}
	if c.Err != nil && c.hasManifest() && (paths[Immutable] != nil || working == nil) {
		offer(Fix{Kind: Replace, Paths: slices.Concat(paths[Immutable], staying, owned)})
	}
	return working
}

// offerRemovals offers the ways to get rid of fields that stay. One that cannot go alone takes its parent with it.
func (c Case) offerRemovals(staying, owned []fieldpath.Path, offer func(Fix) bool) {
	if slices.ContainsFunc(staying, func(path fieldpath.Path) bool { return isProtected(c.Live, path) }) {
		return
	}
	manifest := c.Request.Object.Object
	targets := MarkerTargets(c.Type, c.Wanted, manifest, staying)
	for !offer(c.mark(targets, owned)) {
		wider := widen(c.Type, manifest, targets, func(fieldpath.Path) bool { return true })
		if slices.EqualFunc(wider, targets, fieldpath.Path.Equals) {
			break
		}
		targets = wider
	}
	if !offer(c.reassign(Release, slices.Concat(targets, owned))) || c.Err == nil {
		offer(c.reassign(Transfer, slices.Concat(targets, owned)))
	}
}

// MarkerTargets returns, for some paths, the topmost fields that have nothing else in them and that a manifest lacks.
func MarkerTargets(t *mergeschema.Type, object, manifest api.Object, paths []fieldpath.Path) []fieldpath.Path {
	rest := object
	for _, path := range paths {
		rest = fieldset.Remove(rest, path)
	}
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

// mark has the owners let go first, so that the user's apply needs no force, which would take every other field too.
func (c Case) mark(targets, owned []fieldpath.Path) Fix {
	fix := Fix{Kind: Marker, Paths: targets}
	if !c.Request.Force {
		fix.Reassignments = c.reassign(Release, slices.Concat(targets, owned)).Reassignments
	}
	editor := marker.Editor{Syntax: c.Backend.UnderExec().Syntax, Type: (*typed.Type)(c.Type)}
	fix.Manifest, _ = editor.Unset(c.Request.Object.Object, targets...) // Without one, the fix does not work.
	return fix
}

func (c Case) drop(paths []fieldpath.Path) Fix {
	fix := Fix{Kind: Drop, Paths: paths, Manifest: c.Request.Object.Object}
	for _, path := range paths {
		fix.Manifest = fieldset.Remove(fix.Manifest, path)
	}
	return fix
}

// reassign takes some paths from all others. Commands name managers, so the request's own updates are transferred.
func (c Case) reassign(kind Kind, paths []fieldpath.Path) Fix {
	fix := Fix{Kind: kind, Paths: paths}
	for _, path := range paths {
		taken := sets.New[string]()
		for _, owner := range c.othersAt(path) {
			step := owners.Reassignment{From: owner.Manager, Path: path.String()}
			if kind == Transfer || owner.Manager == c.Request.Manager {
				step.To = c.Request.Manager
			}
			if !taken.Has(owner.Manager) {
				fix.Reassignments = append(fix.Reassignments, step)
			}
			taken.Insert(owner.Manager)
		}
	}
	return fix
}
