package dryrun_test

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dryrun"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Run(m)) }

func TestTheClientSendsNothingButDryRuns(t *testing.T) {
	arrived := testcluster.Intercept(&rest.Config{Host: "http://127.0.0.1:1"},
		func(*http.Request, http.RoundTripper) (*http.Response, error) {
			return testcluster.Failure(http.StatusTeapot), nil
		})
	config, err := dryrun.Only(arrived)
	require.NoError(t, err)
	client, err := rest.HTTPClientFor(config)
	require.NoError(t, err)
	const pod = "/api/v1/namespaces/shop/pods/web"
	for line, isSent := range map[string]bool{
		"PATCH " + pod + "?dryRun=All":                   true,
		"PUT " + pod + "/status?dryRun=All":              true,
		"DELETE " + pod + "?dryRun=All":                  true,
		"PATCH " + pod:                                   false,
		"PATCH " + pod + "?dryRun=":                      false,
		"GET " + pod + "?dryRun=All":                     false,
		"DELETE " + pod + "?dryRun=All {}":               false,
		"DELETE /api/v1/namespaces/shop/pods?dryRun=All": false,
		"POST " + pod + "/exec?dryRun=All":               false,
		"POST " + pod + "/eviction?dryRun=All":           false,
		"POST " + pod + "/status/../proxy?dryRun=All":    false,
		"POST /logs?dryRun=All":                          false,
	} {
		words := append(strings.Fields(line), "")
		request, err := http.NewRequestWithContext(t.Context(), words[0], config.Host+words[1],
			strings.NewReader(words[2]))
		require.NoError(t, err)
		response, err := client.Do(request)
		if assert.Equal(t, isSent, err == nil, line) && isSent {
			require.NoError(t, response.Body.Close())
		}
	}
}

var withDryRuns = plan.Options{Manager: "ci", ServerDryRun: true}

func TestASidecarOfTheServersCountsAgainstAQuota(t *testing.T) {
	testcluster.OnBoth(t, func(t *testing.T, config *rest.Config) {
		w := testplan.New(t, config)
		injecting := testcluster.Webhook(t, func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
			return testcluster.Patched(`[{"op": "add", "path": "/spec/containers/-",
			  "value": {"name": "proxy", "image": "proxy:1", "resources": {"limits": {"memory": "64Mi"}}}}]`)
		})
		const rules = `rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]`
		w.Stock.Install(testcluster.WebhookConfiguration("Mutating", "mesh", w.Stock.Namespace, rules, injecting))
		quota := w.Stock.Apply("test",
			fixture.Named("v1", "ResourceQuota", "q", "spec: {hard: {limits.memory: 200Mi}}"))
		w.Stock.Patch("test",
			fixture.Merged(quota, "status: {hard: {limits.memory: 200Mi}, used: {limits.memory: '0'}}"), "status")
		w.Stock.Settle()

		web := fixture.Deployment("resources: {limits: {memory: 64Mi}}", "", "replicas: 2")
		assert.Empty(t, w.Plan(plan.Options{Manager: "ci"}, web).Prediction.StuckRollouts)
		planned := w.Plan(withDryRuns, web)
		require.Len(t, planned.Prediction.StuckRollouts, 1, planned.NotChecked)
		assert.Contains(t, planned.Prediction.StuckRollouts[0].Cause, "exceeded quota")
		assert.NotContains(t, planned.NotChecked, "mesh")
		assert.Nil(t, w.Stock.Get(web))
		assert.Empty(t, w.Stock.List("v1", "Pod"))
	})
}

func TestWhatRestsOnTheRunIsNotChecked(t *testing.T) {
	w := testplan.Simulated(t)
	planned := w.Plan(withDryRuns, api.NamespaceRef("new").Stub(), api.InNamespace(fixture.Settings(""), "new"))
	assert.Equal(t, "new created, settings created", planned.Outcomes())
	assert.Contains(t, planned.NotChecked,
		"which rests on what the run has yet to create or change: ConfigMap new/settings")
}

func TestTheServersResultIsComparedAndStored(t *testing.T) {
	w := testplan.Simulated(t)
	editing := testcluster.Webhook(t, func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
		return testcluster.Patched(`[{"op": "replace", "path": "/data/a", "value": "w"}]`)
	})
	const rules = `rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]`
	w.Stock.Install(testcluster.WebhookConfiguration("Mutating", "editor", w.Stock.Namespace, rules, editing))
	change := w.Plan(withDryRuns, fixture.Settings("a: v")).Changes[0]
	assert.Equal(t, []string{"the server's result differs at .data.a"}, change.Disagreements)
	assert.Equal(t, api.Object{"a": "w"}, change.Object.Object["data"])
}

func TestADryRunWithNoAnswerIsUnknown(t *testing.T) {
	w := testplan.Simulated(t)
	w.Config = testcluster.Intercept(w.Config, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method != http.MethodGet {
			return nil, errors.New("no route")
		}
		return next.RoundTrip(r)
	})
	assert.Equal(t, "settings unknown", w.Plan(withDryRuns, fixture.Settings("")).Outcomes())
}
