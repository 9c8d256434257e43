package conformance

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/simtest"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

// BenchmarkJobs is the growth of whole jobs. Each prepares an input of a size, and returns the job.
func BenchmarkJobs(b *testing.B) {
	for _, job := range []struct {
		name    string
		prepare func(*testing.B, int) func()
	}{
		{"services", createServices},
		{"pages", listInPages},
		{"cover", coverKeys},
		{"item-markers", applyItemMarkers},
		{"pods", planPods},
		{"nodes", planDaemonSet},
	} {
		for _, size := range []int{500, 5000} {
			fixture.Measure(b, job.name, fmt.Sprint(size), job.prepare(b, size))
		}
	}
}

func createServices(b *testing.B, count int) func() {
	service := fixture.Map("{apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}}")
	return func() {
		simulator := newSimulator(b)
		for i := range count {
			applyTo(b, simulator, jsonvalue.With(service, fmt.Sprint("s", i), "metadata", "name"))
		}
	}
}

func listInPages(b *testing.B, count int) func() {
	simulator := newSimulator(b)
	for i := range count {
		applyTo(b, simulator, configMap(fmt.Sprint("c", i), "{a: b}"))
	}
	return func() {
		listed := 0
		options := metav1.ListOptions{Limit: 10}
		for more := true; more; more = options.Continue != "" {
			page, err := simulator.List(b.Context(), corev1.SchemeGroupVersion.WithKind("ConfigMap"), "", options)
			require.NoError(b, err)
			listed = listed + len(page.Items)
			options.Continue = page.GetContinue()
		}
		require.Equal(b, count, listed)
	}
}

func coverKeys(b *testing.B, count int) func() {
	data := object{}
	for i := range count {
		data[fmt.Sprint("k", i)] = "v"
	}
	live, err := newSimulator(b).Do(b.Context(), sim.Request{
		Verb:    sim.Apply,
		Manager: "other",
		Object:  api.Wrap(jsonvalue.With(configMap("c", "{}"), data, "data")),
	})
	require.NoError(b, err)
	manifests := []plan.Document{{JSON: mustEncode(configMap("c", "{x: z}"))}}
	dumped, err := plan.FromDump([]plan.Document{{JSON: mustEncode(live.Object)}})
	require.NoError(b, err)
	return func() {
		covered, err := plan.Cover(b.Context(), manifests, dumped, plan.Options{Manager: "ci"}, plan.CoverOptions{})
		require.NoError(b, err)
		require.Len(b, covered[0]["data"], count+1)
	}
}

// applyItemMarkers has one manager set so many variables of a container, and another unset them over HTTP.
func applyItemMarkers(b *testing.B, count int) func() {
	config := deployment()
	var variables, markers []any
	for i := range count {
		variables = append(variables, object{"name": fmt.Sprint("V", i)})
		markers = append(markers, object{"name": fmt.Sprint("V", i), "unset_k8s_io": true})
	}
	fixture.FirstContainer(config)["env"] = variables
	marked := fixture.PartOf(config, []any{
		object{"name": fixture.FirstContainer(config)["name"], "env": markers},
	}, "spec", "template", "spec", "containers")
	client, err := cluster.New(stockSimulator(b))
	require.NoError(b, err)
	return func() {
		_, err := client.Apply(b.Context(), api.Wrap(config), cluster.Options{Manager: "helm", Force: true})
		require.NoError(b, err)
		result, err := client.Apply(b.Context(), api.Wrap(marked), cluster.Options{Manager: "security", Force: true})
		require.NoError(b, err)
		require.Nil(b, fixture.FirstContainer(result.Object.Object)["env"])
		require.LessOrEqual(b, len(result.Warnings), 1)
	}
}

// planRollout plans a new image for the last of some objects, on a simulated cluster that has them all.
func planRollout(b *testing.B, objects ...object) func() {
	options := sim.Options{ReadyWorkloads: true, Bootstrap: true}
	config := simtest.New(b, simtest.Options{Simulator: options}).Config()
	client := testcluster.NewClient(b, config)
	for _, o := range objects {
		client.Apply("ci", o)
	}
	workload := objects[len(objects)-1]
	fixture.FirstContainer(workload)["image"] = "app:2"
	return func() {
		live, err := cluster.Read(b.Context(), config, cluster.ReadOptions{Namespace: client.Namespace})
		require.NoError(b, err)
		planned, err := plan.Run(b.Context(), testplan.Documents(workload), live, plan.Options{Manager: "ci"})
		require.NoError(b, err)
		require.False(b, planned.Tally.Failed())
		require.NotContains(b, fmt.Sprint(planned.NotChecked), "not followed")
	}
}

func planPods(b *testing.B, count int) func() {
	return planRollout(b, fixture.Deployment("", "", fmt.Sprint("replicas: ", count)))
}

func planDaemonSet(b *testing.B, count int) func() {
	var objects []object
	for i := range count {
		objects = append(objects, fixture.Named("v1", "Node", fmt.Sprint("node-", i), ""))
	}
	daemonSet := jsonvalue.With(fixture.Deployment("", "tolerations: [{operator: Exists}]", ""), "DaemonSet", "kind")
	return planRollout(b, append(objects, daemonSet)...)
}
