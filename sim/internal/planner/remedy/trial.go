package remedy

import (
	"cmp"
	"context"
	"encoding/json"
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

// try carries out a fix on a fork, and then the user's apply twice. It returns the fix with its effects.
func (c Case) try(ctx context.Context, fix Fix) (_ Fix, works bool) {
	fork := c.Backend.Fork()
	request := c.Request
	request.DryRun = false
	if fix.Manifest != nil {
		request.Object = api.Wrap(fix.Manifest)
	}
	if fix.Kind == Marker {
		fork = fork.UnderExec()
	}
	deleted, err := c.prepare(ctx, fork, fix, request)
	if err != nil {
		return fix, false
	}
	final, err := applyTwice(ctx, fork, request)
	if err != nil || c.Err == nil && fieldset.Present(fieldset.OfPaths(c.LeftBehind), final) != nil &&
		!c.isDefaulted(final) {
		return fix, false
	}
	fix.Effects = c.effects(fix, final, deleted)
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

// prepare does what comes before the user's apply. It returns the other objects that this deletes.
func (c Case) prepare(
	ctx context.Context, fork deploy.Simulated, fix Fix, request sim.Request,
) (deleted []*unstructured.Unstructured, err error) {
	switch fix.Kind {
	case Force:
		request.Force = true
		_, err = fork.Write(ctx, request)
	case Replace:
		return c.remove(ctx, fork)
	default:
		err = reassign(ctx, fork, api.RefTo(c.Live), fix.Reassignments)
	}
	return nil, err
}

// remove stands in for the controllers that let a deleted object go.
func (c Case) remove(ctx context.Context, fork deploy.Simulated) ([]*unstructured.Unstructured, error) {
	if _, err := fork.Simulator.Load(api.Wrap(jsonvalue.With(c.Live, nil, "metadata", "finalizers"))); err != nil {
		return nil, err
	}
	request := sim.Request{Verb: sim.Delete, Object: api.Wrap(api.RefTo(c.Live).Stub()), GracePeriodSeconds: new(int64)}
	result, err := fork.Simulator.Do(ctx, request)
	if err == nil && result.Object != nil {
		err = errors.New("the object stays")
	}
	return result.Affected, err
}

// reassign writes as ssa-sim owners does, which refuses a write that changes a value or moves nothing.
func reassign(ctx context.Context, fork deploy.Simulated, ref api.Ref, steps []owners.Reassignment) error {
	for _, step := range steps {
		live, err := fork.Get(ctx, ref)
		if err != nil {
			return err
		}
		step.InVersion = func(apiVersion string) (*unstructured.Unstructured, error) {
			other := ref
			other.APIVersion = apiVersion
			found, err := fork.Get(ctx, other)
			return api.Wrap(found), err
		}
		moved, err := owners.Reassign(api.Wrap(live), step)
		if err != nil || moved.Moved == nil {
			return cmp.Or(err, errors.New("the manager owns nothing there"))
		}
		body, _ := json.Marshal(api.OwnershipPatch(live, moved.Object.Object, "").Body) // It was decoded from JSON.
		request := sim.Request{Verb: sim.Patch, Object: api.Wrap(ref.Stub()), Body: body, Manager: "ssa-sim-owners"}
		result, err := fork.Simulator.Do(ctx, request)
		if err != nil || !jsonvalue.Equal(api.Declared(live), api.Declared(result.Object.Object)) {
			return cmp.Or(err, errors.New("admission changes a value"))
		}
	}
	return nil
}

// applyTwice creates the object if the tool writes client-side. Its second run then has nothing to send.
func applyTwice(ctx context.Context, fork deploy.Simulated, request sim.Request) (api.Object, error) {
	if request.Verb != sim.Apply {
		request.Verb = sim.Create
		request.Body = nil
		request.Object = api.Wrap(jsonvalue.With(api.Declared(request.Object.Object), nil, "metadata", "uid"))
	} else if _, err := fork.Write(ctx, request); err != nil {
		return nil, err
	}
	result, err := fork.Write(ctx, request)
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
	if err := reassign(ctx, fork, ref, steps); err != nil || applier == "" {
		return nil, err
	}
	owned := fieldset.OwnedBy(live, fieldset.Entry{Manager: applier, Operation: metav1.ManagedFieldsOperationApply})
	manifest := jsonvalue.MapAt(fieldset.Extract(c.Type.Root(), live, owned))
	manifest["apiVersion"], manifest["kind"] = ref.APIVersion, ref.Kind
	c.Request.Object = api.Wrap(manifest)
	c.Request.Object.SetName(ref.Name)
	c.Request.Object.SetNamespace(ref.Namespace)
	final, err := applyTwice(ctx, fork, c.Request)
	if err != nil {
		return nil, err
	}
	return slices.Concat(c.valueEffects(final), c.restarts(final)), nil
}
