package remedy

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
)

// try carries out a fix on a fork, and then the user's request twice. It returns the fix with its effects.
func (c Case) try(ctx context.Context, fix Fix) (_ Fix, works bool) {
	fork := c.Backend.Fork()
	request := c.Request
	request.DryRun = false
	if fix.Kind == Marker {
		fork = fork.UnderExec()
	}
	fix, err := c.prepare(ctx, fork, fix, request)
	if err != nil {
		return fix, false
	}
	final, err := sendTwice(ctx, fork, request, fix.edits[c.ref().Key()])
	staysBehind := c.Err == nil && fieldset.Present(fieldset.OfPaths(c.LeftBehind), final) != nil
	if err != nil || staysBehind && !c.isDefaulted(final) {
		return fix, false
	}
	if fix.Manifest != nil && !c.canCreate(ctx, fork, fix.Manifest) && c.canCreate(ctx, fork, request.Object.Object) {
		fix.known = append(fix.known, "leaves a manifest that cannot create the object where it does not exist yet")
		fix.withholds = true
	}
	fix.Effects = c.effects(fix, final)
	return fix, true
}

// isDefaulted reports an object whose left-behind fields have all gone back to their defaults.
func (c Case) isDefaulted(final api.Object) bool {
	entries := fieldset.StoredEntries(final)
	others := slices.DeleteFunc(entries, func(e fieldset.Entry) bool { return e.Manager == c.Request.Manager })
	defaults := c.defaultsAt(c.LeftBehind)
	return !slices.ContainsFunc(c.LeftBehind, func(path fieldpath.Path) bool {
		value, _ := fieldset.Lookup(final, path)
		byDefault, _ := fieldset.Lookup(defaults, path)
		return value != nil && !jsonvalue.Equal(value, byDefault) || fieldset.ManagersAt(others, path) != nil
	})
}

// prepare does what comes before the user's request.
func (c Case) prepare(ctx context.Context, fork deploy.Simulated, fix Fix, request sim.Request) (_ Fix, err error) {
	switch fix.Kind {
	case Force:
		request.Force = true
		_, err = fork.Write(ctx, request)
	case Replace, Orphan:
		var affected []*unstructured.Unstructured
		affected, err = c.remove(ctx, fork, fix.Steps[0].(deletion))
		fix.known, fix.losesData = c.deletionEffects(fix.Kind, affected)
	default:
		err = doAll(ctx, fork, fix.Steps)
	}
	return fix, err
}

// remove stands in for the controllers that let a deleted object go. It returns the other objects that go too.
func (c Case) remove(ctx context.Context, fork deploy.Simulated, d deletion) ([]*unstructured.Unstructured, error) {
	if _, err := fork.Simulator.Load(api.Wrap(jsonvalue.With(c.Live, nil, "metadata", "finalizers"))); err != nil {
		return nil, err
	}
	result, err := write(ctx, fork, d.request())
	if err == nil && result.Object != nil {
		err = errors.New("the object stays")
	}
	return slices.DeleteFunc(result.Affected, func(object *unstructured.Unstructured) bool {
		now, _ := fork.Get(ctx, api.RefTo(object.Object)) // It has just been read.
		return now != nil && api.Metadata(now, "deletionTimestamp") == ""
	}), err
}

// canCreate reports whether a manifest is accepted once the object has gone.
func (c Case) canCreate(ctx context.Context, backend deploy.Simulated, manifest api.Object) bool {
	fork := backend.Fork()
	if _, err := c.remove(ctx, fork, deletion{target: c.ref()}); err != nil {
		return false
	}
	request := c.Request
	request.Object = api.Wrap(manifest)
	request.Body = nil
	request.Decoded = nil
	if !c.isApply() {
		request = deploy.AsCreation(request)
	}
	_, err := fork.Write(ctx, request)
	return err == nil
}

// sendTwice sends a client-side request once, since a tool's second run has nothing to send.
func sendTwice(ctx context.Context, fork deploy.Simulated, request sim.Request, edit deploy.Edit) (api.Object, error) {
	live, err := fork.Get(ctx, api.RefTo(request.Object.Object))
	switch {
	case err != nil:
		return nil, err
	case request.Verb == sim.Apply:
		if _, err := fork.Write(ctx, fork.Edited(ctx, request, edit)); err != nil {
			return nil, err
		}
	case live == nil:
		request = deploy.AsCreation(request)
	case request.Verb == sim.Update:
		version := api.Metadata(live, "resourceVersion")
		request.Object = api.Wrap(jsonvalue.With(request.Object.Object, version, "metadata", "resourceVersion"))
	}
	result, err := fork.Write(ctx, fork.Edited(ctx, request, edit))
	return api.Unwrap(result.Object), err
}

// TryReassignments carries out reassignments on a fork, and then twice the apply of a manager, whose manifest is
// taken to be what it owns now. It returns what that changes.
func TryReassignments(
	ctx context.Context, simulator *sim.Simulator, live api.Object, applier string, steps []owners.Reassignment,
) (effects []string, err error) {
	ref := api.RefTo(live)
	t, err := simulator.Type(ref.GVK())
	if err != nil {
		return nil, err
	}
	fork := deploy.Simulated{Simulator: simulator.Fork()}
	if _, err := fork.Simulator.Load(api.Wrap(live)); err != nil {
		return nil, err
	}
	c := Case{Type: (*mergeschema.Type)(t), Request: sim.Request{Verb: sim.Apply, Manager: applier}}
	if c.Live, err = fork.Get(ctx, ref); err != nil {
		return nil, err
	}
	c.Wanted = c.Live
	for _, step := range steps {
		if err := (Reassignment{Target: ref, Of: step}).do(ctx, fork); err != nil {
			return nil, err
		}
	}
	if applier == "" {
		return nil, nil
	}
	owned := fieldset.OwnedBy(live, fieldset.Entry{Manager: applier, Operation: metav1.ManagedFieldsOperationApply})
	manifest := jsonvalue.MapAt(fieldset.Extract(c.Type.Root(), live, owned))
	manifest["apiVersion"], manifest["kind"] = ref.APIVersion, ref.Kind
	c.Request.Object = api.Wrap(manifest)
	c.Request.Object.SetName(ref.Name)
	c.Request.Object.SetNamespace(ref.Namespace)
	final, err := sendTwice(ctx, fork, c.Request, nil)
	if err != nil {
		return nil, err
	}
	return slices.Concat(c.valueEffects(final), c.podEffects(final)), nil
}
