package rules

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// WithManagedFields returns object with the given managedFields, or with none.
func WithManagedFields(object Object, managedFields any) Object {
	if jsonvalue.Len(managedFields) == 0 {
		managedFields = nil
	}
	return jsonvalue.With(object, managedFields, "metadata", "managedFields")
}

// AsideManagedFields runs a step without the object's managedFields, which
// cost more to convert than all the rest, and then puts them back.
func AsideManagedFields(object Object, step func(Object) (Object, error)) (Object, error) {
	result, err := step(WithManagedFields(object, nil))
	if err != nil {
		return nil, err
	}
	return jsonvalue.With(result, fieldset.ManagedFields(object), "metadata", "managedFields"), nil
}

// Metadata returns an object's metadata, without managedFields.
func Metadata(object Object) (*metav1.ObjectMeta, error) {
	var holder struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
	}
	source := Object{"metadata": WithManagedFields(object, nil)["metadata"]}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(source, &holder); err != nil {
		encoded, _ := json.Marshal(source) // Only this decoder names the field.
		return nil, cmp.Or(json.Unmarshal(encoded, &holder), err)
	}
	return &holder.Metadata, nil
}
