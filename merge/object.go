package merge

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/gotype"
	"github.com/ssa-sim/ssa-sim/typed"
)

// errPartial is the answer of an apply that was given a part of the live object, and has found that it needs all of it.
var errPartial = errors.New("the apply needs all of the live object")

// ApplyObject is [Apply] for a Go type, such as *appsv1.Deployment, as apimachinery's FieldManager takes and returns
// it. For a new object, live is an empty one of that type. The result has the type of live, and its apiVersion and kind
// are set.
//
// Another manager's fieldsV1 are decoded only if a change may concern them. Malformed ones, which no server stores, are
// otherwise passed on as they are.
//
// ApplyObject does not change its arguments, but the result shares untouched parts with live: DeepCopy it before
// editing a map, a slice or what a pointer leads to.
func ApplyObject(
	t *typed.Type, live runtime.Object, config *unstructured.Unstructured, opts Options,
) (runtime.Object, error) {
	if content, ok := live.(*unstructured.Unstructured); ok {
		result, err := Apply(t, content, config, opts)
		if err != nil {
			return nil, err
		}
		return result, nil
	}
	r, err := begin(t, config, opts)
	if err != nil {
		return nil, err
	}
	defer r.end()
	object, err := r.copyOf(live)
	if err != nil {
		return nil, err
	}
	stored := object.GetManagedFields()
	object.SetManagedFields(nil)

	r.partial = len(stored) > 0 && r.Manager != kubectl && !slices.ContainsFunc(stored, r.isInOtherVersion)
	err = r.applyTo(object, stored, config.Object)
	if errors.Is(err, errPartial) {
		r.partial = false
		err = r.applyTo(object, stored, config.Object)
	}
	if err != nil {
		return nil, err
	}
	object.SetManagedFields(fieldset.WriteTypedEntries(r.managers))
	return object, nil
}

// A goObject is an object of the API in its Go type.
type goObject interface {
	runtime.Object
	metav1.Object
}

// copyOf returns the object that becomes the result.
func (r *request) copyOf(live runtime.Object) (goObject, error) {
	v := reflect.ValueOf(live)
	if _, ok := live.(goObject); !ok || v.Kind() != reflect.Pointer || v.Elem().Kind() != reflect.Struct {
		return nil, fmt.Errorf("merge: the live object, a %T, must point to a struct with ObjectMeta; "+
			"for a new object, give an empty one", live)
	}
	if gvk := live.GetObjectKind().GroupVersionKind(); !gvk.Empty() && gvk != r.t.GVK() {
		return nil, fmt.Errorf("merge: the live object is of %v, and the type is %v", gvk, r.t.GVK())
	}
	object := gotype.ShallowCopy(live).(goObject)
	object.GetObjectKind().SetGroupVersionKind(r.t.GVK())
	return object, nil
}

func (r *request) isInOtherVersion(entry metav1.ManagedFieldsEntry) bool {
	return entry.APIVersion != r.t.APIVersion()
}

// applyTo writes the changes of an apply to object, and leaves its managers in r.
func (r *request) applyTo(object goObject, stored []metav1.ManagedFieldsEntry, config map[string]any) error {
	applier := r.entry(r.Manager, metav1.ManagedFieldsOperationApply)
	if err := r.readTypedManagers(stored, &applier); err != nil {
		return fmt.Errorf("failed to decode managed fields: %w", err)
	}
	before, err := r.toJSON(object, config)
	if err != nil {
		return fmt.Errorf("failed to convert live object (%s): %w", describe(config), err)
	}
	if err := r.adoptUntracked(before); err != nil {
		return err
	}
	after, err := r.apply(before, config, applier)
	if err != nil {
		return err
	}
	if r.Manager == kubectl {
		after = withManagedFields(after, nil) // Its metadata is now its own.
		if err := r.refreshLastApplied(&unstructured.Unstructured{Object: after}, config); err != nil {
			return err
		}
	}
	if err := gotype.Patch(object, before, after); err != nil {
		return fmt.Errorf("failed to convert new object (%s) to proper version: %w", describe(after), err)
	}
	return nil
}

func (r *request) readTypedManagers(stored []metav1.ManagedFieldsEntry, applier *fieldset.Entry) (err error) {
	clear(r.managers)
	r.managers, err = fieldset.ReadTypedEntries(r.managers[:0], stored)
	for i := 0; err == nil && i < len(r.managers); i++ {
		switch entry := &r.managers[i]; {
		case entry.SameManager(applier) && entry.APIVersion == r.t.APIVersion():
			err = entry.DecodeUnchecked() // The walk checks most of it.
		case !r.partial:
			err = entry.Decode(r.t)
		}
	}
	return err
}

// toJSON returns the live object's content. For an untracked object, it also finds what an empty one has.
func (r *request) toJSON(object goObject, config map[string]any) (map[string]any, error) {
	if r.partial {
		return gotype.ToPartialJSON(object, gotype.Guide{
			Config:     config,
			Type:       r.t,
			Owned:      r.fieldsOfApplier(),
			IsAsStored: func(key string) bool { return r.Syntax.EscapeKey(key) == key },
		})
	}
	if len(r.managers) == 0 && r.Empty == nil {
		zero := gotype.Empty(object)
		zero.GetObjectKind().SetGroupVersionKind(r.t.GVK())
		empty, err := gotype.ToJSON(zero, nil)
		if err != nil {
			return nil, err
		}
		r.Empty = &unstructured.Unstructured{Object: empty}
	}
	return gotype.ToJSON(object, config)
}

func (r *request) fieldsOfApplier() fieldset.Set {
	if i := fieldset.IndexOf(r.managers, r.entry(r.Manager, metav1.ManagedFieldsOperationApply)); i >= 0 {
		return r.managers[i].Fields
	}
	return nil
}

// decodeOwnersNear decodes the entries that may own something in the top-level fields of a set.
func (r *request) decodeOwnersNear(paths fieldset.Set) error {
	var fields fieldset.Set
	for key := range paths.Children {
		fields = fields.Put(key, fieldset.Leaf())
	}
	for i := 0; r.partial && i < len(r.managers); i++ {
		if err := r.managers[i].DecodeIfAmong(r.t, fields, nil); err != nil {
			return err
		}
	}
	return nil
}
