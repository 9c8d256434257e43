package protocol

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/typed"
)

// writes are those of one attempt.
type writes struct {
	// merged is what a server that read markers would make of the apply, before its defaults.
	merged  api.Object
	targets fieldset.Set
	// predicted is the server's answer to a dry run of merged, if one was needed.
	predicted api.Object
	// onlyClaims is set if the values, and who set them, are as they should be.
	onlyClaims bool
	// handOver is the object with the managedFields of the first write, or nil.
	handOver api.Object
	// unprunable is set if pruning cannot remove the targets cleanly. A patch then writes
	// the values, and the apply only settles who owns them.
	unprunable bool
	// body is that of the ordinary apply.
	body api.Object
}

// planWrites works from start, which is live with what interrupted applies left in it put right.
func (a *apply) planWrites(ctx context.Context, live, start api.Object) (*writes, error) {
	a.findIgnoredMetadata(ctx, live)
	local, err := a.inOneVersion(start)
	if err != nil {
		return nil, err
	}
	otherVersions := a.hasOtherVersions(start)
	merged, conflicts, err := a.merge(local, otherVersions)
	if err != nil {
		return nil, err
	}
	listed, _ := a.editor().List(a.Config) // The merge has accepted the markers.
	w := &writes{merged: merged, targets: fieldset.Intersection(fieldset.OfPaths(listed), a.ours(merged))}
	w.body = jsonvalue.MapAt(anchor(a.values(), w.targets, merged))
	if live == nil {
		return w, nil
	}
	afterInterruption := !fieldset.SameOwnership(live, start)
	a.planHandOver(w, local, afterInterruption)
	if err := a.refuseNull(ctx, live, w); err != nil {
		return nil, err
	}
	sameFields := a.ownEntry(start).APIVersion == a.apiVersion() &&
		fieldset.Equal(fieldset.Difference(a.ours(local), w.targets), fieldset.Difference(a.ours(merged), w.targets))
	if err := a.askServer(ctx, w, live, sameFields, otherVersions); err != nil {
		return nil, err
	}
	w.onlyClaims = sameFields && api.SameContent(live, w.predicted)
	if otherVersions {
		conflicts = a.restoreVersions(w, start, conflicts)
	}
	if w.handOver != nil {
		w.handOver = a.withUndo(w.handOver, start)
	}
	return w, a.overrule(conflicts)
}

// findIgnoredMetadata asks the server which of the metadata in an apply of a status it passes over. That depends on the
// kind, and on the server's version.
func (a *apply) findIgnoredMetadata(ctx context.Context, live api.Object) {
	if a.Subresource != "status" {
		return
	}
	values := a.values()
	isAbsent := func(name string) bool { return jsonvalue.At(values, "metadata", name) == nil }
	given := slices.DeleteFunc([]string{"labels", "annotations", "finalizers", "ownerReferences"}, isAbsent)
	if len(given) == 0 {
		return
	}
	patch := a.applyPatch(jsonvalue.With(values, nil, "status"), true)
	patch.DryRun = true
	answer, err := a.send(ctx, live, patch)
	a.ignoredMetadata = nil
	for _, name := range given {
		if err == nil && a.ours(answer.Object).Field("metadata").Field(name) == nil {
			a.ignoredMetadata = append(a.ignoredMetadata, fieldpath.MakePathOrDie("metadata", name))
		}
	}
}

// askServer makes a dry run of the result, where that can decide something. The server may refuse the result, or
// undo its difference from live with a default or a canonical form.
func (a *apply) askServer(ctx context.Context, w *writes, live api.Object, sameFields, otherVersions bool) (err error) {
	needsAnswer := w.handOver != nil || otherVersions
	switch {
	case api.SameContent(live, w.merged):
		w.predicted = live
	case needsAnswer:
		w.predicted, err = a.tryValues(ctx, live, w.merged)
	case sameFields:
		// A refusal is left to the apply itself, whose wording callers expect.
		w.predicted, _ = a.tryValues(ctx, live, w.merged)
	}
	return err
}

// merge returns the result as if the apply were forced, and the conflicts that it has otherwise.
// If managers wrote in other versions, the server may add to the conflicts.
func (a *apply) merge(live api.Object, otherVersions bool) (api.Object, []merge.Conflict, error) {
	live = secret.AliasOwners(live, a.Config, marker.Editor{Syntax: a.Syntax}.List)
	merged, err := a.mergeAs(a.Syntax, false, live, a.Config)
	var refusal *merge.ConflictError
	if !errors.As(err, &refusal) {
		return merged, nil, err
	}
	if !a.Force && !otherVersions {
		return nil, nil, err
	}
	merged, err = a.mergeAs(a.Syntax, true, live, a.Config)
	return merged, refusal.Conflicts, err
}

// overrule refuses conflicts, unless the apply is forced. It then warns of the conflicts that
// the caller cannot see in the object that the apply first found.
func (a *apply) overrule(conflicts []merge.Conflict) error {
	if conflicts != nil && !a.Force {
		return &merge.ConflictError{Conflicts: conflicts}
	}
	if a.written == nil {
		a.overruled = conflicts
		return nil
	}
	for _, c := range conflicts {
		isKnown := slices.ContainsFunc(a.overruled, func(known merge.Conflict) bool {
			return known.Manager == c.Manager && known.Path.Equals(c.Path)
		})
		if !isKnown {
			a.warn(fmt.Sprintf("%q wrote %v while this apply ran, and force takes it", c.Manager, c.Path))
		}
	}
	return nil
}

// stockApply returns what the server's own apply of a body makes of live, or nil if the server would refuse.
func (a *apply) stockApply(live, body api.Object) api.Object {
	applied, _ := a.mergeAs(escape.Syntax{Mode: escape.Off}, a.Force, live, body)
	return applied
}

func (a *apply) mergeAs(syntax escape.Syntax, force bool, live, config api.Object) (api.Object, error) {
	t := a.result.Type
	options := merge.Options{Manager: a.Manager, Subresource: a.Subresource, Force: force, Syntax: syntax}
	if resource, _ := t.Catalog().Resource(t.GVK()); resource.Status {
		ignored := fieldpath.NewSet(fieldpath.MakePathOrDie("status"))
		if a.Subresource == "status" {
			ignored = fieldpath.NewSet(append(a.ignoredMetadata, fieldpath.MakePathOrDie("spec"))...)
		}
		options.ResetFields = map[fieldpath.APIVersion]*fieldpath.Set{fieldpath.APIVersion(t.APIVersion()): ignored}
	}
	if a.isBuiltIn() { // Its schema gives the parts of the zero Go value as defaults.
		options.Empty = api.Wrap(jsonvalue.MapAt(t.Root().WithDefaults(a.bare())))
	}
	merged, err := merge.Apply((*typed.Type)(t), api.Wrap(live), api.Wrap(config), options)
	return api.Unwrap(merged), err
}

func (a *apply) bare() api.Object {
	return api.Object{"apiVersion": a.apiVersion(), "kind": a.result.Type.GVK().Kind}
}

func (a *apply) isBuiltIn() bool { return a.result.Type.IsBuiltIn() }
