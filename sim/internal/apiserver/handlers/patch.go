package handlers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	jsonpatchv5 "github.com/evanphx/json-patch/v5"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/mergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ssa-sim/ssa-sim/internal/api"
)

// A server's limits on a JSON patch, whose copies could otherwise double an object at each operation.
const (
	maxPatchOperations = 10000
	maxCopiedBytes     = 3 << 20
)

// patch mirrors upstream's jsonPatcher and smpPatcher.
func (c *call) patch(ctx context.Context) (runtime.Object, error) {
	patchType := cmp.Or(c.PatchType, types.MergePatchType)
	if patchType != types.JSONPatchType && patchType != types.MergePatchType &&
		(patchType != types.StrategicMergePatchType || c.kind.Definition != nil) {
		cause := fmt.Errorf("%s does not take a patch of type %s: use a merge patch, a JSON patch or an apply",
			c.Kind.Kind, patchType)
		return nil, failure{cause, http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType}
	}
	if c.Body == nil {
		c.Body, _ = json.Marshal(c.Content) // It is JSON.
	}
	return c.write(ctx, change{propose: func(live api.Object, _ runtime.Object) (runtime.Object, error) {
		patched, duplicates, err := c.applyPatch(patchType, live)
		if err != nil {
			return nil, err
		}
		d, err := c.decode(patched, duplicates)
		if err != nil {
			return nil, apierrors.NewInvalid(schema.GroupKind{}, "", field.ErrorList{
				field.Invalid(field.NewPath("patch"), field.OmitValueType{}, err.Error()),
			})
		}
		return d.object, c.recordUpdate(live, d)
	}})
}

func (c *call) applyPatch(
	patchType types.PatchType, live api.Object,
) (patched api.Object, duplicates []error, err error) {
	switch patchType {
	case types.JSONPatchType:
		patched, err = patchByOperations(live, c.Body)
		return patched, nil, err
	case types.StrategicMergePatchType:
		goType, _ := c.scheme().GetObjectCreater().New(c.body.GVK()) // Without one, no list has a merge key.
		return c.patchByMerge(live, goType)
	}
	return c.patchByMerge(live, nil)
}

// patchByMerge makes a strategic merge if it has a Go type to go by.
func (c *call) patchByMerge(live api.Object, goType runtime.Object) (api.Object, []error, error) {
	patch, duplicates, err := parse(c.Body)
	if err != nil {
		return nil, nil, badRequest("error decoding patch: %v", err)
	}
	if goType == nil {
		patched, err := throughJSON(live, func(original []byte) ([]byte, error) {
			return jsonpatch.MergePatch(original, c.Body)
		})
		return patched, duplicates, err
	}
	patched, err := strategicpatch.StrategicMergeMapPatch(runtime.DeepCopyJSON(live), patch, goType)
	switch {
	case errors.Is(err, mergepatch.ErrNoListOfLists), errors.Is(err, mergepatch.ErrPatchContentNotMatchRetainKeys):
		err = failure{err, http.StatusUnprocessableEntity, metav1.StatusReasonInvalid}
	case slices.Contains([]error{
		mergepatch.ErrBadJSONDoc,
		mergepatch.ErrBadPatchFormatForPrimitiveList,
		mergepatch.ErrBadPatchFormatForRetainKeys,
		mergepatch.ErrBadPatchFormatForSetElementOrderList,
		mergepatch.ErrUnsupportedStrategicMergePatchFormat,
	}, err):
		err = badRequest("%v", err)
	}
	return patched, duplicates, err
}

func patchByOperations(live api.Object, body []byte) (api.Object, error) {
	operations, err := jsonpatch.DecodePatch(body)
	if err != nil {
		return nil, badRequest("error decoding patch: %v", err)
	}
	if len(operations) > maxPatchOperations {
		return nil, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf(
			"The allowed maximum operations in a JSON patch is %d, got %d", maxPatchOperations, len(operations)))
	}
	apply := operations.Apply
	if slices.ContainsFunc(operations, func(o jsonpatch.Operation) bool { return o.Kind() == "copy" }) {
		apply = func(original []byte) ([]byte, error) { return patchWithCopies(original, body) }
	}
	patched, err := throughJSON(live, apply)
	if err != nil {
		cause := fmt.Errorf("the JSON patch cannot be applied: %w", err)
		return nil, failure{cause, http.StatusUnprocessableEntity, metav1.StatusReasonInvalid}
	}
	return patched, nil
}

// patchWithCopies uses the next major version of a server's library. In a server's own, the limit is a global.
func patchWithCopies(original, body []byte) ([]byte, error) {
	operations, err := jsonpatchv5.DecodePatch(body)
	if err != nil {
		return nil, err
	}
	options := jsonpatchv5.NewApplyOptions()
	options.AccumulatedCopySizeLimit = maxCopiedBytes
	return operations.ApplyWithOptions(original, options)
}

func throughJSON(object api.Object, edit func([]byte) ([]byte, error)) (api.Object, error) {
	encoded, err := json.Marshal(object)
	if err == nil {
		encoded, err = edit(encoded)
	}
	if err != nil {
		return nil, err
	}
	edited, _, err := parse(encoded)
	return edited, err
}
