package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/rules"
	"github.com/ssa-sim/ssa-sim/marker"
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
}

// Progress says how much of an apply reached the cluster.
type Progress string

// The states that an apply can end in.
const (
	NotWritten Progress = "not written"
	Written    Progress = "written"
	// PartlyWritten means that the values are stored and the ownership is not. Applying again finishes it.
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
var ErrClaimLost = errors.New("the claim did not hold")

// An application is one call of Apply.
type application struct {
	Options
	address
	config rules.Object
	result Result
}

// Apply applies one object. Without markers that is one ordinary server-side
// apply. With them, the object, conflicts and claims are those of package sim.
// Repeating an apply with markers writes nothing.
//
// A conflict is a *merge.ConflictError. The result is valid in any case.
func (c *Client) Apply(ctx context.Context, config *unstructured.Unstructured, options Options) (Result, error) {
	a := &application{Options: options, result: Result{Progress: NotWritten}}
	stored, err := a.run(ctx, c, config)
	previous := a.result.Previous
	switch {
	case apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict):
		a.result.Outcome = sim.Conflict
	case err != nil:
		a.result.Outcome = sim.Rejected
	case previous == nil:
		a.result.Outcome = sim.Created
	case sameContent(stored, previous.Object) && fieldset.SameOwnership(stored, previous.Object):
		a.result.Outcome, a.result.Progress = sim.Unchanged, NotWritten
	default:
		a.result.Outcome = sim.Configured
	}
	a.result.Object = wrap(stored)
	return a.result, err
}

func sameContent(a, b rules.Object) bool {
	content := func(object rules.Object) rules.Object {
		return jsonvalue.With(rules.WithManagedFields(object, nil), nil, "metadata", "resourceVersion")
	}
	return jsonvalue.Equal(content(a), content(b))
}

func (a *application) run(ctx context.Context, c *Client, config *unstructured.Unstructured) (rules.Object, error) {
	if a.Manager == "" || a.Subresource != "" && a.Subresource != rules.Status {
		return nil, apierrors.NewBadRequest("an apply needs a field manager, and its only subresource is status")
	}
	encoded, err := json.Marshal(config.Object)
	if err == nil {
		err = errors.Join(kjson.Unmarshal(encoded, &a.config), a.Syntax.Validate())
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if a.address, err = c.locate(ctx, config); err != nil {
		return nil, err
	}
	if a.namespace != "" {
		a.config = jsonvalue.With(a.config, a.namespace, "metadata", "namespace")
	}
	live, err := a.get(ctx)
	if err != nil {
		return nil, err
	}
	a.result.Previous = wrap(live)
	if targets, err := (marker.Editor{Syntax: a.Syntax}).List(a.config); err != nil || targets != nil || a.interrupted(live) {
		return a.applyWithMarkers(ctx, live)
	}
	return a.applyOnServer(ctx, live)
}

func (a *application) applyOnServer(ctx context.Context, live rules.Object) (rules.Object, error) {
	values, err := marker.Strip(a.Syntax, a.config)
	if err != nil {
		return nil, err
	}
	request := a.request(http.MethodPatch, a.Subresource).Param("force", fmt.Sprint(a.Force))
	stored, err := a.write(ctx, request, string(types.ApplyYAMLPatchType), a.Manager, values, Written)
	return stored, asConflictError(err, live, values)
}

// write sends a body and, unless it is a dry run, notes how far that gets the apply.
func (a *application) write(ctx context.Context, request *rest.Request, contentType string, manager string, body rules.Object, reached Progress) (rules.Object, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	dryRun := a.DryRun || reached == NotWritten
	if dryRun {
		request = request.Param("dryRun", metav1.DryRunAll)
	}
	request = request.Param("fieldManager", manager).Param("fieldValidation", metav1.FieldValidationStrict)
	stored, warnings, err := send(ctx, request.SetHeader("Content-Type", contentType).Body(encoded))
	for _, warning := range warnings {
		a.warn(warning)
	}
	switch {
	case dryRun:
	case err == nil:
		a.result.Progress = reached
	case a.result.Progress == NotWritten && unanswered(err):
		a.result.Progress = PerhapsWritten
	}
	return stored, err
}

func (a *application) warn(warning string) {
	if !slices.Contains(a.result.Warnings, warning) {
		a.result.Warnings = append(a.result.Warnings, warning)
	}
}

// unanswered reports an error that leaves open what became of a request.
func unanswered(err error) bool {
	var status apierrors.APIStatus
	return !errors.As(err, &status) || status.Status().Code > http.StatusInternalServerError || apierrors.IsServerTimeout(err)
}
