//go:build linux

package conformance

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

// largeChart saves a chart of Deployments and ConfigMaps, all of which change with the value "revision".
func largeChart(b *testing.B, workloads, configMaps int) string {
	template := fixture.Deployment("image: 'shop:{{ .Values.revision }}'", "", "replicas: 2")
	var objects []object
	for i := range workloads {
		name := fmt.Sprint("shop-", i)
		workload := jsonvalue.With(template, name, "metadata", "name")
		workload = jsonvalue.With(workload, name, "spec", "selector", "matchLabels", "instance")
		objects = append(objects, jsonvalue.With(workload, name, "spec", "template", "metadata", "labels", "instance"))
	}
	for i := range configMaps {
		objects = append(objects, configMap(fmt.Sprint("shop-", i), "{revision: '{{ .Values.revision }}'}"))
	}
	chart := b.TempDir()
	require.NoError(b, os.CopyFS(chart, fstest.MapFS{
		"Chart.yaml":         {Data: []byte("{apiVersion: v2, name: shop, version: 1.0.0}")},
		"templates/all.yaml": {Data: []byte(fixture.JSON(objects...))},
	}))
	return chart
}

// A helmRelease is on a real server, and has a new revision each time that it is upgraded.
type helmRelease struct {
	stock               *testcluster.Client
	binary, helm, chart string
	revision            int
}

func installRelease(b *testing.B, chart string) *helmRelease {
	r := &helmRelease{
		stock:  testcluster.NewClient(b, testcluster.Config(b)),
		binary: buildCommand(b),
		helm:   filepath.Join(testcluster.Binaries(b), "helm"),
		chart:  chart,
	}
	b.Setenv("KUBECONFIG", testcluster.Kubeconfig(b))
	timed(b, r.upgrade()...)
	return r
}

func (r *helmRelease) arguments() []string {
	r.revision++
	return []string{"shop", r.chart, "-n", r.stock.Namespace, "--set", fmt.Sprint("revision=", r.revision)}
}

// upgrade returns the words of a command, after some others.
func (r *helmRelease) upgrade(before ...string) []string {
	return slices.Concat(before, []string{r.helm, "upgrade", "--install", "--history-max", "2"}, r.arguments())
}

func timed(b *testing.B, words ...string) (output string, seconds float64) {
	began := time.Now()
	printed, err := exec.Command(words[0], words[1:]...).CombinedOutput()
	require.NoError(b, err, "%s", printed)
	return string(printed), time.Since(began).Seconds()
}

// inTurns plans an upgrade by its command, plans it from its manifests, and runs it.
func (r *helmRelease) inTurns(b *testing.B, want string) {
	const turns = 4
	var byCommand, byManifests, running float64
	manifests := filepath.Join(b.TempDir(), "rendered.yaml")
	for range turns {
		report, seconds := timed(b, r.upgrade(r.binary, "plan", "--")...)
		require.Contains(b, report, want)
		byCommand += seconds

		rendered, _ := timed(b, append([]string{r.helm, "template"}, r.arguments()...)...)
		require.NoError(b, os.WriteFile(manifests, []byte(rendered), 0o600))
		report, seconds = timed(b, r.binary, "plan", "-f", manifests, "-n", r.stock.Namespace, "--helm-release", "shop")
		require.Contains(b, report, want)
		byManifests += seconds

		_, seconds = timed(b, r.upgrade()...)
		running += seconds
	}
	b.ReportMetric(byCommand/turns, "command-s")
	b.ReportMetric(byManifests/turns, "manifests-s")
	b.ReportMetric(running/turns, "helm-s")
}

// measure takes its turns first alone, and then among 20,000 other objects in the release's namespace.
func (r *helmRelease) measure(b *testing.B, want string) {
	b.Run("alone", func(b *testing.B) { r.inTurns(b, want) })
	for i := range 20_000 {
		r.stock.Create("test", configMap(fmt.Sprint("unrelated-", i), "{key: value}"))
	}
	b.Run("among-20000", func(b *testing.B) { r.inTurns(b, want) })
	everythingRead, _ := timed(b, r.upgrade(r.binary, "dump", "--")...)
	require.NotContains(b, everythingRead, "unrelated-")
}

func BenchmarkUpgrade(b *testing.B) {
	installRelease(b, largeChart(b, 200, 0)).measure(b, "200 configured")
}

// BenchmarkDistance has each request wait for 50 ms.
func BenchmarkDistance(b *testing.B) {
	release := installRelease(b, largeChart(b, 20, 80))
	delay := func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		time.Sleep(50 * time.Millisecond)
		return next.RoundTrip(r)
	}
	b.Setenv("KUBECONFIG", testcluster.OnLoopback(b, testcluster.Intercept(testcluster.Config(b), delay)))
	release.measure(b, "100 configured")
}
