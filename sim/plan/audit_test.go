package plan_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

func TestAClusterAndItsDumpGiveTheSameTriedFindings(t *testing.T) {
	w := testplan.Simulated(t)
	crd := fixture.CRD("example.com", fixture.Version("v1", "a: {type: string}, b: {type: string}"),
		fixture.Version("v2", "a: {type: string}, b: {type: string}"))
	w.Stock.Install(crd)
	w.Stock.Apply("ci", fixture.Widget("example.com/v1", "a: v"))
	edited := w.Stock.Patch("kubectl-edit", fixture.Widget("example.com/v2", "b: v"), "")
	var found []plan.Finding
	var warnings []string
	options := plan.AuditOptions{
		Objects:   w.Client().Each(t.Context(), cluster.Selection{Namespace: w.Stock.Namespace}),
		Namespace: w.Stock.Namespace,
		Found:     func(f plan.Finding) { found = append(found, f) },
		Warn:      func(text string) { warnings = append(warnings, text) },
	}
	auditDump := func(objects ...api.Object) {
		live, err := plan.FromDump(testplan.Documents(objects...))
		require.NoError(t, err)
		require.NoError(t, plan.Audit(t.Context(), live, options))
	}

	require.NoError(t, plan.Audit(t.Context(), w.Read(), options))
	auditDump(crd, edited)
	require.Len(t, found, 2)
	assert.Equal(t, found[0], found[1])
	assert.Equal(t, []string{"removes .spec.b"}, found[0].Effects)

	auditDump(edited)
	assert.False(t, found[2].Tried)
	assert.Contains(t, warnings[0], "the dump lacks its CRD")

	options.MostTried = 1
	auditDump(crd, edited, fixture.Merged(edited, "metadata: {name: z}"))
	require.Len(t, found, 5)
	assert.NotEmpty(t, found[3].Commands)
	assert.Equal(t, found[0].Fields, found[4].Fields)
	assert.Empty(t, found[4].Commands, "a fix that was not tried must not be handed on")
}

func TestFindingsThatAreTriedTogetherKeepTheirOrderAndTheirOwnEffects(t *testing.T) {
	w := testplan.Simulated(t)
	var want, got []string
	for i := range 200 {
		name := fmt.Sprintf("c%03d", i)
		w.Stock.Apply("ci", fixture.ConfigMap(name, "{a: v}").Object)
		w.Stock.Patch("kubectl-edit", fixture.ConfigMap(name, "{"+name+": v}").Object, "")
		want = append(want, fmt.Sprintf("%s [removes .data.%[1]s]", name))
	}
	require.NoError(t, plan.Audit(t.Context(), w.Read(), plan.AuditOptions{
		Objects: w.Client().Each(t.Context(), cluster.Selection{Namespace: w.Stock.Namespace}),
		Found:   func(f plan.Finding) { got = append(got, fmt.Sprintf("%s %v", f.Target.Name, f.Effects)) },
	}))
	assert.Equal(t, want, got)
}
