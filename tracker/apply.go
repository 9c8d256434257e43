package tracker

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/testing"
)

// Apply hands a tracker a configuration as it is, and then fills that with the result. It is for the Apply interceptor
// of controller-runtime's fake client, which would turn the configuration into a Go type and so drop its markers.
func Apply(t testing.ObjectTracker, configuration runtime.ApplyConfiguration, options metav1.PatchOptions) error {
	config := &unstructured.Unstructured{}
	if err := convert(configuration, config); err != nil {
		return err
	}
	resource, _ := meta.UnsafeGuessKindToResource(config.GroupVersionKind()) // The fake client guesses alike.
	if err := t.Apply(resource, config, config.GetNamespace(), options); err != nil {
		return err
	}
	result, err := t.Get(resource, config.GetNamespace(), config.GetName())
	if err != nil {
		return err
	}
	result.GetObjectKind().SetGroupVersionKind(config.GroupVersionKind())
	return convert(result, configuration)
}

func convert[From, To any](from From, to To) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, to)
}
