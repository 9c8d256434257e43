package cluster_test

import (
	"context"
	"fmt"
	"net/http/httptest"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/server"
)

func ExampleClient_Apply() {
	// A stand-in for a stock cluster, which knows nothing of markers.
	simulator, _ := sim.New(sim.Options{Syntax: escape.Syntax{Mode: escape.Off}})
	stock := httptest.NewServer(server.New(simulator, server.Options{}))
	defer stock.Close()

	client, _ := cluster.New(&rest.Config{Host: stock.URL})
	apply := func(options cluster.Options, data map[string]any) {
		result, err := client.Apply(context.Background(), &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "settings"}, "data": data,
		}}, options)
		fmt.Printf("%s, %s: %v\n", result.Outcome, result.Progress, err)
	}
	apply(cluster.Options{Manager: "helm"}, map[string]any{"debug": "on"})
	apply(cluster.Options{Manager: "security", Force: true}, map[string]any{"unset_k8s_io__debug": "true"})
	apply(cluster.Options{Manager: "helm"}, map[string]any{"debug": "on"})
	// Output:
	// created, written: <nil>
	// configured, written: <nil>
	// conflict, not written: Apply failed with 1 conflict: conflict with "security": .data.debug
}
