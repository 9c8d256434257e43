package cluster

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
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

func (o Options) tool() deploy.Tool {
	if o.MigrateClientSide {
		return deploy.Kubectl()
	}
	return deploy.Plain()
}

// Progress says how much of an apply reached the cluster.
type Progress = api.Progress

// The states that an apply can end in.
const (
	NotWritten = api.NotWritten
	Written    = api.Written
	// PartlyWritten means that an apply stopped between its writes. Applying again finishes it.
	PartlyWritten = api.PartlyWritten
	// PerhapsWritten means that a write got no answer. Applying again is safe.
	PerhapsWritten = api.PerhapsWritten
)

// Result is the answer to an apply, whether or not it failed. It adds the Progress to a sim.Result.
type Result = deploy.Result

// ErrClaimLost is wrapped by the error for an apply that was written, but after
// which the server, or its admission, did not keep a target unset or claimed.
var ErrClaimLost = protocol.ErrClaimLost

// Apply applies one object. Without markers that is one read and one ordinary server-side
// apply. With them, the object, conflicts and claims are those of package sim.
// Repeating an apply with markers writes nothing.
//
// A conflict is a *merge.ConflictError. The result is valid in any case.
func (c *Client) Apply(ctx context.Context, config *unstructured.Unstructured, options Options) (Result, error) {
	var only Report
	batch := Batch{Options: options, Objects: []*unstructured.Unstructured{config}}
	if err := c.ApplyAll(ctx, batch, func(report Report) { only = report }); err != nil {
		refused := Result{Result: sim.Result{Outcome: sim.Rejected}, Progress: NotWritten}
		return refused, apierrors.NewBadRequest(err.Error())
	}
	return only.Result, only.Err
}
