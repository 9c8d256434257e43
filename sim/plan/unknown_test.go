package plan_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

func TestWhatADumpWasNotTakenForIsUnknownAndFailed(t *testing.T) {
	w := testplan.Simulated(t)
	planned := testplan.Run(asCI, testplan.Documents(fixture.Secret("")), w.Dump(asCI, fixture.Settings("")))
	require.ErrorIs(t, planned.Err, plan.ErrUnknown)
	assert.Equal(t, "login unknown", planned.Outcomes())
	assert.True(t, planned.Changes[0].Outcome.Failed())
}

// forbid makes the world's dumps fail to read the paths that hold a text.
func forbid(w *testplan.World, part string) {
	w.Config = testcluster.Intercept(w.Config, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.Contains(r.URL.Path, part) {
			return testcluster.Failure(http.StatusForbidden), nil
		}
		return next.RoundTrip(r)
	})
}

func TestAnObjectThatMayNotBeReadIsUnknown(t *testing.T) {
	w := testplan.Simulated(t)
	forbid(w, "/secrets")
	forbid(w, "/resourcequotas")
	planned := w.Plan(asCI, fixture.Secret(""), fixture.Settings(""))
	assert.Equal(t, "login unknown, settings created", planned.Outcomes())
	assert.Contains(t, planned.NotChecked, "what could not be read (forbidden): ResourceQuota")
}

func TestARefusalThatRestsOnSomethingUnreadIsUnknown(t *testing.T) {
	w := testplan.Simulated(t)
	pod := fixture.Pod("p", "serviceAccountName: robot")
	assert.Equal(t, "p rejected", w.Plan(asCI, pod).Outcomes())
	forbid(w, "/serviceaccounts")
	assert.Equal(t, "p unknown", w.Plan(asCI, pod).Outcomes())
}

func TestAConversionWebhookMakesAnObjectUnknown(t *testing.T) {
	w := testplan.Simulated(t)
	crd := fixture.CRD("example.com", fixture.Version("v1", "a: {type: string}"),
		fixture.Version("v2", "b: {type: string}"))
	w.Stock.Install(testcluster.Converting(t, crd, map[string]string{"v1": "a", "v2": "b"}))
	w.Stock.Apply("other", fixture.Widget("example.com/v1", "a: x"))
	assert.Equal(t, "w unknown", w.Plan(asCI, fixture.Widget("example.com/v2", "b: x")).Outcomes())
}

func TestRedactedValuesDecideNothing(t *testing.T) {
	w := testplan.Simulated(t)
	w.Redact = true
	w.Stock.Apply("ci", fixture.Secret("data: {ours: YQ==}"))
	w.Stock.Apply("other", fixture.Secret("data: {theirs: YQ==}"))
	planned := w.Plan(asCI, fixture.Secret("data: {ours: Yg==}"))
	assert.Equal(t, "login unchanged", planned.Outcomes())
	assert.Contains(t, planned.NotChecked, "the values of redacted Secrets")
	assert.Equal(t, "login unknown", w.Plan(asCI, fixture.Secret("data: {theirs: Yg==}")).Outcomes())
}

func TestAWrongDumpGivesAWarning(t *testing.T) {
	w := testplan.Simulated(t)
	live := []api.Object{w.Stock.Apply("ci", fixture.Settings("k: v"))}
	assert.Contains(t, offline(asCI, live, fixture.Settings("")).JSON(), "is -n missing?")
	assert.Contains(t, offline(asCI, live, fixture.Secret("")).JSON(), "none of the objects")
	assert.Empty(t, offline(asCI, live, w.Stock.In(fixture.Settings(""))).Changes[0].Warnings)
	assert.ErrorIs(t, offline(asCI, []api.Object{fixture.Settings("")}, fixture.Settings("")).Err, plan.ErrNoOwners)
}
