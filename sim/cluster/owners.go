package cluster

import (
	"context"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
)

// Reassign moves the ownership of an object's fields to another manager's apply, or to nobody. The object
// only names its target. The write changes no value, is conditional on what was read, and is checked against
// what the server stored. With dryRun the server judges it and stores nothing.
func (c *Client) Reassign(
	ctx context.Context, named *unstructured.Unstructured, r owners.Reassignment, dryRun bool,
) (result owners.Reassigned, err error) {
	at, err := c.locate(ctx, api.Unwrap(named))
	if err != nil {
		return result, err
	}
	r.InVersion = func(apiVersion string) (*unstructured.Unstructured, error) {
		other := at
		other.Resource.Version = schema.FromAPIVersionAndKind(apiVersion, "").Version
		found, err := other.Get(ctx)
		return api.Wrap(found), err
	}
	err = deploy.RetryIfOvertaken(func() (err error) {
		result, err = reassign(ctx, at, r, dryRun)
		return err
	})
	return result, err
}

func reassign(ctx context.Context, at kubeapi.Address, r owners.Reassignment, dryRun bool) (owners.Reassigned, error) {
	live, err := kubeapi.Send(ctx, at.Request(http.MethodGet, ""))
	if err != nil {
		return owners.Reassigned{}, err
	}
	result, err := owners.Reassign(api.Wrap(live.Object), r)
	if err != nil || result.Moved == nil {
		return result, err
	}
	// Admission sees this write as any other, and may change values. A dry run finds that out.
	if _, err := writeOwnership(ctx, at, live.Object, result.Object.Object, true); err != nil || dryRun {
		return result, err
	}
	stored, err := writeOwnership(ctx, at, live.Object, result.Object.Object, false)
	result.Object = api.Wrap(stored)
	return result, err
}

func writeOwnership(ctx context.Context, at kubeapi.Address, live, wanted api.Object, dryRun bool) (api.Object, error) {
	patch := api.OwnershipPatch(live, wanted, "ssa-sim-owners")
	patch.DryRun = dryRun
	outcome := "it was written, but"
	if dryRun {
		outcome = "nothing was written, because in a dry run"
	}
	answer, err := at.Patch(ctx, patch)
	if err != nil && !dryRun && protocol.MayHaveWritten(ctx, kubeapi.Object{Address: at}, live, err) {
		err = fmt.Errorf("it was perhaps written, and it is safe to try again: %w", err)
	}
	switch {
	case err != nil && secret.Holds(live):
		return nil, secret.MaskError(err, live) // A policy may quote a value.
	case err != nil:
		return nil, err
	case !jsonvalue.Equal(api.Content(live, "generation"), api.Content(answer.Object, "generation")):
		return answer.Object, fmt.Errorf("%s the server or its admission changed a value", outcome)
	case !fieldset.SameOwnership(wanted, answer.Object):
		return answer.Object, fmt.Errorf("%s the server did not keep the managedFields that it was sent", outcome)
	}
	return answer.Object, nil
}
