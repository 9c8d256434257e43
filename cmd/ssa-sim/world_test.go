package main

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

// A story prepares a namespace, and then runs the command as a user would. Where it predicts a tool, the tool itself
// is the reference. Each story runs on the simulator and, if one is wanted, on a real server.

// A world is where a story takes place: a cluster, a namespace and a folder.
type world struct {
	*testing.T
	stock  *testcluster.Client
	config *rest.Config
	folder string
	env    []string
}

const unset = "{k8s_io__value: unset}"

func newWorld(t *testing.T, config *rest.Config) *world {
	w := &world{T: t, stock: testcluster.NewClient(t, config), config: config, folder: t.TempDir()}
	w.env = append(os.Environ(), "HOME="+w.folder, "NS="+w.stock.Namespace, "KUBECTL_APPLYSET=true")
	w.connect(config)
	return w
}

func story(t *testing.T, tell func(w *world)) {
	testcluster.OnBoth(t, func(t *testing.T, config *rest.Config) { tell(newWorld(t, config)) })
}

// storyWithTools has kubectl and Helm on its PATH.
func storyWithTools(t *testing.T, tell func(w *world)) {
	path := testcluster.Binaries(t) + string(os.PathListSeparator) + os.Getenv("PATH")
	story(t, func(w *world) {
		w.env = append(w.env, "PATH="+path)
		tell(w)
	})
}

// connect gives the later commands another way to the cluster.
func (w *world) connect(config *rest.Config) {
	w.env = append(w.env, "KUBECONFIG="+testcluster.OnLoopback(w, config))
}

// A printout is all that a command leaves.
type printout struct {
	stdout, stderr string
	status         int
}

func (p printout) String() string { return p.stdout + p.stderr }

// run runs a shell line, in which $NS is the namespace.
func (w *world) run(line string) printout {
	w.Helper()
	var stdout, stderr strings.Builder
	shell := exec.CommandContext(w.Context(), "bash", "-o", "pipefail", "-c", line)
	shell.Dir = w.folder
	shell.Env = w.env
	shell.Stdout = &stdout
	shell.Stderr = &stderr
	if err := shell.Run(); !errors.As(err, new(*exec.ExitError)) {
		require.NoError(w, err)
	}
	return printout{stdout.String(), stderr.String(), shell.ProcessState.ExitCode()}
}

// exits requires an exit status, and returns all that was printed.
func (w *world) exits(status int, line string) string {
	w.Helper()
	done := w.run(line)
	require.Equal(w, status, done.status, "%s\n%v", line, done)
	return done.String()
}

// must requires success, and returns the standard output.
func (w *world) must(line string) string {
	w.Helper()
	done := w.run(line)
	require.Zero(w, done.status, "%s\n%v", line, done)
	return done.stdout
}

func (w *world) writeText(name, text string) {
	w.Helper()
	path := filepath.Join(w.folder, name)
	require.NoError(w, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(w, os.WriteFile(path, []byte(text), 0o600))
}

func (w *world) write(name string, objects ...api.Object) {
	w.writeText(name, fixture.JSON(objects...))
}

func (w *world) chart(objects ...api.Object) {
	w.writeText("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	w.write("chart/templates/all.yaml", objects...)
}

func configMap(name, data string) api.Object { return fixture.ConfigMap(name, "{"+data+"}").Object }

// withEnv returns the Deployment with some variables.
func withEnv(names ...string) api.Object {
	var variables []string
	for _, name := range names {
		variables = append(variables, "{name: "+name+", value: x}")
	}
	return fixture.Deployment("env: ["+strings.Join(variables, ", ")+"]", "", "")
}

func (w *world) data(name string) any { return w.stock.Get(configMap(name, ""))["data"] }

func jsonLines(text string) (lines []api.Object) {
	for line := range strings.Lines(text) {
		lines = append(lines, fixture.Map(line))
	}
	return lines
}

// objects returns what the stories deploy, by kind and name.
func (w *world) objects() map[string]api.Object {
	found := map[string]api.Object{}
	for kind, apiVersion := range map[string]string{"ConfigMap": "v1", "Deployment": "apps/v1", "Job": "batch/v1"} {
		for _, object := range w.stock.List(apiVersion, kind) {
			found[kind+"/"+api.Metadata(object, "name")] = object
		}
	}
	return found
}

// essence leaves out the annotation of client-side apply, which a server rewrites.
func essence(object api.Object) api.Object {
	object = jsonvalue.With(object, nil, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	return jsonvalue.With(testplan.Essence(object), nil, "metadata", "generation")
}

// predicts requires some plans, which print JSON, to succeed just when a command does, and to have its results. If the
// command fails, it must name what each plan has failed on.
func (w *world) predicts(planning, command string, morePlanning ...string) {
	w.Helper()
	before := w.objects()
	var plans []printout
	for _, line := range append(morePlanning, planning) {
		plans = append(plans, w.run(line))
	}
	require.Equal(w, before, w.objects(), "a plan has written")
	done := w.run(command)
	after := w.objects()
	for _, planned := range plans {
		require.Equal(w, min(done.status, 1), planned.status, "the plan: %v\nthe command: %v", planned, done)
		if done.status != 0 {
			w.requireSameCause(planned, done)
			continue
		}
		predicted := afterPlan(before, planned.stdout)
		require.ElementsMatch(w, slices.Collect(maps.Keys(after)), slices.Collect(maps.Keys(predicted)))
		for key, object := range after {
			assert.Equal(w, essence(object), essence(predicted[key]), key)
		}
	}
}

func afterPlan(before map[string]api.Object, plan string) map[string]api.Object {
	predicted := maps.Clone(before)
	for _, line := range jsonLines(plan) {
		kind := jsonvalue.TextAt(line, "target", "kind")
		key := kind + "/" + jsonvalue.TextAt(line, "target", "name")
		if line["outcome"] == "deleted" {
			delete(predicted, key)
		} else if line["object"] != nil && slices.Contains([]string{"ConfigMap", "Deployment", "Job"}, kind) {
			predicted[key] = jsonvalue.MapAt(line, "object")
		}
	}
	return predicted
}

// requireSameCause looks in a command's error for the fields of the plan's first failure, or else for its object. A
// plan that has no failed object must have the command's own last line.
func (w *world) requireSameCause(planned, done printout) {
	w.Helper()
	for _, line := range jsonLines(planned.stdout) {
		causes := jsonvalue.ListAt(line, "status", "details", "causes")
		for _, cause := range causes {
			require.Contains(w, done.String(), jsonvalue.TextAt(cause, "field"), "the plan: %v", planned)
		}
		if line["status"] == nil {
			continue
		}
		name := cmp.Or(jsonvalue.TextAt(line, "status", "details", "name"), jsonvalue.TextAt(line, "target", "name"))
		isSame := causes != nil || strings.Contains(done.String(), name)
		require.True(w, isSame, "the plan: %v\nthe command: %v", planned, done)
		return
	}
	lines := strings.Split(strings.TrimSpace(done.stderr), "\n")
	require.Contains(w, planned.stderr, lines[len(lines)-1])
}

// predictsCommand plans a command by running it.
func (w *world) predictsCommand(command string) {
	w.Helper()
	w.predicts("ssa-sim plan -o json -- "+command, command)
}

// predictsHelm plans an upgrade from its manifests, and by running it.
func (w *world) predictsHelm(flags string) {
	w.Helper()
	upgrade := "helm upgrade --install shop chart -n $NS " + flags
	imitation := "helm template shop chart -n $NS --include-crds | ssa-sim plan -o json -f - -n $NS " +
		"--helm-release shop " + flags
	w.predicts("ssa-sim plan -o json -- "+upgrade, upgrade, imitation)
}

// afterFirstWrite has something happen just after the first write of the later commands.
func (w *world) afterFirstWrite(event func()) {
	var once sync.Once
	w.connect(testcluster.Intercept(w.config, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(r)
		if err == nil && testcluster.IsWrite(r) && response.StatusCode < http.StatusBadRequest {
			once.Do(event)
		}
		return response, err
	}))
}
