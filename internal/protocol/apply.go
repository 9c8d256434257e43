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
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/alias"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/typed"
)

// A Server is one object's place on a stock API server.
type Server interface {
	// Get returns nil for an object that does not exist.
	Get(ctx context.Context) (api.Object, error)
	Patch(ctx context.Context, patch api.Patch) (api.Answer, error)
	// Type returns the server's own schema of the object.
	Type(ctx context.Context) (*mergeschema.Type, error)
	// KnownType returns what Type last did, without a request, or nil.
	KnownType() *mergeschema.Type
}

// Request is one server-side apply.
type Request struct {
	// Resource and Name are for errors.
	Resource    schema.GroupResource
	Name        string
	Subresource string
	Config      api.Object
	// UID, if set, is that of an object which the caller has seen. It is not created again if it has gone.
	UID string

	Manager         string
	FieldValidation string
	Force           bool
	DryRun          bool
	Syntax          escape.Syntax

	// Default gives an object of a built-in kind the defaults that only a server's code knows. With it, a target that
	// gets any other value fails the apply. Without it, that is only a warning.
	Default func(*unstructured.Unstructured) (*unstructured.Unstructured, error)
}

// Result is valid whether or not the apply failed.
type Result struct {
	// Object is what the server stored, and Previous is what the apply found. Either may be nil.
	Object   api.Object
	Previous api.Object
	Created  bool
	Progress api.Progress
	Warnings []string
	Notes    []string
	// Type is set if the apply needed the schema.
	Type *mergeschema.Type
}

// An apply is one call of Apply.
type apply struct {
	Request
	server Server
	result Result
	// ignoredMetadata is what the subresource does not write.
	ignoredMetadata []fieldpath.Path
	// typeMayBeStale is set while the schema is one that the server has not confirmed.
	typeMayBeStale bool

	attempts int
	// uid is that of the object, once it has been seen to exist.
	uid string
	// overruled are the conflicts that the first attempt was forced through.
	overruled []merge.Conflict
	// handedOver is set while the server may hold a hand-over that no write of the values has followed.
	handedOver bool
	// written is the object after the last write of the values. Once it is set, there is no way back.
	written api.Object
}

// Apply carries out a request. An object without markers takes one read and one ordinary apply, unless an earlier
// apply by the same manager was cut short.
func Apply(ctx context.Context, server Server, request Request) (Result, error) {
	a := &apply{Request: request, server: server, result: Result{Progress: api.NotWritten}}
	stored, err := a.run(ctx)
	a.result.Object = stored
	return a.result, err
}

func (a *apply) run(ctx context.Context) (stored api.Object, err error) {
	if err := a.Syntax.Validate(); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	a.Config, err = alias.Resolve(a.Config, a.Syntax)
	if err != nil {
		return nil, err
	}
	live, err := a.server.Get(ctx)
	if err != nil {
		return nil, err
	}
	a.result.Previous = live
	if a.UID != "" && a.UID != api.Metadata(live, "uid") {
		return nil, a.deletedError()
	}
	if !a.editor().NeedsSchema(a.Config) && !a.WasInterrupted(live) {
		return a.applyPlainly(ctx, live)
	}
	a.result.Type = a.server.KnownType()
	a.typeMayBeStale = true
	if a.result.Type == nil {
		if _, err := a.readType(ctx); err != nil {
			return nil, err
		}
	}
	a.handedOver = !a.DryRun && a.hasHandOver(live)
	stored, err = a.untilSettled(ctx, live)
	if err != nil && a.handedOver {
		err = a.rollBack(ctx, err)
	}
	if a.written != nil && errors.As(err, new(*merge.ConflictError)) {
		a.settlePending(ctx)
	}
	return stored, err
}

func (a *apply) readType(ctx context.Context) (hasChanged bool, err error) {
	known := a.result.Type
	a.result.Type, err = a.server.Type(ctx)
	if err != nil {
		return false, fmt.Errorf("reading the cluster's schema: %w", err)
	}
	a.typeMayBeStale = false
	return known == nil || known.Catalog() != a.result.Type.Catalog(), nil
}

func (a *apply) editor() marker.Editor {
	return marker.Editor{Syntax: a.Syntax, Type: (*typed.Type)(a.result.Type)}
}

// values returns the configuration without its markers.
func (a *apply) values() api.Object {
	values, _ := a.editor().Strip(a.Config) // The merge reports a malformed marker.
	return values
}

// HasMarkers reports whether a configuration has a marker, well formed or not.
func HasMarkers(config api.Object, syntax escape.Syntax) bool {
	targets, malformed := marker.Editor{Syntax: syntax}.List(config)
	return targets != nil || malformed != nil
}

// applyPlainly names the object's uid, so that an object which has gone since it was read is not created again.
func (a *apply) applyPlainly(ctx context.Context, live api.Object) (api.Object, error) {
	body := a.values()
	guarded := live != nil && api.Metadata(body, "uid") == "" && !a.copiesBody(live)
	if guarded {
		body = jsonvalue.With(body, api.Metadata(live, "uid"), "metadata", "uid")
	}
	stored, err := a.sendApply(ctx, live, body, a.Force)
	if guarded && api.IsOptimisticLockFailure(err) && api.Metadata(body, "resourceVersion") == "" {
		return nil, a.deletedError()
	}
	if err == nil {
		a.finish()
	}
	return stored, err
}

// finish notes that the last write has been made.
func (a *apply) finish() {
	if a.result.Progress != api.NotWritten {
		a.result.Progress = api.Written
	}
}

// attempt makes the writes that take live to what the configuration wants.
func (a *apply) attempt(ctx context.Context, live api.Object) (stored api.Object, err error) {
	start := a.adoptPending(ctx, a.Undone(live))
	if a.written == nil {
		a.result.Previous = start
	}
	w, err := a.planWithCurrentType(ctx, live, start)
	if err != nil {
		return nil, err
	}
	if err := a.refuseLostClaims(ctx, live, w); err != nil {
		return nil, err
	}
	switch {
	case w.onlyClaims:
		stored, err = a.patchOwnership(ctx, live, w.merged)
	case a.DryRun:
		stored, err = a.dryRun(ctx, live, w)
	default:
		stored, err = a.write(ctx, live, w)
	}
	if err != nil {
		return nil, err
	}
	a.handedOver = false
	a.finish()
	return stored, a.checkTargets(w, stored)
}

// planWithCurrentType trusts a schema that it has read before only if the apply then changes nothing.
func (a *apply) planWithCurrentType(ctx context.Context, live, start api.Object) (*writes, error) {
	w, err := a.planWrites(ctx, live, start)
	changesNothing := err == nil && w.onlyClaims && fieldset.SameOwnership(live, w.merged)
	if changesNothing || !a.typeMayBeStale {
		return w, err
	}
	hasChanged, readErr := a.readType(ctx)
	if hasChanged {
		return a.planWrites(ctx, live, start)
	}
	return w, cmp.Or(readErr, err)
}

// write lets a request that is under way when the context ends have its answer, so that it knows what to undo.
// Once the values are written, it also goes on to the claim.
func (a *apply) write(ctx context.Context, live api.Object, w *writes) (stored api.Object, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	lingering, cancel := linger(ctx)
	defer cancel()
	if w.handOver != nil {
		a.handedOver = true
		live, err = a.patchOwnership(lingering, live, w.handOver)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	if w.unprunable {
		live, err = a.patchValues(lingering, live, w.merged)
		if err != nil {
			return nil, err
		}
		a.noteValuesWritten(w, live)
	}
	force := a.Force || w.unprunable // After the patch, only the patch's own entry can be in the way.
	stored, err = a.sendApply(lingering, live, buildingOn(live, w.body), force)
	if err != nil {
		return nil, err
	}
	a.noteValuesWritten(w, stored)
	return a.claim(lingering, w, stored)
}

func (a *apply) noteValuesWritten(w *writes, stored api.Object) {
	a.handedOver = false
	a.uid = api.Metadata(stored, "uid")
	a.written = a.withClaims(w, stored)
}

// gracePeriod is how long the writes of an apply may go on after its context has ended.
const gracePeriod = 5 * time.Second

func linger(ctx context.Context) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(gracePeriod, cancel) })
	return lingering, func() {
		stop()
		cancel()
	}
}

// dryRun has the server judge the apply itself. If that needs a hand-over, the server has judged a patch to the
// same result.
func (a *apply) dryRun(ctx context.Context, live api.Object, w *writes) (api.Object, error) {
	if w.handOver == nil {
		stored, err := a.sendApply(ctx, live, buildingOn(live, w.body), a.Force)
		if err != nil {
			return nil, err
		}
		return a.withClaims(w, stored), nil
	}
	if version := a.ownEntry(live).APIVersion; version != a.apiVersion() {
		a.warn(fmt.Sprintf("%s last applied in %s: the dry run may not show all that is pruned", a.Manager, version))
	}
	return fieldset.WithManagedFields(w.predicted, fieldset.ManagedFields(w.merged)), nil
}

func (a *apply) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(a.result.Warnings, warning) {
			a.result.Warnings = append(a.result.Warnings, warning)
		}
	}
}
