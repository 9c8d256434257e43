package audit

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fixture"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/testplan"
	"github.com/ssa-sim/ssa-sim/owners"
)

func TestAClusterAndItsDumpGiveTheSameTriedFindings(t *testing.T) {
	w := testplan.Simulated(t)
	crd := fixture.CRD("example.com", fixture.Version("v1", "a: {type: string}, b: {type: string}"),
		fixture.Version("v2", "a: {type: string}, b: {type: string}"))
	w.Stock.Install(crd)
	w.Stock.Apply("ci", fixture.Widget("example.com/v1", "a: v"))
	edited := w.Stock.Patch("kubectl-edit", fixture.Widget("example.com/v2", "b: v"), "")
	var found []Finding
	var warnings []string
	wantsFixes := true
	auditor := Auditor{
		Found:      func(f Finding) { found = append(found, f) },
		WantsFixes: func(owners.Problem) bool { return wantsFixes },
		Warn:       func(text string) { warnings = append(warnings, text) },
	}
	selection := cluster.Selection{Namespace: w.Stock.Namespace}
	auditDump := func(objects ...api.Object) {
		documents, err := manifest.Reader{}.Read("dump", strings.NewReader(fixture.JSON(objects...)))
		require.NoError(t, err)
		require.NoError(t, auditor.Dump(t.Context(), documents, selection))
	}

	require.NoError(t, auditor.Cluster(t.Context(), w.Client(), w.Simulator.Fork(), selection))
	auditDump(crd, edited)
	require.Len(t, found, 2)
	assert.Equal(t, found[0], found[1])
	assert.Equal(t, []string{"removes .spec.b"}, found[0].Effects)

	auditDump(edited)
	assert.False(t, found[2].Tried)
	assert.Contains(t, warnings[0], "the dump lacks its CRD")

	wantsFixes = false
	auditDump(crd, edited)
	require.Len(t, found, 4)
	withoutFixes := Finding{Object: found[0].Object, Finding: found[0].Finding}
	withoutFixes.Finding.Fixes = nil
	assert.Equal(t, withoutFixes, found[3], "a fix that was not tried must not be handed on")
}
