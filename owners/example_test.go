package owners_test

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

func Example() {
	configMap, _ := builtin.Schemas().Type(schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"})
	with := func(data map[string]any) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "settings"}, "data": data,
		}}
	}
	live, _ := merge.Apply(configMap, nil, with(map[string]any{"mode": "fast"}), merge.Options{Manager: "ci"})
	edited := with(map[string]any{"mode": "fast", "debug": "on"})
	live, _ = merge.Update(configMap, live, edited, merge.Options{Manager: "kubectl-edit"})

	findings, _ := owners.Audit(live, owners.AuditOptions{})
	fmt.Println(findings[0].Problem, findings[0].Fields)

	fixed, _ := owners.Reassign(live, findings[0].Fixes[0])
	ownership, _ := owners.Blame(fixed.Object)
	fmt.Println(ownership[0].Path, ownership[0].Owners)
	// Output:
	// edited-by-hand [.data.debug]
	// .data.debug [ci]
}
