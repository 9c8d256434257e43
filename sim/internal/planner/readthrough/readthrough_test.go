package readthrough_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/internal/apihttp"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Run(m)) }

func onBoth(t *testing.T, test func(*testing.T, *testplan.World)) {
	testcluster.OnBoth(t, func(t *testing.T, config *rest.Config) { test(t, testplan.New(t, config)) })
}

var applying = api.Patch{Type: types.ApplyYAMLPatchType, Manager: "ci"}

func TestOnlyPlainReadsCanBeSent(t *testing.T) {
	config, err := readthrough.ReadOnly(testcluster.Stock(t).Config())
	require.NoError(t, err)
	transport, err := rest.TransportFor(config)
	require.NoError(t, err)
	const pods = "/api/v1/namespaces/default/pods"
	for line, isSent := range map[string]bool{
		"GET " + pods:                     true,
		"GET /version":                    true,
		"POST " + pods + "?dryRun=All":    false,
		"DELETE " + pods + "/p":           false,
		"GET " + pods + "/p/exec":         false,
		"GET " + pods + "/p/x/../attach":  false,
		"GET /api/v1/proxy/nodes/one/run": false,
	} {
		method, path, _ := strings.Cut(line, " ")
		response, err := transport.RoundTrip(httptest.NewRequest(method, config.Host+path, nil))
		if assert.Equal(t, isSent, err == nil, line) && isSent {
			require.NoError(t, response.Body.Close())
		}
	}
}

func TestEachThingIsReadOnceAndOnlyIfItIsAskedFor(t *testing.T) {
	onBoth(t, func(t *testing.T, w *testplan.World) {
		w.Stock.Apply("ci", fixture.Settings("a: v"))
		w.Stock.Apply("ci", fixture.Secret(""))
		var reads sync.Map
		w.Config = testcluster.Intercept(w.Config, func(r *http.Request, next http.RoundTripper) (*http.Response,
			error) {
			_, isRepeated := reads.LoadOrStore(r.URL.Path, true)
			assert.False(t, isRepeated && strings.Contains(r.URL.Path, "/namespaces/"), r.URL.Path)
			assert.NotContains(t, r.URL.Path, "secrets")
			return next.RoundTrip(r)
		})
		run := w.Simulate(cluster.SimulationOptions{})
		run.Client.Apply("ci", fixture.Settings("a: w"))
		run.Client.Apply("ci", fixture.ConfigMap("new", "{}").Object)
		listed := run.Client.List("v1", "ConfigMap")
		require.Len(t, listed, 2)
		assert.Equal(t, api.Object{"a": "w"}, listed[1]["data"])
		assert.Equal(t, api.Object{"a": "v"}, w.Stock.Get(fixture.Settings(""))["data"])
		assert.Contains(t, run.Get("/openapi/v3"), "apis/apps/v1")
		assert.Contains(t, run.Get("/version"), `"major":"1"`)
		assert.NoError(t, run.Predict(false).Err)
	})
}

func TestDiscoveryFollowsTheCRDsOfTheRun(t *testing.T) {
	onBoth(t, func(t *testing.T, w *testplan.World) {
		group := w.Stock.Namespace + ".example.com"
		crd := fixture.CRD(group, fixture.Version("v1", ""))
		w.Stock.Install(crd)
		w.Stock.Apply("ci", fixture.Widget(group+"/v1", ""))
		run := w.Simulate(cluster.SimulationOptions{})
		run.Client.Apply("test", fixture.CRD(group, fixture.Version("v1", ""), fixture.Version("v2", "")))
		assert.Contains(t, run.Get("/apis/"+group), `"preferredVersion":{"groupVersion":"`+group+`/v2"`)
		assert.NotNil(t, run.Client.Get(fixture.Widget(group+"/v2", "")))
		run.Client.Delete(crd)
		assert.Contains(t, run.Get("/apis/"+group+"/v1/widgets"), `"code":404`)
		assert.Equal(t, "widgets."+group+" deleted, w deleted", run.Predict(false).Outcomes())
	})
}

func TestWhatCannotBeToldMakesTheRunUnknown(t *testing.T) {
	onBoth(t, func(t *testing.T, w *testplan.World) {
		group := w.Stock.Namespace + ".example.com"
		crd := fixture.CRD(group, fixture.Version("v1", "a: {type: string}"),
			fixture.Version("v2", "b: {type: string}"))
		w.Stock.Install(testcluster.Converting(t, crd, map[string]string{"v1": "a", "v2": "b"}))
		for want, act := range map[string]func(testplan.Simulation){
			"no container runs": func(run testplan.Simulation) { run.Get("/api/v1/namespaces/a/pods/p/log") },
			"is not simulated":  func(run testplan.Simulation) { run.Get("/metrics") },
			"conversion webhook": func(run testplan.Simulation) {
				_, _ = run.Client.Send(fixture.Widget(group+"/v2", "b: v"), applying)
			},
		} {
			run := w.Simulate(cluster.SimulationOptions{})
			act(run)
			assert.ErrorIs(t, run.Predict(false).Err, plan.ErrUnknown)
			assert.ErrorContains(t, run.Predict(false).Err, want)
		}
	})
}

func TestAdmissionGoesOnWithoutWhatItMayNotRead(t *testing.T) {
	onBoth(t, func(t *testing.T, w *testplan.World) {
		group := w.Stock.Namespace + ".example.com"
		w.Stock.Install(fixture.CRD(group, fixture.Version("v1", "size: {type: string}")))
		w.Config = w.Stock.As(w.Config, "reader", `{apiGroups: ["*"], resources: [pods, widgets], verbs: [get]}`)
		run := w.Simulate(cluster.SimulationOptions{})
		run.Client.Apply("ci", fixture.Pod("p", ""))
		run.Client.Apply("ci", fixture.Widget(group+"/v1", "size: big"))
		planned := run.Predict(false)
		require.NoError(t, planned.Err)
		assert.Contains(t, planned.NotChecked, "what could not be read (forbidden)")
		run.Offline().Client.Apply("ci", fixture.Widget(group+"/v1", "size: small"))

		run.Get("/api/v1/namespaces/" + w.Stock.Namespace)
		assert.ErrorContains(t, run.Predict(false).Err, "the permission to get namespaces is missing")
	})
}

func TestADumpAnswersOnlyWhatItWasTakenFor(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Apply("ci", fixture.Settings("a: v"))
	w.Stock.Apply("ci", fixture.Secret("stringData: {a: v}"))
	run := w.Simulate(cluster.SimulationOptions{})
	run.Client.Get(fixture.Secret(""))
	run.Client.List("v1", "ConfigMap")
	run.Client.Delete(fixture.Settings(""))

	offline := run.Offline()
	assert.Len(t, offline.Client.List("v1", "ConfigMap"), 1)
	offline.Client.Delete(fixture.Settings(""))
	require.NoError(t, offline.Predict(false).Err)
	prefix := "/api/v1/namespaces/" + w.Stock.Namespace
	assert.NotContains(t, offline.Get(prefix+"/secrets/login"), `"dg=="`)
	assert.Contains(t, offline.Predict(false).NotChecked, "stand-ins")
	assert.Contains(t, offline.Get(prefix+"/pods"), "the dump was not taken for it")
}

func TestAKindThatIsNotSimulatedCanOnlyBeRead(t *testing.T) {
	w := testplan.Simulated(t)
	const metrics = "/apis/metrics.example/v1"
	w.Config = testcluster.Intercept(w.Config, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		aggregated := metav1.APIResourceList{GroupVersion: "metrics.example/v1",
			APIResources: []metav1.APIResource{{Name: "loads", Kind: "Load", Verbs: []string{"get", "list"}}}}
		recorder := httptest.NewRecorder()
		switch r.URL.Path {
		case "/apis", metrics:
			apihttp.ServeDiscovery(recorder, r, append(w.Simulator.Discovery(), aggregated))
		case metrics + "/loads":
			apihttp.Respond(recorder, http.StatusOK, fixture.Map("items: [{metadata: {name: high}}]"))
		default:
			return next.RoundTrip(r)
		}
		return recorder.Result(), nil
	})
	run := w.Simulate(cluster.SimulationOptions{})
	assert.Contains(t, run.Get(metrics+"/loads"), `"name":"high"`)
	assert.Contains(t, run.Get(metrics+"/loads/absent"), `"code":404`)
	require.NoError(t, run.Predict(false).Err)
	_, _ = run.Client.Send(fixture.Named("metrics.example/v1", "Load", "high", ""), applying)
	assert.ErrorContains(t, run.Predict(false).Err, "aggregated API")
}
