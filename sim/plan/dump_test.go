package plan_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

func textOf(documents []plan.Document) string {
	var text strings.Builder
	for _, document := range documents {
		text.Write(document.JSON)
	}
	return text.String()
}

func TestADumpOnlyReadsAndIsRedactedByDefault(t *testing.T) {
	onBoth(t, func(t *testing.T, w *testplan.World) {
		w.Stock.Apply("ci", fixture.Secret("stringData: {password: hunter2}"))
		w.Config = testcluster.Intercept(w.Config,
			func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
				assert.Equal(t, http.MethodGet, r.Method)
				return next.RoundTrip(r)
			})
		for _, w.Redact = range []bool{false, true} {
			text := textOf(w.Dump(plan.Options{HelmRelease: "shop"}, fixture.Secret("")))
			assert.Contains(t, text, `"name":"login"`)
			assert.Equal(t, w.Redact, !strings.Contains(text, "aHVudGVyMg"))
		}
	})
}

func TestADumpHasTheMembersOfAnApplySetAndTheSchemas(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Install(fixture.CRD("example.com", fixture.Version("v1", "")))
	options := plan.Options{Manager: "ci", ApplySet: "set"}
	w.Predict(options, fixture.Settings(""), fixture.Widget("example.com/v1", ""))
	text := textOf(w.Dump(options, fixture.Widget("example.com/v1", "")))
	assert.Contains(t, text, `"name":"settings"`)
	assert.Contains(t, text, `"name":"widgets.example.com"`)
}

func TestADumpHasTheObjectsOfTheReleaseThatLeave(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Apply("helm", fixture.Secret(""))
	w.Stock.Apply("helm", testplan.Record("deployed", "ssa", fixture.Secret("")))
	assert.Contains(t, textOf(w.Dump(plan.Options{HelmRelease: "shop"}, fixture.Settings(""))), `"name":"login"`)
}
