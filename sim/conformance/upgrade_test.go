//go:build linux

package conformance

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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

// BenchmarkUpgrade plans a Helm upgrade and runs it, in turns: first alone, and then among 20,000 other objects in
// its namespace.
func BenchmarkUpgrade(b *testing.B) {
	binary := buildCommand(b)
	helm := filepath.Join(testcluster.Binaries(b), "helm")
	stock := testcluster.NewClient(b, testcluster.Config(b))
	b.Setenv("KUBECONFIG", testcluster.Kubeconfig(b))
	chart := largeChart(b, 200, 0)
	revision := 0
	upgrade := func(before ...string) (output string, seconds float64) {
		revision++
		words := append(before, helm, "upgrade", "--install", "shop", chart, "-n", stock.Namespace,
			"--history-max", "2", "--set", fmt.Sprint("revision=", revision))
		began := time.Now()
		printed, err := exec.Command(words[0], words[1:]...).CombinedOutput()
		require.NoError(b, err, "%s", printed)
		return string(printed), time.Since(began).Seconds()
	}
	inTurns := func(b *testing.B) {
		var planning, running float64
		for range 4 {
			report, seconds := upgrade(binary, "plan", "--")
			require.Contains(b, report, "200 configured")
			planning += seconds
			_, seconds = upgrade()
			running += seconds
		}
		b.ReportMetric(planning/4, "plan-s")
		b.ReportMetric(running/4, "helm-s")
		b.ReportMetric(planning/running, "plan/helm")
	}
	upgrade()
	b.Run("alone", inTurns)
	for i := range 20_000 {
		stock.Create("test", configMap(fmt.Sprint("unrelated-", i), "{key: value}"))
	}
	b.Run("among-20000", inTurns)
	everythingRead, _ := upgrade(binary, "dump", "--")
	require.NotContains(b, everythingRead, "unrelated-")
}
