package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/adoption"
	"github.com/ssa-sim/ssa-sim/internal/applytrace"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/internal/namespace"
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

// Progress says how much of an apply reached the cluster.
type Progress string

// The states that an apply can end in.
const (
	NotWritten Progress = "not written"
	Written    Progress = "written"
	// PartlyWritten means that an apply with markers stopped between its writes. Applying again finishes it.
	PartlyWritten Progress = "partly written"
	// PerhapsWritten means that a write got no answer. Applying again is safe.
	PerhapsWritten Progress = "perhaps written"
)

// Result is the answer to an apply, whether or not it failed.
type Result struct {
	sim.Result
	Progress Progress
	// Type is the cluster's schema, if the apply needed it.
	Type *typed.Type
}

// ErrClaimLost is wrapped by the error for an apply that was written, but after
// which the server, or its admission, did not keep a target unset or claimed.
var ErrClaimLost = applytrace.ErrClaimLost

var progress = map[applytrace.Progress]Progress{
	applytrace.NotWritten: NotWritten, applytrace.Written: Written, applytrace.PartlyWritten: PartlyWritten, applytrace.PerhapsWritten: PerhapsWritten,
}

// Apply applies one object. Without markers that is one ordinary server-side
// apply. With them, the object, conflicts and claims are those of package sim.
// Repeating an apply with markers writes nothing.
//
// A conflict is a *merge.ConflictError. The result is valid in any case.
func (c *Client) Apply(ctx context.Context, config *unstructured.Unstructured, options Options) (result Result, err error) {
	trace := &applytrace.Trace{}
	stored, err := c.send(ctx, config, options, trace)
	if err == nil && options.MigrateClientSide && !options.DryRun && options.Subresource == "" {
		stored, err = c.migrate(ctx, config, stored, options, trace)
	}
	result.Progress, result.Previous, result.Warnings = progress[trace.Progress], wrap(trace.Previous), trace.Warnings
	if trace.Schema != nil {
		t, _ := trace.Schema.Catalog.Type(config.GroupVersionKind()) // The apply reports a kind that it lacks.
		result.Type = (*typed.Type)(t)
	}
	if err == nil {
		result.Notes, err = c.explainRefills(ctx, trace, stored, options.Manager)
	}
	result.Object = wrap(stored)
	switch {
	case apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict):
		result.Outcome = sim.Conflict
	case err != nil:
		result.Outcome = sim.Rejected
	case trace.Previous == nil:
		result.Outcome = sim.Created
	case sameContent(stored, trace.Previous) && fieldset.SameOwnership(stored, trace.Previous):
		result.Outcome, result.Progress = sim.Unchanged, NotWritten
	default:
		result.Outcome = sim.Configured
	}
	return result, err
}

func (c *Client) send(ctx context.Context, config *unstructured.Unstructured, options Options, trace *applytrace.Trace) (object, error) {
	if err := c.usable(ctx); err != nil {
		return nil, err
	}
	if options.Manager == "" || options.Subresource != "" && options.Subresource != "status" {
		return nil, apierrors.NewBadRequest("an apply needs a field manager, and its only subresource is status")
	}
	at, err := c.locate(ctx, config)
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(namespace.Set(config.Object, at.Namespace))
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	at.Server = c.readingMarkers(options.Syntax)
	request := at.Request(http.MethodPatch, options.Subresource).SetHeader("Content-Type", string(types.ApplyYAMLPatchType)).Body(body).
		Param("fieldManager", options.Manager).Param("force", fmt.Sprint(options.Force)).Param("fieldValidation", metav1.FieldValidationStrict)
	if options.DryRun {
		request = request.Param("dryRun", metav1.DryRunAll)
	}
	answer, err := kubeapi.Send(applytrace.With(ctx, trace), request)
	return answer.Object, asConflictError(cmp.Or(trace.Err, err), trace.Previous, config.Object)
}

func sameContent(a, b object) bool {
	content := func(o object) object {
		return jsonvalue.With(fieldset.WithManagedFields(o, nil), nil, "metadata", "resourceVersion")
	}
	return jsonvalue.Equal(content(a), content(b))
}

// migrate returns the object as it stands after kubectl's migration from client-side apply.
func (c *Client) migrate(ctx context.Context, config *unstructured.Unstructured, stored object, options Options, trace *applytrace.Trace) (object, error) {
	if _, from := adoption.Kubectl(stored, options.Manager); from == nil {
		return stored, nil
	}
	at, err := c.locate(ctx, config)
	if err != nil {
		return nil, err
	}
	trace.Progress = applytrace.PartlyWritten
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := at.Get(ctx)
		adopted, from := adoption.Kubectl(live, options.Manager)
		if err != nil || from == nil {
			return err
		}
		patch, _ := json.Marshal(kubeapi.OwnershipPatch(live, adopted)) // It came as JSON.
		_, err = kubeapi.Send(ctx, at.Request(http.MethodPatch, "").SetHeader("Content-Type", string(types.MergePatchType)).Param("fieldManager", options.Manager).Body(patch))
		return err
	})
	if err == nil {
		again := wrap(jsonvalue.With(config.Object, nil, "metadata", "resourceVersion")) // The first apply has met it.
		stored, err = c.send(ctx, again, options, &applytrace.Trace{})
	}
	if err == nil {
		trace.Progress = applytrace.Written
		trace.Previous, _ = adoption.Kubectl(trace.Previous, options.Manager)
	}
	return stored, err
}
