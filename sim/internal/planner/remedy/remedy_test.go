package remedy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/remedy"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

const probe = `.spec.template.spec.containers[name="app"].readinessProbe`

func diagnosed(t *testing.T, w *testplan.World, manifest api.Object) (plan.Change, []plan.FixKind) {
	change := w.Plan(plan.Options{Manager: "ci"}, manifest).Changes[0]
	var kinds []plan.FixKind
	for _, fix := range change.Fixes {
		assert.True(t, fix.Tried)
		kinds = append(kinds, fix.Kind)
	}
	return change, kinds
}

func TestTheOtherHandlerOfAProbeIsFoundAndUnset(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Create("kubectl-create", fixture.Deployment("readinessProbe: {httpGet: {port: 80}}", "", ""))
	change, kinds := diagnosed(t, w, fixture.Deployment("readinessProbe: {tcpSocket: {port: 80}}", "", ""))
	assert.Equal(t, probe+".httpGet", change.Causes[0].Path)
	assert.Equal(t, "kubectl-create", change.Causes[0].Owners[0].Manager)
	assert.Equal(t, []plan.FixKind{plan.MarkerFix, plan.TransferFix}, kinds)
	assert.Contains(t, change.Fixes[0].Effects, "restarts the Pods, since their template changes")
}

func TestADefaultCanBeInTheWay(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Apply("ci", fixture.Deployment("", "", ""))
	change, kinds := diagnosed(t, w, fixture.Deployment("", "", "strategy: {type: Recreate}"))
	assert.Equal(t, []plan.Cause{{Path: ".spec.strategy.rollingUpdate", Reason: plan.FieldStays, Default: true}},
		change.Causes)
	assert.Equal(t, []plan.FixKind{plan.MarkerFix}, kinds)
}

func TestAConflictIsFirstLeftToItsOwner(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Apply("autoscaler", fixture.Deployment("", "", "replicas: 5"))
	change, kinds := diagnosed(t, w, fixture.Deployment("", "", "replicas: 2"))
	assert.Equal(t, []plan.FixKind{plan.DropFix, plan.TransferFix, plan.ForceFix}, kinds)
	assert.Equal(t, []string{"leaves .spec.replicas as it is now"}, change.Fixes[0].Effects)
	assert.Equal(t, []string{"takes .spec.replicas from autoscaler, whose next apply may conflict"},
		change.Fixes[2].Effects)
}

func TestReplacingWarnsOfLostData(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Apply("ci", fixture.VolumeClaim("storageClassName: slow"))
	change, kinds := diagnosed(t, w, fixture.VolumeClaim("storageClassName: fast"))
	assert.Equal(t, plan.FieldIsImmutable, change.Causes[0].Reason)
	assert.Equal(t, []plan.FixKind{plan.ReplaceFix}, kinds)
	assert.Contains(t, change.Fixes[0].Effects[1], "loses the data")
}

func TestTheManifestsOwnFaultHasNoOtherCause(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Apply("ci", fixture.Deployment("", "", ""))
	change, kinds := diagnosed(t, w, fixture.Deployment("", "", "replicas: -1"))
	assert.Empty(t, change.Causes)
	assert.Empty(t, kinds)
}

func TestTheSearchSaysWhenItGaveUp(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Install(fixture.CRD("example.com", fixture.Version("v1", `more: {type: object,
  additionalProperties: {type: string}, x-kubernetes-validations: [{rule: "!('new' in self) || size(self) == 3"}]}`)))
	var many []string
	for i := range 200 {
		many = append(many, fmt.Sprintf("k%d: v", i))
	}
	w.Stock.Apply("other", fixture.Widget("example.com/v1", "more: {"+strings.Join(many, ", ")+"}"))
	change, _ := diagnosed(t, w, fixture.Widget("example.com/v1", "more: {new: v}"))
	assert.Contains(t, change.Notes[len(change.Notes)-1], "gave up")
}

func TestAReassignmentIsTriedWithTheNextApply(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Apply("ci", fixture.Settings("a: v"))
	live := w.Stock.Patch("kubectl-edit", fixture.Settings("b: v"), "")
	steps := []owners.Reassignment{{From: "kubectl-edit", To: "ci"}}
	effects, err := remedy.TryReassignments(t.Context(), w.Simulator, live, "ci", steps)
	require.NoError(t, err)
	assert.Equal(t, []string{"removes .data.b"}, effects)
}
