//nolint:staticcheck // These are the deprecated names, which must go on working.
package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fixture"
	"github.com/ssa-sim/ssa-sim/internal/testplan"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/plan"
)

func TestTheOldNamesForwardToPackageOwners(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Apply("ci", fixture.Settings("a: v"))
	live := api.Wrap(w.Stock.Patch("kubectl-edit", fixture.Settings("b: v"), ""))

	ownership, err := plan.Blame(live)
	require.NoError(t, err)
	assert.Equal(t, "kubectl-edit (update)", ownership[1].Owners[0].String())

	provenance, err := plan.Trace(live, ".data.b", marker.Editor{})
	require.NoError(t, err)
	assert.Equal(t, "/data/b", provenance.Pointer)

	findings, err := plan.Audit(live, nil)
	require.NoError(t, err)
	require.Len(t, findings, 1)
	assert.Equal(t, plan.EditedByHand, findings[0].Problem)

	reassigned, err := plan.Reassign(live, findings[0].Mends[0])
	require.NoError(t, err)
	assert.Equal(t, []plan.Field{{Path: ".data.b", Managers: []string{"ci"}}}, reassigned.Exposed)
}
