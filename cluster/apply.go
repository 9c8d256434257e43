package cluster

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/deploy"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/typed"
)

// Options describe an apply.
type Options struct {
	// Manager is the field manager, which is required.
	Manager string
	// Force takes conflicting fields from their owners.
	Force bool
	// DryRun has the server judge the result and store nothing.
	DryRun bool
	// Subresource is "" or "status".
	Subresource string
	// Syntax says which markers are read, and how keys are escaped.
	Syntax escape.Syntax
	// MigrateClientSide does as kubectl does: after the apply it adopts the fields of client-side
	// apply, and applies again, which deletes those that the object lacks. A dry run does not show it.
	MigrateClientSide bool
}

func (o Options) validate() error {
	if o.Manager == "" || o.Subresource != "" && o.Subresource != "status" {
		return apierrors.NewBadRequest("an apply needs a field manager, and its only subresource is status")
	}
	return nil
}

// newRun returns a run that has no manifests yet.
func (o Options) newRun() *deploy.Run {
	run := &deploy.Run{
		Tool:    deploy.Plain(),
		Options: deploy.Options{Manager: o.Manager, Force: o.Force, DryRun: o.DryRun, Subresource: o.Subresource},
	}
	if o.MigrateClientSide {
		run.Tool = deploy.Kubectl()
	}
	return run
}

// Progress says how much of an apply reached the cluster.
type Progress string

// The states that an apply can end in.
const (
	NotWritten = Progress(api.NotWritten)
	Written    = Progress(api.Written)
	// PartlyWritten means that an apply stopped between its writes. Applying again finishes it.
	PartlyWritten = Progress(api.PartlyWritten)
	// PerhapsWritten means that a write got no answer. Applying again is safe.
	PerhapsWritten = Progress(api.PerhapsWritten)
)

// Result is the answer to an apply, whether or not it failed.
type Result struct {
	sim.Result
	Progress Progress
	// Type is the cluster's schema, if the apply needed it.
	Type *typed.Type
}

func publicResult(result deploy.Result) Result {
	return Result{Result: result.Result, Progress: Progress(result.Progress), Type: result.Type}
}

// ErrClaimLost is wrapped by the error for an apply that was written, but after
// which the server, or its admission, did not keep a target unset or claimed.
var ErrClaimLost = protocol.ErrClaimLost

// Apply applies one object. Without markers that is one read and one ordinary server-side
// apply. With them, the object, conflicts and claims are those of package sim.
// Repeating an apply with markers writes nothing.
//
// A conflict is a *merge.ConflictError. The result is valid in any case.
func (c *Client) Apply(ctx context.Context, config *unstructured.Unstructured, options Options) (Result, error) {
	refused := Result{Result: sim.Result{Outcome: sim.Rejected}, Progress: NotWritten}
	if err := cmp.Or(c.usable(ctx), options.validate()); err != nil {
		return refused, err
	}
	at, err := c.locate(ctx, api.Unwrap(config))
	if err != nil {
		return refused, err
	}
	m := deploy.ManifestOf(config.Object)
	m.Ref.Namespace = at.Namespace
	report := options.newRun().Step(ctx, backend{c, options.Syntax}, m)
	return publicResult(report.Result), report.Err
}
