package remedy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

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

func TestTheFirstFixOfAConflictBringsTheChange(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Apply("other", fixture.Deployment("", "", "replicas: 5"))
	change, kinds := diagnosed(t, w, fixture.Deployment("", "", "replicas: 2"))
	require.Equal(t, []plan.FixKind{plan.TransferFix, plan.ForceFix, plan.DropFix}, kinds)
	assert.Equal(t, []string{"scales it from 5 to 2", "takes .spec.replicas from other, whose next apply may conflict"},
		change.Fixes[0].Effects)
	assert.Equal(t, []string{"leaves .spec.replicas as it is now"}, change.Fixes[2].Effects)
}

func TestReplicasAreFirstLeftToTheirAutoscaler(t *testing.T) {
	w := testplan.Simulated(t)
	manifest := fixture.Deployment("", "", "replicas: 2")
	w.Stock.Apply("ci", manifest)
	scale := api.Patch{Type: types.MergePatchType, Manager: "autoscaler", Subresource: "scale"}
	scale.Body = fixture.Map("{spec: {replicas: 5}}")
	_, err := w.Stock.Server(manifest).Patch(t.Context(), scale)
	require.NoError(t, err)
	_, kinds := diagnosed(t, w, manifest)
	assert.Equal(t, []plan.FixKind{plan.DropFix, plan.TransferFix, plan.ForceFix}, kinds)
}

func TestAForceIsOneFixWithAllThatItTakes(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Apply("other", fixture.Settings("a: v"))
	w.Stock.Apply("other", fixture.Deployment("", "", "replicas: 40"))
	changes := w.Plan(plan.Options{Manager: "ci"}, fixture.Settings("a: w"),
		fixture.Deployment("", "", "replicas: 1")).Changes
	force := changes[0].Fixes[1]
	require.Equal(t, plan.ForceFix, force.Kind)
	assert.Equal(t, force, changes[1].Fixes[1])
	assert.Contains(t, force.Effects, "scales it from 40 to 1, in "+changes[1].Target.String())
}

func TestAStatefulSetIsDeletedAroundItsPods(t *testing.T) {
	withSize := func(size string) api.Object {
		set := fixture.Deployment("", "", "volumeClaimTemplates: [{metadata: {name: data}, "+
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: "+size+"}}}}]")
		return fixture.Merged(set, "kind: StatefulSet")
	}
	w := testplan.Simulated(t)
	w.Stock.Apply("ci", withSize("1Gi"))
	change, kinds := diagnosed(t, w, withSize("2Gi"))
	require.Equal(t, plan.OrphanFix, kinds[0])
	assert.Contains(t, change.Fixes[0].Commands[0], "--cascade=orphan")
	assert.Contains(t, change.Fixes[0].Effects, "leaves the volumes that exist as they are: they keep their size")
}

func TestARolloutThatCannotFinishHasAFix(t *testing.T) {
	for want, test := range map[string]struct{ level, pod string }{
		"securityContext":       {level: "restricted"},
		"create serviceaccount": {level: "privileged", pod: "serviceAccountName: shop"},
	} {
		w := testplan.Simulated(t)
		w.Stock.Apply("test", fixture.Named("v1", "Namespace", w.Stock.Namespace,
			"metadata: {labels: {pod-security.kubernetes.io/enforce: "+test.level+"}}"))
		stuck := w.Plan(plan.Options{Manager: "ci"}, fixture.Deployment("", test.pod, "")).Prediction.StuckRollouts
		require.Len(t, stuck, 1, want)
		require.NotEmpty(t, stuck[0].Fixes, want)
		assert.True(t, stuck[0].Fixes[0].Tried)
		assert.Contains(t, fmt.Sprint(stuck[0].Fixes), want)
	}
}

func TestAFixThatLosesDataIsNotTheFirst(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Apply("ci", fixture.VolumeClaim("storageClassName: slow"))
	change, kinds := diagnosed(t, w, fixture.VolumeClaim("storageClassName: fast"))
	assert.Equal(t, plan.FieldIsImmutable, change.Causes[0].Reason)
	require.Equal(t, []plan.FixKind{plan.KeepFix, plan.ReplaceFix}, kinds)
	assert.Contains(t, change.Fixes[1].Effects[1], "loses the data")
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

func TestAnEmptyFieldThatIsPrunedToNullIsDropped(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Install(fixture.CRD("example.com", fixture.Version("v1", "a: {type: string}")))
	w.Stock.Apply("ci", fixture.Widget("example.com/v1", "a: v"))
	change, kinds := diagnosed(t, w, fixture.Widget("example.com/v1", ""))
	require.Equal(t, []plan.FixKind{plan.DropFix}, kinds)
	assert.NotContains(t, change.Fixes[0].Manifest, "spec")
}
