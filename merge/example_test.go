package merge_test

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

func settings(data map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "settings"}, "data": data,
	}}
}

func ExampleApply() {
	configMap, _ := builtin.Schemas().Type(schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"})
	live, _ := merge.Apply(configMap, nil, settings(map[string]any{"mode": "fast", "debug": "on"}),
		merge.Options{Manager: "helm"})

	noDebug := settings(map[string]any{"unset_k8s_io__debug": "true"})
	_, err := merge.Apply(configMap, live, noDebug, merge.Options{Manager: "security"})
	if conflict := (*merge.ConflictError)(nil); errors.As(err, &conflict) {
		fmt.Println(conflict.Conflicts[0].Manager, "owns", conflict.Conflicts[0].Path)
	}

	live, _ = merge.Apply(configMap, live, noDebug, merge.Options{Manager: "security", Force: true})
	fmt.Println(live.Object["data"])

	_, err = merge.Apply(configMap, live, settings(map[string]any{"debug": "on"}), merge.Options{Manager: "helm"})
	fmt.Println(err)
	// Output:
	// helm owns .data.debug
	// map[mode:fast]
	// Apply failed with 1 conflict: conflict with "security": .data.debug
}

func ExampleUpdate() {
	configMap, _ := builtin.Schemas().Type(schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"})
	live, _ := merge.Apply(configMap, nil, settings(map[string]any{"mode": "fast"}), merge.Options{Manager: "helm"})
	live, _ = merge.Update(configMap, live, settings(map[string]any{"mode": "slow"}),
		merge.Options{Manager: "kubectl-edit"})
	for _, entry := range live.GetManagedFields() {
		fmt.Println(entry.Manager, entry.Operation, entry.FieldsV1)
	}
	// Output: kubectl-edit Update {"f:data":{"f:mode":{}}}
}

func ExampleMutate() {
	configMap, _ := builtin.Schemas().Type(schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"})
	live, _ := merge.Apply(configMap, nil, settings(map[string]any{"mode": "fast", "debug": "on"}),
		merge.Options{Manager: "helm"})
	live, _ = merge.Mutate(configMap, live, settings(map[string]any{"unset_k8s_io__debug": "true"}), merge.Options{})
	fmt.Println(live.Object["data"], live.GetManagedFields()[0].FieldsV1)
	// Output: map[mode:fast] {"f:data":{"f:debug":{},"f:mode":{}}}
}
