package remedy

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
)

// An offering collects the fixes of a case that work.
type offering struct {
	Case
	ctx     context.Context
	working []Fix
}

func (o *offering) offer(fix Fix) (works bool) {
	fix, works = o.try(o.ctx, fix)
	if works {
		o.working = append(o.working, fix)
	}
	return works
}

// fixes returns those that work, the best first.
func (c Case) fixes(ctx context.Context, causes []Cause) []Fix {
	paths := map[Reason][]fieldpath.Path{}
	for _, cause := range causes {
		paths[cause.Reason] = append(paths[cause.Reason], cause.Path)
	}
	owned, staying, immutable := paths[Owned], paths[Stays], paths[Immutable]
	o := &offering{Case: c, ctx: ctx}
	switch {
	case staying != nil:
		o.offerRemovals(staying, owned)
	case immutable != nil:
		o.offerToKeep(immutable, owned)
	default:
		o.offerToSettle(causes, owned)
	}
	if c.Err != nil && c.hasManifest() && (immutable != nil || o.working == nil) {
		o.offerDeletions(slices.Concat(immutable, staying, owned))
	}
	return inOrder(o.working)
}

func few(paths []fieldpath.Path) string {
	var names []string
	for _, path := range paths {
		names = append(names, path.String())
	}
	return unchecked.Few(names)
}

// offerToSettle is for conflicts. What the deploy does not change may be left to its owner, and the rest is taken.
func (o *offering) offerToSettle(causes []Cause, owned []fieldpath.Path) {
	var yielded, taken []fieldpath.Path
	for _, cause := range causes {
		if o.mayYield(cause) {
			yielded = append(yielded, cause.Path)
		} else {
			taken = append(taken, cause.Path)
		}
	}
	if yielded == nil || !o.offer(o.drop(yielded, taken)) {
		withheld := o.drop(owned, nil)
		withheld.withholds = true
		o.offer(withheld)
	}
	o.offer(o.reassign(Transfer, owned))
	force := o.reassign(Transfer, owned) // Its steps are for a user whose own command cannot be printed.
	force.Kind = Force
	force.Description = "Apply once with --force-conflicts."
	o.offer(force)
}

// mayYield reports a field that the deploy does not change, and that a controller or a scaler looks after.
func (c Case) mayYield(cause Cause) bool {
	isScaled := slices.ContainsFunc(cause.Owners, func(e fieldset.Entry) bool { return e.Subresource == "scale" })
	isByHand := slices.ContainsFunc(cause.Owners, func(e fieldset.Entry) bool {
		return managers.EditsByHand(e.Manager)
	})
	if c.Previous == nil {
		return isScaled && !isByHand
	}
	was, _ := fieldset.Lookup(c.Previous, cause.Path)
	wanted, _ := fieldset.Lookup(c.Request.Object.Object, cause.Path)
	return was != nil && jsonvalue.Equal(was, wanted) && (isScaled || !isByHand)
}

// withEdit completes a fix that corrects the case's manifest.
func (c Case) withEdit(fix Fix, edit deploy.Edit) Fix {
	fix.Manifest = edit(c.Request.Object.Object)
	fix.edits = map[api.Key]deploy.Edit{c.ref().Key(): edit}
	return fix
}

// drop also transfers the fields that are taken.
func (c Case) drop(dropped, taken []fieldpath.Path) Fix {
	fix := c.reassign(Transfer, taken)
	fix.Kind = Drop
	fix.Paths = dropped
	fix.Description = "Drop " + few(dropped) + " from the manifest."
	if taken != nil {
		fix.Description += " " + c.reassign(Transfer, taken).Description
	}
	return c.withEdit(fix, func(manifest api.Object) api.Object { return fieldset.RemoveAll(manifest, dropped) })
}

// offerToKeep is for immutable fields.
func (o *offering) offerToKeep(immutable, owned []fieldpath.Path) {
	if slices.ContainsFunc(immutable, o.isGrowth) {
		o.offerExpansion(owned)
	}
	isAsked := slices.ContainsFunc(immutable, func(path fieldpath.Path) bool {
		_, has := fieldset.Lookup(o.Request.Object.Object, path)
		return has
	})
	contested := slices.DeleteFunc(slices.Clone(owned), func(path fieldpath.Path) bool {
		return slices.ContainsFunc(immutable, func(kept fieldpath.Path) bool { return fieldset.Overlap(kept, path) })
	})
	keep := o.reassign(Transfer, contested)
	keep.Kind = Keep
	keep.Paths = immutable
	keep.withholds = isAsked
	keep.Description = "Give " + few(immutable) + " in the manifest the value that it has now."
	live := o.Live
	o.offer(o.withEdit(keep, func(manifest api.Object) api.Object {
		for _, path := range immutable {
			value, _ := fieldset.Lookup(live, path)
			manifest = fieldset.Put(manifest, path, value)
		}
		return manifest
	}))
	if o.isApply() && !isAsked {
		release := o.reassign(Transfer, contested)
		release.Kind = Release
		release.Paths = immutable
		release.Description = "Have " + o.Request.Manager + " release " + few(immutable) + ", so that it stays."
		release.Steps = append(release.Steps, o.reassignment(o.Request.Manager, "", immutable))
		o.offer(release)
	}
}

func (c Case) isGrowth(path fieldpath.Path) bool {
	return c.ref().Kind == "PersistentVolumeClaim" && path.String() == ".spec.resources.requests.storage" &&
		apierrors.IsForbidden(c.Err)
}

func (o *offering) offerExpansion(owned []fieldpath.Path) {
	class := api.Ref{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass"}
	class.Name = jsonvalue.TextAt(o.Live, "spec", "storageClassName")
	fix := o.reassign(Transfer, owned)
	fix.Kind = Patch
	fix.Description = fmt.Sprintf("Set allowVolumeExpansion in %v, if its provisioner can expand volumes.", class)
	fix.Steps = append(fix.Steps, patch{class, api.Object{"allowVolumeExpansion": true}})
	fix.known = []string{fmt.Sprintf("changes .allowVolumeExpansion of %v, for all its claims", class)}
	o.offer(fix)
}

func (o *offering) offerDeletions(paths []fieldpath.Path) {
	selectorOf := func(object api.Object) any { return jsonvalue.At(object, "spec", "selector") }
	if o.ref().GroupKind().String() == "StatefulSet.apps" && jsonvalue.Equal(selectorOf(o.Live), selectorOf(o.Wanted)) {
		o.offer(Fix{
			Kind:        Orphan,
			Description: "Delete the StatefulSet and leave its Pods, so that the apply creates it anew around them.",
			Paths:       paths,
			Steps:       []Step{deletion{target: o.ref(), orphans: true}},
		})
	}
	o.offer(o.replacement(paths))
}

func (c Case) replacement(paths []fieldpath.Path) Fix {
	return Fix{
		Kind:        Replace,
		Description: "Delete the object, so that the apply creates it anew.",
		Paths:       paths,
		Steps:       []Step{deletion{target: c.ref()}},
	}
}

// reassign takes some paths from all others. Commands name managers, so the request's own updates are transferred.
func (c Case) reassign(kind Kind, paths []fieldpath.Path) Fix {
	fix := Fix{Kind: kind, Paths: paths, Description: "Have the other owners release " + few(paths) + "."}
	if kind == Transfer {
		fix.Description = "Transfer " + few(paths) + " to " + c.Request.Manager + "."
	}
	others := c.others()
	byOwner := map[string][]fieldpath.Path{}
	for _, path := range paths {
		for _, owner := range ownersAt(others, path) {
			byOwner[owner.Manager] = append(byOwner[owner.Manager], path)
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(byOwner)) {
		to := ""
		if kind == Transfer || owner == c.Request.Manager {
			to = c.Request.Manager
		}
		fix.Steps = append(fix.Steps,
			c.reassignment(owner, to, slices.CompactFunc(byOwner[owner], fieldpath.Path.Equals)))
	}
	return fix
}

func (c Case) reassignment(from, to string, paths []fieldpath.Path) Reassignment {
	of := owners.Reassignment{From: from, To: to, Path: paths[0].String()}
	for _, path := range paths[1:] {
		of.MorePaths = append(of.MorePaths, path.String())
	}
	return Reassignment{Target: c.ref(), Of: of}
}
