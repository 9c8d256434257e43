package deploy

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/typed"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

// ApplyOnStock carries out an apply, markers included, on a server that knows none. Both backends use it, so a plan
// fails wherever an apply would. how has the syntax, the defaults and the object's resource.
func ApplyOnStock(
	ctx context.Context, server protocol.Server, request sim.Request, how protocol.Request,
) (Result, error) {
	how.Name = request.Object.GetName()
	how.Subresource = request.Subresource
	how.Config = request.Object.Object
	how.UID = string(ptr.Deref(request.Preconditions.UID, ""))
	how.Manager = request.Manager
	how.FieldValidation = metav1.FieldValidationStrict
	how.Force = request.Force
	how.DryRun = request.DryRun
	applied, err := protocol.Apply(ctx, server, how)

	result := Result{Progress: applied.Progress, Type: (*typed.Type)(applied.Type)}
	result.Object = api.Wrap(applied.Object)
	result.Previous = api.Wrap(applied.Previous)
	result.Warnings = applied.Warnings
	result.Notes = api.Explanations(applied.Notes...)
	switch {
	case apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict):
		result.Outcome = sim.Conflict
		schema := cmp.Or(result.Type, builtinType(request.Object))
		if conflict, ok := merge.ParseConflict(err, schema, result.Previous); ok {
			err = conflict
		}
	case err != nil:
		result.Outcome = sim.Rejected
	case applied.Previous == nil:
		result.Outcome = sim.Created
	case api.Unchanged(applied.Object, applied.Previous):
		result.Outcome = sim.Unchanged
		result.Progress = api.NotWritten
	default:
		result.Outcome = sim.Configured
	}
	return result, err
}

// builtinType returns nil for a custom resource.
func builtinType(object *unstructured.Unstructured) *typed.Type {
	t, _ := builtin.Schemas().Type(object.GroupVersionKind())
	return t
}
