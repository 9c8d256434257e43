// Package protocol carries out an apply with markers on a server that knows none.
//
// It first merges on the client, to learn the conflicts and the targets. Then it
// makes up to three writes, each conditional on the version before it:
//
//  1. The hand-over patches managedFields, so that only the applier owns the targets.
//  2. An ordinary apply without the markers. The server sets the values, decides who
//     owns them, and prunes the targets.
//  3. The claim patches managedFields, to add the targets to the applier's entry.
//
// A write that would change nothing is left out. The hand-over records how to undo
// itself, so an apply that stops after it has taken nothing for good.
package protocol

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/applytrace"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
)

type object = map[string]any

// maxAttempts bounds how often an apply starts again because somebody else wrote.
const maxAttempts = 50

// Request is one server-side apply.
type Request struct {
	Object                   kubeapi.Address
	Subresource              string
	Config                   object
	Manager, FieldValidation string
	Force, DryRun            bool
	Syntax                   escape.Syntax
	Schemas                  *kubeapi.Schemas
	// WarnOfRefills is for a caller who cannot tell a server's default from an admitted value.
	WarnOfRefills bool
}

// An application is one call of Apply.
type application struct {
	Request
	trace *applytrace.Trace
	t     *mergeschema.Type
	// values is the configuration without its markers.
	values   object
	attempts int
	// overruled are the conflicts that the first attempt was forced through.
	overruled []merge.Conflict
	// handedOver is set while the server may hold a hand-over that no apply has followed.
	handedOver bool
	// valuesWritten is set once there is no way back.
	valuesWritten bool
}

// Apply returns the stored object, and fills in the trace whether or not it fails.
func Apply(ctx context.Context, request Request, trace *applytrace.Trace) (object, error) {
	a := &application{Request: request, trace: trace}
	if err := a.Syntax.Validate(); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	list := marker.Editor{Syntax: a.Syntax}.List
	config, err := secret.MoveMarkers(a.Config, list)
	if err != nil {
		return nil, err
	}
	targets, malformed := list(config)
	a.Config = config
	a.values, _ = marker.Strip(a.Syntax, config) // The merge reports a malformed marker.
	live, err := a.Object.Get(ctx)
	if err != nil {
		return nil, err
	}
	trace.Previous = live
	if targets == nil && malformed == nil && !a.interrupted(live) {
		return a.sendApply(ctx, a.values, a.Force, applytrace.Written)
	}
	if err := a.readSchema(ctx); err != nil {
		return nil, fmt.Errorf("reading the cluster's schema: %w", err)
	}
	a.handedOver = !a.DryRun && a.ours(live).Child(undoKey) != nil
	stored, err := a.untilSettled(ctx, live)
	if err != nil && a.handedOver {
		a.rollBack(ctx)
	}
	return stored, err
}

func (a *application) readSchema(ctx context.Context) error {
	schema, err := a.Schemas.Of(ctx, a.Object)
	if err != nil {
		return err
	}
	a.trace.Schema = schema
	a.t, err = schema.Catalog.Type(a.Object.GVK())
	return err
}

// errTargetChanged has an apply start again.
var errTargetChanged = errors.New("somebody else wrote to a target")

func (a *application) untilSettled(ctx context.Context, live object) (object, error) {
	for {
		if err := a.checkPreconditions(live); err != nil {
			return nil, err
		}
		stored, err := a.attempt(ctx, live)
		if !errors.Is(err, errTargetChanged) && (!lostRace(err, live) || a.attempts >= maxAttempts) {
			return stored, err
		}
		live, err = a.readAgain(ctx, err)
		if err != nil {
			return nil, err
		}
	}
}

// lostRace reports a write that failed because the object is no longer the one that it built on.
func lostRace(err error, base object) bool {
	return kubeapi.IsOptimisticLockFailure(err) || apierrors.IsNotFound(err) && base != nil
}

// readAgain waits a moment after a lost race, and returns the object as it is now.
func (a *application) readAgain(ctx context.Context, cause error) (object, error) {
	a.attempts++
	if a.attempts >= maxAttempts {
		return nil, fmt.Errorf("other writers came between each of %d attempts: %w", maxAttempts, cause)
	}
	select {
	case <-time.After(rand.N(time.Duration(a.attempts) * 2 * time.Millisecond)):
	case <-ctx.Done():
	}
	return a.Object.Get(ctx)
}

// checkPreconditions holds a configuration to the uid and resourceVersion that it
// names. After a lost race, somebody has written since that version.
func (a *application) checkPreconditions(live object) error {
	refuse := func(name string) error {
		cause := fmt.Errorf("the configuration is for %s %s, which the object does not have", name, metadata(a.Config, name))
		return apierrors.NewConflict(a.Object.Resource.GroupResource(), a.Object.Name, cause)
	}
	uid, version := metadata(a.Config, "uid"), metadata(a.Config, "resourceVersion")
	switch {
	case live == nil && a.Subresource != "":
		return apierrors.NewNotFound(a.Object.Resource.GroupResource(), a.Object.Name)
	case uid != "" && uid != metadata(live, "uid"):
		return refuse("uid")
	case version != "" && (a.attempts > 0 || live != nil && version != metadata(live, "resourceVersion")):
		return refuse("resourceVersion")
	}
	return nil
}

// attempt makes the writes that take live to what the configuration wants.
func (a *application) attempt(ctx context.Context, live object) (object, error) {
	start := a.adoptPending(ctx, a.undoHandOver(live))
	if !a.valuesWritten {
		a.trace.Previous = start
	}
	p, err := a.plan(ctx, live, start)
	if err != nil {
		return nil, err
	}
	a.trace.Merged = p.merged
	var stored object
	switch {
	case p.onlyClaims:
		stored, err = a.patchOwnership(ctx, live, fieldset.WithManagedFields(live, fieldset.ManagedFields(p.merged)))
	case a.DryRun:
		stored, err = a.dryRun(ctx, live, p)
	default:
		stored, err = a.write(ctx, live, p)
	}
	if err != nil {
		return nil, err
	}
	if a.trace.Progress != applytrace.NotWritten {
		a.trace.Progress = applytrace.Written
	}
	a.inspectTargets(p, stored)
	return stored, nil
}

func (a *application) write(ctx context.Context, live object, p *plan) (stored object, err error) {
	if p.handOver != nil {
		a.handedOver = true
		if live, err = a.patchOwnership(ctx, live, p.handOver); err != nil {
			return nil, err
		}
	}
	if p.unprunable {
		if live, err = a.patchValues(ctx, live, p.merged, false); err != nil {
			return nil, err
		}
		a.valuesWritten = true
	}
	// After the patch, only its own entry can be in the way.
	if stored, err = a.sendApply(ctx, buildingOn(live, p.body), a.Force || p.unprunable, applytrace.PartlyWritten); err != nil {
		return nil, err
	}
	a.handedOver, a.valuesWritten = false, true
	return a.claim(ctx, p, stored)
}

// dryRun has the server judge the apply itself or, if that needs a hand-over, a patch to the same result.
func (a *application) dryRun(ctx context.Context, live object, p *plan) (object, error) {
	if p.handOver != nil {
		if hasNull(jsonvalue.With(p.merged, nil, "metadata")) && !a.builtIn() {
			a.warn("the result has a null, which a custom resource may refuse: the dry run could not check that")
		}
		return fieldset.WithManagedFields(p.foreseen, fieldset.ManagedFields(p.merged)), nil
	}
	stored, err := a.sendApply(ctx, buildingOn(live, p.body), a.Force, applytrace.NotWritten)
	if err != nil {
		return nil, err
	}
	return a.withClaims(p, stored), nil
}

func (a *application) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(a.trace.Warnings, warning) {
			a.trace.Warnings = append(a.trace.Warnings, warning)
		}
	}
}

func metadata(o object, name string) string { return jsonvalue.TextAt(o, "metadata", name) }
