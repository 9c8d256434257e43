package marker_test

import (
	"fmt"

	appsv1 "k8s.io/client-go/applyconfigurations/apps/v1"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/marker"
)

func ExampleEditor() {
	config, _ := marker.FromApplyConfiguration(appsv1.Deployment("web",
		"default").WithSpec(appsv1.DeploymentSpec().WithPaused(true)))

	var editor marker.Editor
	config.Object, _ = editor.Unset(config.Object, fieldpath.MakePathOrDie("spec", "replicas"))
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
