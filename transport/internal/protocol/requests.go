package protocol

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/applytrace"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
)

// unusedVersion is one that no object has. An apply that names it creates the
// object, and fails if somebody else has just done so.
const unusedVersion = "1"

// buildingOn makes an apply configuration conditional on live, which may be nil.
func buildingOn(live, body object) object {
	if live == nil {
		return jsonvalue.With(body, unusedVersion, "metadata", "resourceVersion")
	}
	// Without the uid, an apply that follows a delete would create the object.
	body = jsonvalue.With(body, metadata(live, "uid"), "metadata", "uid")
	return jsonvalue.With(body, metadata(live, "resourceVersion"), "metadata", "resourceVersion")
}

func (a *application) patch(subresource string, patchType types.PatchType, manager string) *rest.Request {
	return a.Object.Request(http.MethodPatch, subresource).SetHeader("Content-Type", string(patchType)).Param("fieldManager", manager)
}

// send notes how far a write gets the apply. One that gets it nowhere is a dry run.
func (a *application) send(ctx context.Context, request *rest.Request, body object, reached applytrace.Progress) (kubeapi.Answer, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return kubeapi.Answer{}, err
	}
	dryRun := a.DryRun || reached == applytrace.NotWritten
	if dryRun {
		request = request.Param("dryRun", metav1.DryRunAll)
	}
	answer, err := kubeapi.Send(ctx, request.Body(encoded))
	switch {
	case dryRun:
	case err == nil:
		a.trace.Progress = reached
	case a.trace.Progress == applytrace.NotWritten && kubeapi.Unanswered(err):
		a.trace.Progress = applytrace.PerhapsWritten
	}
	return answer, err
}

// sendApply sends an ordinary server-side apply.
func (a *application) sendApply(ctx context.Context, body object, force bool, reached applytrace.Progress) (object, error) {
	request := a.patch(a.Subresource, types.ApplyYAMLPatchType, a.Manager).Param("force", fmt.Sprint(force))
	if a.FieldValidation != "" {
		request = request.Param("fieldValidation", a.FieldValidation)
	}
	answer, err := a.send(ctx, request, body, reached)
	a.warn(answer.Warnings...)
	a.trace.Created = a.trace.Created || answer.Created
	return answer.Object, err
}

// patchValues changes the values of live to those of wanted, and leaves their ownership to the server.
func (a *application) patchValues(ctx context.Context, live, wanted object, dryRun bool) (object, error) {
	reached := applytrace.PartlyWritten
	if dryRun {
		reached = applytrace.NotWritten
	}
	patch := jsonvalue.MergePatch(content(live), content(wanted))
	patch = jsonvalue.With(patch, metadata(live, "resourceVersion"), "metadata", "resourceVersion")
	answer, err := a.send(ctx, a.patch(a.Subresource, types.MergePatchType, a.pendingManager()), patch, reached)
	a.warn(answer.Warnings...)
	return answer.Object, err
}

// patchOwnership gives live the managedFields of wanted, and checks that it has
// them: a server answers 200 to managedFields that it ignores.
func (a *application) patchOwnership(ctx context.Context, live, wanted object) (object, error) {
	if fieldset.SameOwnership(live, wanted) {
		return live, nil
	}
	answer, err := a.send(ctx, a.patch("", types.MergePatchType, a.pendingManager()), kubeapi.OwnershipPatch(live, wanted), applytrace.PartlyWritten)
	if err == nil && !fieldset.SameOwnership(answer.Object, wanted) {
		err = fmt.Errorf("%w: the server did not store the managedFields that it was sent", applytrace.ErrClaimLost)
	}
	return answer.Object, err
}

// content returns an object without what every write changes.
func content(o object) object {
	return jsonvalue.With(fieldset.WithManagedFields(o, nil), nil, "metadata", "resourceVersion")
}

func sameContent(a, b object) bool { return jsonvalue.Equal(content(a), content(b)) }
