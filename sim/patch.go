package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/mergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ssa-sim/ssa-sim/internal/rules"
	"github.com/ssa-sim/ssa-sim/internal/stock"
)

// A server's limits on a JSON patch, whose copies could otherwise double an object at each operation.
const (
	maxPatchOperations = 10000
	maxPatchedSize     = 3 << 20
)

func (c *call) patch(kind *rules.Kind, live rules.Object) (rules.Object, error) {
	var patched rules.Object
	var duplicates []error
	var err error
	switch patchType := cmp.Or(c.PatchType, types.MergePatchType); {
	case patchType == types.JSONPatchType:
		patched, err = patchByOperations(live, c.Body)
	case patchType == types.MergePatchType:
		patched, duplicates, err = c.patchByMerge(live, nil)
	case patchType == types.StrategicMergePatchType && !c.kind.Custom:
		goType, _ := stock.Scheme().New(kind.GVK()) // Without one, no list has a merge key.
		patched, duplicates, err = c.patchByMerge(live, goType)
	default:
		err = failure{
			fmt.Errorf("%s does not take a patch of type %s: use a merge patch, a JSON patch or an apply", c.kind.Kind, patchType),
			http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType,
		}
	}
	if err != nil {
		return nil, err
	}
	object, err := c.decode(kind, patched, duplicates)
	if err != nil {
		return nil, apierrors.NewInvalid(schema.GroupKind{}, "", field.ErrorList{field.Invalid(field.NewPath("patch"), field.OmitValueType{}, err.Error())})
	}
	return object, nil
}

// patchByMerge makes a strategic merge if it has a Go type to go by.
func (c *call) patchByMerge(live rules.Object, goType runtime.Object) (rules.Object, []error, error) {
	patch, duplicates, err := parse(c.Body)
	if err != nil {
		return nil, nil, badRequest("error decoding patch: %v", err)
	}
	if goType == nil {
		patched, err := throughJSON(live, func(original []byte) ([]byte, error) { return jsonpatch.MergePatch(original, c.Body) })
		return patched, duplicates, err
	}
	patched, err := strategicpatch.StrategicMergeMapPatch(runtime.DeepCopyJSON(live), patch, goType)
	switch {
	case errors.Is(err, mergepatch.ErrNoListOfLists), errors.Is(err, mergepatch.ErrPatchContentNotMatchRetainKeys):
		err = failure{err, http.StatusUnprocessableEntity, metav1.StatusReasonInvalid}
	case slices.Contains([]error{
		mergepatch.ErrBadJSONDoc, mergepatch.ErrBadPatchFormatForPrimitiveList, mergepatch.ErrBadPatchFormatForRetainKeys,
		mergepatch.ErrBadPatchFormatForSetElementOrderList, mergepatch.ErrUnsupportedStrategicMergePatchFormat,
	}, err):
		err = badRequest("%v", err)
	}
	return patched, duplicates, err
}

func patchByOperations(live rules.Object, body []byte) (rules.Object, error) {
	operations, err := jsonpatch.DecodePatch(body)
	if err != nil {
		return nil, badRequest("error decoding patch: %v", err)
	}
	if len(operations) > maxPatchOperations {
		return nil, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("The allowed maximum operations in a JSON patch is %d, got %d", maxPatchOperations, len(operations)))
	}
	patched, err := throughJSON(live, func(document []byte) (_ []byte, err error) {
		// The library's own limit on copies is a global, which is not ours to set.
		for len(operations) > 0 && err == nil {
			batch := 1 + slices.IndexFunc(operations, func(o jsonpatch.Operation) bool { return o.Kind() == "copy" })
			batch = cmp.Or(batch, len(operations))
			size := len(document)
			if document, err = operations[:batch].Apply(document); len(document) > max(size+len(body), maxPatchedSize) {
				err = errors.New("its copies make the object too large")
			}
			operations = operations[batch:]
		}
		return document, err
	})
	if err != nil {
		return nil, failure{fmt.Errorf("the JSON patch cannot be applied: %w", err), http.StatusUnprocessableEntity, metav1.StatusReasonInvalid}
	}
	return patched, nil
}

func throughJSON(object rules.Object, edit func([]byte) ([]byte, error)) (rules.Object, error) {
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

// yamlWarnings splits a YAML decoder's error into its faults.
func yamlWarnings(err error) []string {
	if err == nil {
		return nil
	}
	return strings.Split(err.Error(), "\n  ")[1:]
}
