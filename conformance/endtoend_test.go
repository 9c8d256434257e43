//go:build linux

package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/ssa-sim/ssa-sim/internal/fixture"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testcluster"
	"github.com/ssa-sim/ssa-sim/server"
	"github.com/ssa-sim/ssa-sim/sim"
)

// alternating returns a function that gives the Deployment with another image each time.
func alternating(b *testing.B) func() object {
	_, config, _ := deployment(b)
	config = jsonvalue.With(config, "default", "metadata", "namespace")
	versions, calls := []object{config, edited(config, func(o object) { firstContainer(o)["image"] = "shop:1.5.0" })}, 0
	return func() object {
		calls++
		return versions[calls%2]
	}
}

// BenchmarkRequest is a whole apply that changes the Deployment: defaults, validation and storage included.
func BenchmarkRequest(b *testing.B) {
	stock, next := testcluster.Config(b), alternating(b)
	simulator, err := sim.New(sim.Options{})
	require.NoError(b, err)
	overHTTP := func(config *rest.Config) func() {
		s, err := connect(config)
		require.NoError(b, err)
		return func() {
			require.NoError(b, s.request(http.MethodPatch, "/apis/apps/v1/namespaces/default/deployments/shop").Param("fieldManager", "helm").
				SetHeader("Content-Type", "application/apply-patch+yaml").Body(mustEncode(next())).Do(b.Context()).Error())
		}
	}
	defer deleteAll(b, stock, next())
	measure(b, "library", "sim", func() {
		_, err := simulator.Do(sim.Request{Verb: sim.Apply, Manager: "helm", Object: wrap(next())})
		require.NoError(b, err)
	})
	measure(b, "library", "kube-apiserver", overHTTP(stock))
	measure(b, "http", "server", overHTTP(stockSimulator(b)))
	measure(b, "http", "kube-apiserver", overHTTP(stock))
}

// BenchmarkStart lasts until a first answer, and includes stopping.
func BenchmarkStart(b *testing.B) {
	testcluster.Binaries(b)
	measure(b, "ready", "server", func() {
		simulator, err := sim.New(sim.Options{})
		require.NoError(b, err)
		listening := httptest.NewServer(server.New(simulator, server.Options{}))
		defer listening.Close()
		s, err := connect(&rest.Config{Host: listening.URL})
		require.NoError(b, err)
		require.NoError(b, s.request(http.MethodPost, "/api/v1/namespaces/default/configmaps").Body(mustEncode(configMap("a", "{}"))).Do(b.Context()).Error())
	})
	measure(b, "ready", "kube-apiserver", func() {
		state := b.TempDir()
		require.NoError(b, errors.Join(testcluster.Start(state), testcluster.Stop(state)))
	})
}

func buildCommand(b *testing.B) string {
	binary := filepath.Join(b.TempDir(), "ssa-sim")
	output, err := exec.Command("go", "build", "-o", binary, fixture.Path("cmd/ssa-sim")).CombinedOutput()
	require.NoError(b, err, "%s", output)
	return binary
}

func BenchmarkProcess(b *testing.B) {
	kubectl, binary := filepath.Join(testcluster.Binaries(b), "kubectl"), buildCommand(b)
	b.Setenv("KUBECONFIG", filepath.Join(b.TempDir(), "none"))
	measure(b, "start", "replay", func() {
		require.NoError(b, exec.Command(binary, "replay", fixture.Path("examples/unset-a-field.yaml")).Run())
	})
	measure(b, "start", "kubectl-version", func() { require.NoError(b, exec.Command(kubectl, "version", "--client").Run()) })
}

// BenchmarkPlan plans a new image for every Deployment of a dump, which is one YAML List as kubectl writes it.
func BenchmarkPlan(b *testing.B) {
	binary, folder := buildCommand(b), b.TempDir()
	_, config, live := deployment(b)
	firstContainer(config)["image"] = "shop:1.5.0"
	save := func(name, head string, item any, count int, separator string) string {
		text, err := yaml.Marshal(item)
		require.NoError(b, err)
		file, err := os.Create(filepath.Join(folder, name))
		require.NoError(b, err)
		_, err = file.WriteString(head)
		for i := 0; i < count && err == nil; i++ {
			_, err = fmt.Fprintf(file, "%s%s", separator, bytes.ReplaceAll(text, []byte("namespace: prod\n"), fmt.Appendf(nil, "namespace: prod-%d\n", i)))
		}
		require.NoError(b, errors.Join(err, file.Close()))
		return file.Name()
	}
	for _, count := range []int{5000, 50_000} {
		dump, manifests := save("dump.yaml", "apiVersion: v1\nkind: List\nitems:\n", []any{live}, count, ""), save("manifests.yaml", "", config, count, "---\n")
		b.Run(fmt.Sprintf("case=deployments/side=%d", count), func(b *testing.B) {
			for b.Loop() {
				command := exec.Command(binary, "plan", "-f", manifests, "--live", dump, "--field-manager", "helm")
				output, err := command.Output()
				require.NoError(b, err)
				require.True(b, bytes.HasSuffix(output, fmt.Appendf(nil, "Plan: %d configured.\n", count)))
				b.ReportMetric(float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10), "peak-MiB")
			}
		})
	}
}
