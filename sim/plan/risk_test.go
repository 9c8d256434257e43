package plan_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

func TestRisksHaveTheirClasses(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Apply("test", fixture.Named("v1", "PersistentVolume", "disk", `spec: {capacity: {storage: 1Gi},
	  accessModes: [ReadWriteOnce], hostPath: {path: /disk}, persistentVolumeReclaimPolicy: Retain}`))
	claim := w.Stock.Apply("ci", fixture.VolumeClaim("volumeName: disk"))
	gone := w.Stock.Apply("ci", fixture.ConfigMap("gone", "{}").Object)
	w.Stock.Apply("other", fixture.Settings("a: v"))
	w.Stock.Apply("ci", fixture.Deployment("", "", "replicas: 1"))

	run := w.Simulate(plan.SimulationOptions{})
	run.Client.Delete(claim)
	run.Client.Delete(gone)
	run.Client.Apply("ci", fixture.Settings("a: w"))
	run.Client.Apply("ci", fixture.Deployment("image: 'app:2'", "", "replicas: 3"))
	run.Client.Create("helm",
		fixture.Merged(fixture.Job("migrate:1"), "metadata: {annotations: {helm.sh/hook: pre-upgrade}}"))
	planned := run.Predict(false)

	for class, want := range map[plan.RiskClass]string{
		plan.DataLossRisk: "^data: .*its volume disk has the reclaim policy Retain$",
		plan.DeletionRisk: "^data: .*\ngone$",
		plan.TakeoverRisk: "^settings: ci takes .data.a from other$",
		plan.RestartRisk:  "^web: .*app:1.*app:2$",
		plan.ScaleRisk:    "^web: from 1 to 3",
		plan.HookRisk:     "^migrate: .*migrate:1",
	} {
		assert.Regexp(t, want, strings.Join(planned.Risks(class), "\n"), class)
	}
}
