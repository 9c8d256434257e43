package journal_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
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
	assert.Equal(t, "dependent deleted, owner deleted, settings configured, web unchanged, migrate replaced",
		planned.Outcomes())
	assert.Equal(t, api.Object{"a": "v"}, planned.Changes[2].Previous.Object["data"])
	assert.NotContains(t, planned.JSON(), "CompletionsReached", "the status is make-believe")
	assert.Regexp(t, "created and deleted again: ConfigMap .*/hook\nHelm's records: .*shop.v1 created",
		planned.NotChecked)
}

func TestARefusalCountsOnlyIfTheClientGaveUp(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Apply("other", fixture.Secret("data: {password: aHVudGVyMg==}"))
	run := w.Simulate(cluster.SimulationOptions{Markers: plan.MarkersByProtocol})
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
	fixes := run.Predict(true).Changes[0].Fixes
	require.Len(t, fixes, 2)
	assert.Equal(t, plan.KeepFix, fixes[0].Kind)
	assert.Equal(t, plan.ReplaceFix, fixes[1].Kind)
}

func TestAPendingReleaseIsADeadEnd(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Create("helm", testplan.Record("pending-install", "ssa"))
	run := w.Simulate(cluster.SimulationOptions{})
	run.Client.List("v1", "Secret")
	assert.Contains(t, run.Predict(true).Changes[0].Fixes[0].Commands, "helm uninstall shop -n "+w.Stock.Namespace)
}

func TestANodePortOfAnotherNamespaceIsTaken(t *testing.T) {
	w := testplan.Simulated(t)
	exposed := fixture.Service("web", "type: NodePort, ports: [{port: 80, nodePort: 30080}]")
	testcluster.NewClient(t, w.Config).Apply("other", exposed)
	run := w.Simulate(cluster.SimulationOptions{})
	_, err := run.Client.Send(exposed, api.Patch{Type: types.ApplyYAMLPatchType, Manager: "ci"})
	assert.ErrorContains(t, err, "already allocated")
}

func TestCRDsThatAreCreatedAtOnceAreAllNew(t *testing.T) {
	run := testplan.Simulated(t).Simulate(cluster.SimulationOptions{})
	var group sync.WaitGroup
	for i := range 40 {
		names := fmt.Sprintf("metadata: {name: k%ds.example.com}, spec: {names: {kind: K%[1]d, plural: k%[1]ds}}", i)
		group.Go(func() {
			run.Client.Create("helm", fixture.Merged(fixture.CRD("example.com", fixture.Version("v1", "")), names))
		})
	}
	group.Wait()
	assert.Equal(t, 40, strings.Count(run.Predict(false).Outcomes(), " created"))
}

func TestTheFinalizersOfOtherControllersAreRemovedAndNamed(t *testing.T) {
	const held = "metadata: {finalizers: [example.com/backup]}"
	w := testplan.Simulated(t)
	w.Stock.Apply("ci", fixture.Merged(named("held"), held))
	w.Stock.Delete(w.Stock.Apply("ci", fixture.Merged(named("terminating"), held)))
	home := api.NamespaceRef(w.Stock.Namespace).Stub()
	for _, deleted := range []api.Object{named("held"), named("terminating"), home} {
		run := w.Simulate(cluster.SimulationOptions{})
		run.Client.Delete(deleted)
		assert.Nil(t, run.Client.Get(deleted))
		assert.Regexp(t, "finalizers, .*: example.com/backup", run.Predict(false).NotChecked)
	}
}

func TestNoStatusIsInventedForAKindWithoutAController(t *testing.T) {
	for kind, observed := range map[string]string{"string": `"1"`, "integer": "1"} {
		w := testplan.Simulated(t)
		version := fixture.Merged(fixture.Version("v1", "size: {type: string}"),
			`schema: {openAPIV3Schema: {properties: {
			status: {additionalProperties: {type: `+kind+`}}}}}`)
		w.Stock.Install(fixture.CRD("example.com", version))
		w.Stock.Apply("ci", fixture.Widget("example.com/v1", "size: big"))
		status := fixture.Named("example.com/v1", "Widget", "w", "status: {observedGeneration: "+observed+"}")
		w.Stock.Patch("operator", status, "status")

		run := w.Simulate(cluster.SimulationOptions{})
		run.Client.Apply("ci", fixture.Widget("example.com/v1", "size: small"))
		change := run.Predict(false).Changes[0]
		assert.Equal(t, status["status"], change.Object.Object["status"], kind)
		assert.Empty(t, change.Taken, kind)
	}
}

func TestAMarkerThatNothingReadsIsNamed(t *testing.T) {
	marked := fixture.Settings(`unset_k8s_io__debug: "true"`)
	for markers, underExec := range map[plan.Markers]bool{plan.MarkersAsData: false, plan.MarkersByProtocol: true} {
		run := testplan.Simulated(t).Simulate(cluster.SimulationOptions{Markers: markers})
		run.Client.Apply("ci", marked)
		run.Client.Create("ci", fixture.Merged(marked, "metadata: {name: created}"))
		changes := run.Predict(false).Changes
		assert.True(t, changes[0].UnreadMarkers, "a create reads none")
		assert.Equal(t, !underExec, changes[1].UnreadMarkers)
	}
}
