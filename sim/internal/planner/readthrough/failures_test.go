package readthrough_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/discovery"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

func page(code int, contentType, body string) *http.Response {
	recorder := httptest.NewRecorder()
	recorder.Header().Set("Content-Type", contentType)
	recorder.WriteHeader(code)
	_, _ = recorder.WriteString(body) // A recorder takes every write.
	return recorder.Result()
}

var failedReads = map[string]func() *http.Response{
	"429":             func() *http.Response { return testcluster.Failure(http.StatusTooManyRequests) },
	"500":             func() *http.Response { return testcluster.Failure(http.StatusInternalServerError) },
	"503":             func() *http.Response { return testcluster.Failure(http.StatusServiceUnavailable) },
	"a gateway's 403": func() *http.Response { return page(http.StatusForbidden, "text/plain", "forbidden") },
	"a gateway's 404": func() *http.Response {
		return page(http.StatusNotFound, "text/html", "<h1>Not here</h1>")
	},
	"a page to sign in": func() *http.Response { return page(http.StatusOK, "text/html", "<h1>Sign in</h1>") },
	"a request to sign in": func() *http.Response {
		return page(http.StatusOK, "application/json", `{"message": "hi"}`)
	},
}

// failing returns a world in which the reads of the paths with some ending fail.
func failing(w *testplan.World, t *testing.T, ending string, answer func() *http.Response) *testplan.World {
	fork := w.Fork(t)
	fork.Config = testcluster.Intercept(fork.Config,
		func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, ending) {
				return answer(), nil
			}
			return next.RoundTrip(r)
		})
	return fork
}

func TestAReadThatFailsIsNoAllClearWhoeverWantedIt(t *testing.T) {
	healthy := testplan.Simulated(t)
	healthy.Stock.Apply("ci", fixture.Secret(""))
	endings := []string{
		"/validatingadmissionpolicybindings", "/resourcequotas", "/" + healthy.Stock.Namespace, "/replicasets",
	}
	for name, answer := range failedReads {
		for _, ending := range endings {
			run := failing(healthy, t, ending, answer).Simulate(cluster.SimulationOptions{})
			_, _ = run.Client.Send(fixture.Settings(""), applying)
			run.Client.Delete(fixture.Secret(""))
			assert.ErrorIs(t, run.Predict(false).Err, plan.ErrUnknown, "%s for %s", name, ending)
		}
	}
}

func TestAReadThatFailsIsNoAllClearForManifests(t *testing.T) {
	healthy := testplan.Simulated(t)
	options := plan.Options{Manager: "ci"}
	for name, answer := range failedReads {
		for _, ending := range []string{
			"/validatingadmissionpolicies", "/admissionregistration.k8s.io/v1", "/settings",
		} {
			w := failing(healthy, t, ending, answer)
			var live []plan.Document
			failing, err := cluster.Read(t.Context(), w.Config, cluster.ReadOptions{Namespace: w.Stock.Namespace})
			if err == nil {
				live, err = plan.Dump(t.Context(), testplan.Documents(fixture.Settings("")), failing, options)
			}
			if live != nil {
				err = testplan.Run(options, testplan.Documents(fixture.Settings("")), live).Err
			}
			assert.Error(t, err, "%s for %s", name, ending)
		}
	}
}

func TestOpenAPIIsAskedForAgainIfTheClusterIsBusy(t *testing.T) {
	w := testplan.Simulated(t)
	var asked atomic.Int32
	w.Config = testcluster.Intercept(w.Config, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.URL.Path != "/openapi/v3" || asked.Add(1) > 1 {
			return next.RoundTrip(r)
		}
		busy := testcluster.Failure(http.StatusTooManyRequests)
		busy.Header.Set("Retry-After", "0")
		return busy, nil
	})
	run := w.Simulate(cluster.SimulationOptions{})
	assert.Contains(t, run.Get("/openapi/v3"), "apis/apps/v1")
	assert.NoError(t, run.Predict(false).Err)
}

func TestAfterATimeoutNoOtherReadIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := testplan.Simulated(t)
		var hung atomic.Int32
		w.Config = testcluster.Intercept(w.Config,
			func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
				if !strings.Contains(r.URL.Path, "/configmaps") {
					return next.RoundTrip(r)
				}
				hung.Add(1)
				<-r.Context().Done()
				return nil, context.Cause(r.Context())
			})
		run := w.Simulate(cluster.SimulationOptions{})
		for _, name := range []string{"a", "b"} {
			run.Get("/api/v1/namespaces/default/configmaps/" + name)
		}
		assert.ErrorContains(t, run.Predict(true).Err, "no answer came within 30s")
		assert.EqualValues(t, 1, hung.Load())
	})
}

func TestAnOwnerThatCannotBeReadIsNotGone(t *testing.T) {
	onBoth(t, func(t *testing.T, w *testplan.World) {
		owner := w.Stock.Apply("ci", fixture.Named("v1", "ServiceAccount", "bot", ""))
		w.Stock.Apply("owner", fixture.Merged(fixture.Settings(""), "metadata: {ownerReferences: [{apiVersion: v1, "+
			"kind: ServiceAccount, name: bot, uid: "+api.Metadata(owner, "uid")+"}]}"))
		w.Config = w.Stock.As(w.Config, "reader", `{apiGroups: [""], resources: [configmaps], verbs: [get]}`)
		run := w.Simulate(cluster.SimulationOptions{})
		run.Client.Apply("ci", fixture.Settings("a: v"))
		assert.Equal(t, "settings configured", run.Predict(false).Outcomes())
	})
}

func TestDiscoveryHasTheClustersOrder(t *testing.T) {
	w := testplan.Simulated(t)
	want, err := discovery.NewDiscoveryClientForConfigOrDie(w.Config).ServerGroups()
	require.NoError(t, err)
	run := w.Simulate(cluster.SimulationOptions{})
	for _, simulation := range []*cluster.Simulation{run.Simulation, run.Offline().Simulation} {
		groups, err := discovery.NewDiscoveryClientForConfigOrDie(simulation.Config()).ServerGroups()
		require.NoError(t, err)
		assert.Equal(t, want.Groups, groups.Groups)
	}
}
