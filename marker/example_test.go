package marker_test

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

func ExampleEditor() {
	config := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"paused": true}}}
	deployment, _ := builtin.Schemas().Type(schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"})
	replicas, _ := deployment.ParsePath(".spec.replicas")

	var editor marker.Editor
	config.Object, _ = editor.Unset(config.Object, replicas)
	fmt.Println(config.Object["spec"])

	targets, _ := editor.List(config.Object)
	fmt.Println(targets)

	converted, _ := editor.Convert(config.Object, escape.Value)
	fmt.Println(converted["spec"])

	stripped, _ := marker.Strip(editor.Syntax, converted)
	fmt.Println(stripped["spec"])
	// Output:
	// map[paused:true unset_k8s_io__replicas:true]
	// [.spec.replicas]
	// map[paused:true replicas:map[k8s_io__value:unset]]
	// map[paused:true]
}

func ExampleExpand() {
	stored := map[string]any{"unset_k8s_io__limits__keys": []any{"cpu"}, "limits": map[string]any{"memory": "1Gi"}}
	config, _ := marker.Expand(stored)
	fmt.Println(config)
	// Output: map[limits:map[memory:1Gi unset_k8s_io__cpu:true]]
}
