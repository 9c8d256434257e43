package conformance

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/server"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/transport"
)

// alternating returns a function that gives a Deployment with another image each time.
func alternating(name string) func() object {
	config := deployment()
	config = jsonvalue.With(jsonvalue.With(config, "default", "metadata", "namespace"), name, "metadata", "name")
	versions := []object{config, fixture.Edited(config, func(o object) {
		fixture.FirstContainer(o)["image"] = "shop:1.5.0"
	})}
	calls := 0
	return func() object {
		calls++
		return versions[calls%2]
	}
}

func newSimulator(t testing.TB) *sim.Simulator {
	simulator, err := sim.New(sim.Options{})
	require.NoError(t, err)
	return simulator
}

func applyTo(b *testing.B, simulator *sim.Simulator, config object) {
	result, err := simulator.Do(b.Context(), sim.Request{Verb: sim.Apply, Manager: "helm", Object: api.Wrap(config)})
	assert.NoError(b, err)
	assert.True(b, result.Outcome != sim.Unchanged)
}

func applierOverHTTP(b *testing.B, config *rest.Config, next func() object) func() {
	s, err := connect(config)
	require.NoError(b, err)
	return func() {
		require.NoError(b, s.request(http.MethodPatch,
			"/apis/apps/v1/namespaces/default/deployments/shop").Param("fieldManager", "helm").
			SetHeader("Content-Type", "application/apply-patch+yaml").Body(mustEncode(next())).Do(b.Context()).Error())
	}
}

// BenchmarkRequest is a whole apply that changes the Deployment: defaults, validation and storage included.
func BenchmarkRequest(b *testing.B) {
	stock := testcluster.Config(b)
	simulator := newSimulator(b)
	next := alternating("shop")
	defer deleteAll(b, stock, next())
	fixture.Measure(b, "library", "sim", func() { applyTo(b, simulator, next()) })
	onStock := applierOverHTTP(b, stock, alternating("shop"))
	fixture.Measure(b, "library", "kube-apiserver", onStock)
	sharing, err := sim.New(sim.Options{ShareResults: true})
	require.NoError(b, err)
	fixture.Measure(b, "shared-results", "sim", func() { applyTo(b, sharing, next()) })
	fixture.Measure(b, "shared-results", "kube-apiserver", onStock)
	fixture.Measure(b, "http", "server", applierOverHTTP(b, stockSimulator(b), next))
	fixture.Measure(b, "http", "kube-apiserver", onStock)
}

// BenchmarkTransport is that apply on the real server. The sides take turns, since they differ by less than the
// server's noise.
func BenchmarkTransport(b *testing.B) {
	stock, next := testcluster.Config(b), alternating("shop")
	defer deleteAll(b, stock, next())
	wrapped := rest.CopyConfig(stock)
	wrapped.Wrap(transport.Wrapper(transport.Options{}))
	sides := [2]func(){applierOverHTTP(b, stock, next), applierOverHTTP(b, wrapped, next)}
	var spent [2]time.Duration
	for b.Loop() {
		for _, side := range slices.Repeat([]int{0, 1, 1, 0}, 50) {
			began := time.Now()
			sides[side]()
			spent[side] += time.Since(began)
		}
	}
	b.ReportMetric(spent[1].Seconds()/spent[0].Seconds(), "wrapped/direct")
}

// BenchmarkWriters times 200 such applies, shared among writers who each have an object.
// On two cores a lone writer has the collector on the other, so there is also a case in which that seldom runs.
func BenchmarkWriters(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	for _, percent := range []int{100, 800} {
		debug.SetGCPercent(percent)
		for _, writers := range []int{2, 1} {
			simulator := newSimulator(b)
			objects := []func() object{alternating("first"), alternating("second")}
			write := func() {
				var group sync.WaitGroup
				for _, next := range objects[:writers] {
					group.Go(func() {
						for range 200 / writers {
							applyTo(b, simulator, next())
						}
					})
				}
				group.Wait()
			}
			for range 25 { // Until the history is full, the heap grows.
				write()
			}
			fixture.Measure(b, fmt.Sprint("GOGC-", percent), fmt.Sprint(writers), write)
		}
	}
}

// BenchmarkHistory reports what stays in memory after 1,000 writes to an object of 500 kB.
func BenchmarkHistory(b *testing.B) {
	inUse := func() float64 {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		return float64(memory.HeapAlloc) / (1 << 20)
	}
	for b.Loop() {
		simulator, before := newSimulator(b), inUse()
		for i := range 1000 {
			applyTo(b, simulator,
				jsonvalue.With(configMap("large", "{}"), fmt.Sprint(i, strings.Repeat("x", 500_000)), "data", "text"))
		}
		b.ReportMetric(inUse()-before, "kept-MiB")
		runtime.KeepAlive(simulator)
	}
}

// BenchmarkStart lasts until a first answer, and includes stopping.
func BenchmarkStart(b *testing.B) {
	testcluster.Binaries(b)
	fixture.Measure(b, "ready", "server", func() {
		listening := httptest.NewServer(server.New(newSimulator(b), server.Options{}))
		defer listening.Close()
		s, err := connect(&rest.Config{Host: listening.URL})
		require.NoError(b, err)
		require.NoError(b, s.request(http.MethodPost,
			"/api/v1/namespaces/default/configmaps").Body(mustEncode(configMap("a", "{}"))).Do(b.Context()).Error())
	})
	fixture.Measure(b, "ready", "kube-apiserver", func() {
		state := b.TempDir()
		require.NoError(b, errors.Join(testcluster.Start(state), testcluster.Stop(state)))
	})
}

// deployment returns the manifest that the benchmarks of the merge use too.
func deployment() object {
	return fixture.Map(string(fixture.File("conformance/testdata/deployment.yaml")))
}
