package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/plan"
)

// Reassign moves the ownership of an object's fields to another manager's apply, or to nobody. The object
// only names its target. The write changes no value, is conditional on what was read, and is checked against
// what the server stored. With dryRun the server judges it and stores nothing.
func (c *Client) Reassign(ctx context.Context, named *unstructured.Unstructured, r plan.Reassignment, dryRun bool) (result plan.Reassigned, err error) {
	if err := c.usable(ctx); err != nil {
		return result, err
	}
	at, err := c.locate(ctx, named)
	if err != nil {
		return result, err
	}
	r.InVersion = func(apiVersion string) (*unstructured.Unstructured, error) {
		other := at
		other.Resource.Version = schema.FromAPIVersionAndKind(apiVersion, "").Version
		found, err := other.Get(ctx)
		return wrap(found), err
	}
	err = retry.OnError(contended, kubeapi.IsOptimisticLockFailure, func() error {
		live, err := kubeapi.Send(ctx, at.Request(http.MethodGet, ""))
		if err != nil {
			return err
		}
		if result, err = plan.Reassign(wrap(live.Object), r); err != nil || result.Moved == nil {
			return err
		}
		// Admission sees this write as any other, and may change values. A dry run finds that out.
		if _, err := writeOwnership(ctx, at, live.Object, result.Object.Object, true); err != nil || dryRun {
			return err
		}
		stored, err := writeOwnership(ctx, at, live.Object, result.Object.Object, false)
		result.Object = wrap(stored)
		return err
	})
	return result, err
}

func writeOwnership(ctx context.Context, at kubeapi.Address, live, wanted object, dryRun bool) (object, error) {
	patch, _ := json.Marshal(kubeapi.OwnershipPatch(live, wanted)) // It came as JSON.
	request, outcome := at.Request(http.MethodPatch, "").SetHeader("Content-Type", string(types.MergePatchType)).Param("fieldManager", "ssa-sim-owners").Body(patch), "it was written, but"
	if dryRun {
		request, outcome = request.Param("dryRun", metav1.DryRunAll), "nothing was written, because in a dry run"
	}
	answer, err := kubeapi.Send(ctx, request)
	switch withoutGeneration := func(o object) object { return jsonvalue.With(o, nil, "metadata", "generation") }; {
	case err != nil:
		return nil, err
	case !sameContent(withoutGeneration(live), withoutGeneration(answer.Object)):
		return answer.Object, fmt.Errorf("%s the server or its admission changed a value", outcome)
	case !fieldset.SameOwnership(wanted, answer.Object):
		return answer.Object, fmt.Errorf("%s the server did not keep the managedFields that it was sent", outcome)
	}
	return answer.Object, nil
}
