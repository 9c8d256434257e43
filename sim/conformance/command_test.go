//go:build linux

package conformance

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

// buildCommand also hides the user's kubeconfig from what the benchmark runs.
func buildCommand(b *testing.B) string {
	binary := filepath.Join(b.TempDir(), "ssa-sim")
	build := exec.Command("go", "build", "-ldflags", "-s -w", "-o", binary, fixture.Path("cmd/ssa-sim"))
	output, err := build.CombinedOutput()
	require.NoError(b, err, "%s", output)
	b.Setenv("KUBECONFIG", filepath.Join(b.TempDir(), "none"))
	return binary
}

// measureProcess reports the CPU time and the peak memory of a command, which must print a text.
func measureProcess(b *testing.B, name, side string, want string, args ...string) {
	b.Run(fmt.Sprintf("case=%s/side=%s", name, side), func(b *testing.B) {
		printed := filepath.Join(b.TempDir(), "output")
		for b.Loop() {
			output, err := os.Create(printed)
			require.NoError(b, err)
			command := exec.Command(args[0], args[1:]...)
			command.Stdout = output
			command.Stderr = output
			require.NoError(b, errors.Join(command.Run(), output.Close()))
			ended := command.ProcessState
			// Memory of ours would count towards the next peak.
			require.NoError(b, exec.Command("grep", "-qF", want, printed).Run(), "it did not print %q", want)
			b.ReportMetric((ended.UserTime() + ended.SystemTime()).Seconds(), "cpu-s")
			b.ReportMetric(float64(ended.SysUsage().(*syscall.Rusage).Maxrss>>10), "peak-MiB")
		}
	})
}

func BenchmarkProcess(b *testing.B) {
	kubectl := filepath.Join(testcluster.Binaries(b), "kubectl")
	binary := buildCommand(b)
	fixture.Measure(b, "start", "replay", func() {
		require.NoError(b, exec.Command(binary, "replay", fixture.Path("examples/unset-a-field.yaml")).Run())
	})
	fixture.Measure(b, "start", "kubectl-version", func() {
		require.NoError(b, exec.Command(kubectl, "version", "--client").Run())
	})
}

// A layout is a way to save many objects in one file.
type layout struct {
	name, head, separator, tail string
	encode                      func(object) ([]byte, error)
}

var (
	yamlDocuments = layout{name: "documents", separator: "---\n", encode: func(o object) ([]byte, error) {
		return yaml.Marshal(o)
	}}
	yamlList = layout{
		name: "yaml",
		head: "apiVersion: v1\nkind: List\nitems:\n",
		encode: func(o object) ([]byte, error) {
			return yaml.Marshal([]object{o})
		},
	}
	indentedList = layout{name: "indented-yaml", head: yamlList.head, encode: func(o object) ([]byte, error) {
		text, err := yamlList.encode(o)
		return append(bytes.ReplaceAll(append([]byte("  "), bytes.TrimSpace(text)...), []byte("\n"), []byte("\n  ")),
			'\n'), err
	}}
	jsonList = layout{
		name:      "json",
		head:      `{"apiVersion": "v1", "items": [`,
		separator: ",\n",
		tail:      `], "kind": "List"}`,
		encode: func(o object) ([]byte, error) {
			return json.MarshalIndent(o, "        ", "    ")
		},
	}
)

// save writes copies of an object, each in a namespace of its own.
func (l layout) save(b *testing.B, path string, o object, count int) string {
	text, err := l.encode(jsonvalue.With(o, "NAMESPACE", "metadata", "namespace"))
	require.NoError(b, err)
	file, err := os.Create(path)
	require.NoError(b, err)
	for i, before := 0, l.head; i < count && err == nil; i, before = i+1, l.separator {
		_, err = fmt.Fprintf(file, "%s%s", before,
			bytes.Replace(text, []byte("NAMESPACE"), fmt.Appendf(nil, "prod-%d", i), 1))
	}
	_, tailErr := file.WriteString(l.tail)
	require.NoError(b, errors.Join(err, tailErr, file.Close()))
	return path
}

// changedDeployments saves manifests that give a new image to each of so many Deployments, and returns the live one
// too.
func changedDeployments(b *testing.B, count int) (manifests string, live object) {
	config := deployment()
	created, err := newSimulator(b).Do(b.Context(),
		sim.Request{Verb: sim.Apply, Manager: "helm", Object: api.Wrap(config)})
	require.NoError(b, err)
	fixture.FirstContainer(config)["image"] = "shop:1.5.0"
	return yamlDocuments.save(b, filepath.Join(b.TempDir(), "manifests.yaml"), config, count), created.Object.Object
}

// BenchmarkPlan has as its peer kubectl, which only reads the same files and labels the objects.
func BenchmarkPlan(b *testing.B) {
	kubectl := filepath.Join(testcluster.Binaries(b), "kubectl")
	binary := buildCommand(b)
	manifests, live := changedDeployments(b, 2000)
	dump := yamlList.save(b, filepath.Join(b.TempDir(), "dump.yaml"), live, 2000)
	measureProcess(b, "2000", "plan", "Plan: 2000 configured.", binary, "plan", "-f", manifests, "--live", dump,
		"--field-manager", "helm")
	measureProcess(b, "2000", "kubectl-label", "deployment.apps/shop", kubectl, "label", "--local", "-f", manifests,
		"-f", dump, "a=b", "-o", "name")
}

func BenchmarkLargeDump(b *testing.B) {
	binary := buildCommand(b)
	dump := filepath.Join(b.TempDir(), "dump")
	manifests, live := changedDeployments(b, 50_000)
	for _, l := range []layout{yamlList, indentedList, jsonList} {
		l.save(b, dump, live, 50_000)
		measureProcess(b, "plan", l.name, "Plan: 50000 configured.", binary, "plan", "-f", manifests, "--live", dump,
			"--field-manager", "helm")
	}
	kind, err := builtin.Schemas().Type(api.RefTo(live).GVK())
	require.NoError(b, err)
	paused := api.Wrap(jsonvalue.With(live, true, "spec", "paused"))
	byHand, err := merge.Update(kind, api.Wrap(live), paused, merge.Options{Manager: "kubectl-edit"})
	require.NoError(b, err)
	for _, l := range []layout{yamlList, jsonList} {
		measureProcess(b, "audit", l.name, "will remove: 50000", binary, "audit", "-A",
			l.save(b, dump, byHand.Object, 50_000))
	}
	measureProcess(b, "audit", "json-output", "prod-49999", binary, "audit", "-A", "-o", "json", dump)
}

// BenchmarkAliases is the refusal of 106 kB that would expand to 150 MB.
func BenchmarkAliases(b *testing.B) {
	binary := buildCommand(b)
	file := filepath.Join(b.TempDir(), "aliases.yaml")
	require.NoError(b, os.WriteFile(file,
		[]byte("a: &a "+strings.Repeat("x", 100_000)+"\nb: ["+strings.Repeat("*a, ", 1500)+"]"), 0o600))
	fixture.Measure(b, "refusal", "version", func() { require.NoError(b, exec.Command(binary, "version").Run()) })
	fixture.Measure(b, "refusal", "markers-strip", func() {
		output, _ := exec.Command(binary, "markers", "strip", "-f", file).CombinedOutput()
		require.Contains(b, string(output), "aliases expand")
	})
}
