package merge

import (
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

// UpdateObject is [Update] for a Go type, as apimachinery's FieldManager takes and returns it. For a create, live is an
// empty object of that type. It treats fieldsV1 as [ApplyObject] does.
//
// UpdateObject does not change its arguments, but the result shares all but its managedFields with updated.
func UpdateObject(t *typed.Type, live, updated runtime.Object, opts Options) (runtime.Object, error) {
	if reflect.TypeOf(live) != reflect.TypeOf(updated) {
		return nil, fmt.Errorf("merge: the live object is a %T, and the updated one a %T", live, updated)
	}
	if content, ok := updated.(*unstructured.Unstructured); ok {
		result, err := Update(t, live.(*unstructured.Unstructured), content, opts)
		if err != nil {
			return nil, err
		}
		return result, nil
	}
	r, err := begin(t, &unstructured.Unstructured{}, opts)
	if err != nil {
		return nil, err
	}
	defer r.end()
	old, err := r.copyOf(live)
	if err != nil {
		return nil, err
	}
	object, err := r.copyOf(updated)
	if err != nil {
		return nil, err
	}
	r.chooseTypedManagers(old.GetManagedFields(), object.GetManagedFields())
	old.SetManagedFields(nil)
	object.SetManagedFields(nil)
	if len(r.managers) > 0 || old.GetUID() == "" {
		if err := r.updateTyped(old, object); err != nil {
			return nil, err
		}
	}
	object.SetManagedFields(fieldset.WriteTypedEntries(r.managers))
	return object, nil
}

// chooseTypedManagers is chooseManagers for Go types.
func (r *request) chooseTypedManagers(live, sent []metav1.ManagedFieldsEntry) {
	candidates := [][]metav1.ManagedFieldsEntry{sent, live}
	switch {
	case r.Subresource != "":
		candidates = candidates[1:]
	case sent != nil && len(sent) == 0, len(sent) == 1 && sent[0] == metav1.ManagedFieldsEntry{}:
		return
	}
	updater := r.entry(r.Manager, metav1.ManagedFieldsOperationUpdate)
	for _, entries := range candidates {
		r.partial = len(entries) < maxUpdaters && !slices.ContainsFunc(entries, r.isInOtherVersion)
		if r.readTypedManagers(entries, &updater) == nil && r.checkFieldsOf(updater) == nil && len(r.managers) > 0 {
			return
		}
	}
	clear(r.managers)
	r.managers = r.managers[:0]
}

func (r *request) checkFieldsOf(manager fieldset.Entry) error {
	if i := fieldset.IndexOf(r.managers, manager); i >= 0 {
		return r.managers[i].ReadFields(r.t.Root(), nil)
	}
	return nil
}

func (r *request) updateTyped(old, object goObject) (err error) {
	var before, after map[string]any
	if r.partial {
		before, after, err = gotype.ToDifferingJSON(old, object, r.t)
	} else if before, err = gotype.ToJSON(old, nil); err == nil {
		after, err = gotype.ToJSON(object, before)
	}
	if err != nil {
		return fmt.Errorf("failed to convert the objects of an update: %w", err)
	}
	return r.update(before, after, r.Manager)
}
