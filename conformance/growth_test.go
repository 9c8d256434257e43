package conformance

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/internal/fixture"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/sim"
)

// BenchmarkGrowth has no peer, which would take hours. Its check is that the one change arrives.
func BenchmarkGrowth(b *testing.B) {
	for _, series := range []struct {
		name  string
		build func(testing.TB, int) workload
		sizes []int
	}{
		{"list", listWorkload, []int{1000, 10_000, 100_000}},
		{"map", mapWorkload, []int{1000, 10_000, 100_000}},
		{"managers", managersWorkload, []int{5, 50, 500}},
		{"depth", depthWorkload, []int{10, 100, 1000}},
	} {
		for i := 1; i < len(series.sizes); i++ {
			for _, size := range series.sizes[i-1 : i+1] {
				w := series.build(b, size)
				result, err := w.by(w.ours, w.live)
				require.NoError(b, err)
				require.False(b, jsonvalue.Equal(w.live["spec"], result["spec"]))
				measure(b, fmt.Sprint(series.name, "-to-", series.sizes[i]), fmt.Sprint(size), w.runOurs())
				measure(b, fmt.Sprint(series.name, "-to-", series.sizes[i], "-walk"), fmt.Sprint(size), w.runWalk())
			}
		}
	}
}

// BenchmarkJobs is the growth of whole jobs. Each prepares an input of a size, and returns the job.
func BenchmarkJobs(b *testing.B) {
	for _, job := range []struct {
		name    string
		prepare func(*testing.B, int) func()
	}{{"services", createServices}, {"pages", listInPages}, {"cover", coverKeys}, {"item-markers", applyItemMarkers}} {
		for _, size := range []int{500, 5000} {
			measure(b, job.name, fmt.Sprint(size), job.prepare(b, size))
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
			page, err := simulator.List(corev1.SchemeGroupVersion.WithKind("ConfigMap"), "", options)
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
	live, err := newSimulator(b).Do(sim.Request{
		Verb:    sim.Apply,
		Manager: "other",
		Object:  wrap(jsonvalue.With(configMap("c", "{}"), data, "data")),
	})
	require.NoError(b, err)
	manifests := []plan.Document{{JSON: mustEncode(configMap("c", "{x: z}"))}}
	dump := []plan.Document{{JSON: mustEncode(live.Object)}}
	return func() {
		covered, err := plan.Cover(manifests, dump, plan.CoverOptions{Options: plan.Options{Manager: "ci"}})
		require.NoError(b, err)
		require.Len(b, covered[0]["data"], count+1)
	}
}

// applyItemMarkers has one manager set so many variables of a container, and another unset them over HTTP.
func applyItemMarkers(b *testing.B, count int) func() {
	_, config, _ := deployment(b)
	var variables, markers []any
	for i := range count {
		variables = append(variables, object{"name": fmt.Sprint("V", i)})
		markers = append(markers, object{"name": fmt.Sprint("V", i), "unset_k8s_io": true})
	}
	firstContainer(config)["env"] = variables
	marked := partOf(config, []any{
		object{"name": firstContainer(config)["name"], "env": markers},
	}, "spec", "template", "spec", "containers")
	client, err := cluster.New(stockSimulator(b))
	require.NoError(b, err)
	return func() {
		_, err := client.Apply(b.Context(), wrap(config), cluster.Options{Manager: "helm", Force: true})
		require.NoError(b, err)
		result, err := client.Apply(b.Context(), wrap(marked), cluster.Options{Manager: "security", Force: true})
		require.NoError(b, err)
		require.Nil(b, firstContainer(result.Object.Object)["env"])
		require.LessOrEqual(b, len(result.Warnings), 1)
	}
}
