package journal_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fixture"
	"github.com/ssa-sim/ssa-sim/internal/testcluster"
	"github.com/ssa-sim/ssa-sim/internal/testplan"
	"github.com/ssa-sim/ssa-sim/plan"
)

func named(name string) api.Object { return fixture.ConfigMap(name, "{}").Object }

func TestEachObjectHasItsNetEffect(t *testing.T) {
	w := testplan.Simulated(t)
	owner := w.Stock.Apply("ci", named("owner"))
	w.Stock.Apply("ci", fixture.Merged(named("dependent"), "metadata: {ownerReferences: [{apiVersion: v1, "+
		"kind: ConfigMap, name: owner, uid: "+api.Metadata(owner, "uid")+"}]}"))
	w.Stock.Apply("ci", fixture.Settings("a: v"))
	w.Stock.Apply("ci", fixture.Job("app:1"))
	w.Stock.Apply("ci", fixture.Deployment("", "", ""))

	run := w.Simulate(cluster.SimulationOptions{})
	run.Client.Apply("ci", fixture.Settings("a: w"))
	run.Client.Apply("ci", fixture.Settings("a: x"))
	run.Client.Apply("ci", fixture.Deployment("", "", ""))
	run.Client.Delete(fixture.Job(""))
	run.Client.Create("ci", fixture.Job("app:2"))
	run.Client.Delete(owner)
	run.Client.Create("ci", named("hook"))
	run.Client.Delete(named("hook"))
	run.Client.Create("helm", testplan.Record("deployed", "ssa"))

	planned := run.Predict(false)
	assert.Equal(t, "settings configured, web unchanged, migrate replaced, owner deleted, dependent deleted",
		planned.Outcomes())
	assert.Equal(t, api.Object{"a": "v"}, planned.Changes[0].Previous.Object["data"])
	assert.NotContains(t, planned.JSON(), "CompletionsReached", "the status is make-believe")
	assert.Regexp(t, "created and deleted again: ConfigMap .*/hook\nHelm's records: .*shop.v1 created",
		planned.NotChecked)
}

func TestARefusalCountsOnlyIfTheClientGaveUp(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Apply("other", fixture.Secret("data: {password: aHVudGVyMg==}"))
	run := w.Simulate(cluster.SimulationOptions{UnderExec: true})
	wanted := fixture.Secret("data: {password: aHVudGVyMw==}")
	_, err := run.Client.Send(wanted, api.Patch{Type: types.ApplyYAMLPatchType, Manager: "ci"})
	require.Error(t, err)
	assert.Empty(t, run.Predict(false).Changes)

	failed := run.Predict(true)
	assert.Equal(t, "login conflict", failed.Outcomes())
	assert.NotEmpty(t, failed.Changes[0].Fixes)
	assert.NotContains(t, failed.JSON(), "aHVudGVy")
	run.Client.Patch("ci", fixture.Secret("stringData: {token: swordfish}"), "")
	assert.NotRegexp(t, "hunter|swordfish", run.Simulation.Mask("hunter2 hunter3 swordfish"))
}

func TestAClientSidePatchIsExplainedByItsManifest(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Create("helm", fixture.VolumeClaim("storageClassName: slow"))
	run := w.Simulate(cluster.SimulationOptions{})
	run.Client.Create("helm", testplan.Record("pending-upgrade", "csa", fixture.VolumeClaim("storageClassName: fast")))
	patch := fixture.Named("v1", "PersistentVolumeClaim", "data", "spec: {storageClassName: fast}")
	_, err := run.Client.Send(patch, api.Patch{Type: types.StrategicMergePatchType, Manager: "helm"})
	require.Error(t, err)
	assert.Equal(t, plan.ReplaceFix, run.Predict(true).Changes[0].Fixes[0].Kind)
}

func TestAPendingReleaseIsADeadEnd(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Create("helm", testplan.Record("pending-install", "ssa"))
	run := w.Simulate(cluster.SimulationOptions{})
	run.Client.List("v1", "Secret")
	assert.Contains(t, run.Predict(true).Changes[0].Fixes[0].Description, "helm uninstall shop")
}

func TestANodePortOfAnotherNamespaceIsTaken(t *testing.T) {
	w := testplan.Simulated(t)
	exposed := fixture.Service("web", "type: NodePort, ports: [{port: 80, nodePort: 30080}]")
	testcluster.NewClient(t, w.Config).Apply("other", exposed)
	run := w.Simulate(cluster.SimulationOptions{})
	_, err := run.Client.Send(exposed, api.Patch{Type: types.ApplyYAMLPatchType, Manager: "ci"})
	assert.ErrorContains(t, err, "already allocated")
}
