package protocol

import (
	"context"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// unusedVersion is one that no object has. An apply that names it creates the
// object, and fails if somebody else has just done so.
const unusedVersion = "1"

// buildingOn makes an apply configuration conditional on live, which may be nil.
func buildingOn(live, body api.Object) api.Object {
	if live == nil {
		return jsonvalue.With(body, unusedVersion, "metadata", "resourceVersion")
	}
	// Without the uid, an apply that follows a delete would create the object.
	body = jsonvalue.With(body, api.Metadata(live, "uid"), "metadata", "uid")
	return jsonvalue.With(body, api.Metadata(live, "resourceVersion"), "metadata", "resourceVersion")
}

// send makes a request that builds on live, and notes how far it gets the apply.
func (a *apply) send(ctx context.Context, live api.Object, patch api.Patch) (api.Answer, error) {
	patch.DryRun = patch.DryRun || a.DryRun
	answer, err := a.server.Patch(ctx, patch)
	switch {
	case patch.DryRun:
	case err == nil && a.result.Progress != api.PerhapsWritten:
		a.result.Progress = api.PartlyWritten
	case err != nil && a.written == nil && MayHaveWritten(ctx, a.server, live, err):
		a.result.Progress = api.PerhapsWritten
	}
	return answer, err
}

// MayHaveWritten reports whether a write that failed may still have changed the object. A 500 is mostly a refusal,
// but it may also be a timeout of etcd. So the object is read again, and compared with live.
func MayHaveWritten(ctx context.Context, server Server, live api.Object, err error) bool {
	if api.StatusOf(err).Code != http.StatusInternalServerError || api.Unanswered(err) {
		return api.Unanswered(err)
	}
	current, err := server.Get(ctx)
	return err != nil || api.Metadata(current, "resourceVersion") != api.Metadata(live, "resourceVersion")
}

func (a *apply) applyPatch(body api.Object, force bool) api.Patch {
	return api.Patch{
		Type:            types.ApplyYAMLPatchType,
		Body:            body,
		Subresource:     a.Subresource,
		Manager:         a.Manager,
		FieldValidation: a.FieldValidation,
		Force:           force,
	}
}

// sendApply sends an ordinary server-side apply.
func (a *apply) sendApply(ctx context.Context, live, body api.Object, force bool) (api.Object, error) {
	answer, err := a.send(ctx, live, a.applyPatch(body, force))
	a.warn(answer.Warnings...)
	a.result.Created = a.result.Created || answer.Created
	return answer.Object, err
}

// valuesPatch changes the values of live to those of wanted, and leaves their ownership to the server.
func (a *apply) valuesPatch(live, wanted api.Object) api.Patch {
	body := jsonvalue.MergePatch(api.Content(live), api.Content(wanted))
	body = jsonvalue.With(body, api.Metadata(live, "resourceVersion"), "metadata", "resourceVersion")
	return api.Patch{Type: types.MergePatchType, Body: body, Subresource: a.Subresource, Manager: a.pendingManager()}
}

// tryValues returns what the server would store for some values.
func (a *apply) tryValues(ctx context.Context, live, wanted api.Object) (api.Object, error) {
	patch := a.valuesPatch(live, wanted)
	patch.DryRun = true
	answer, err := a.send(ctx, live, patch)
	a.warn(answer.Warnings...)
	return answer.Object, err
}

// patchValues writes some values. The same write makes a hand-over final.
func (a *apply) patchValues(ctx context.Context, live, wanted api.Object) (api.Object, error) {
	patch := a.valuesPatch(live, wanted)
	if a.hasHandOver(live) {
		patch.Body = fieldset.WithManagedFields(patch.Body, fieldset.ManagedFields(a.withNothingToUndo(live)))
	}
	answer, err := a.send(ctx, live, patch)
	a.warn(answer.Warnings...)
	return answer.Object, err
}

// patchOwnership gives live the managedFields of wanted, and checks that it has
// them: a server answers 200 to managedFields that it ignores.
func (a *apply) patchOwnership(ctx context.Context, live, wanted api.Object) (api.Object, error) {
	if fieldset.SameOwnership(live, wanted) {
		return live, nil
	}
	answer, err := a.send(ctx, live, api.OwnershipPatch(live, wanted, a.pendingManager()))
	if err == nil && !fieldset.SameOwnership(answer.Object, wanted) {
		err = fmt.Errorf("%w: the server did not store the managedFields that it was sent", ErrClaimLost)
	}
	return answer.Object, err
}
