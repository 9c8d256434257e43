package plan_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

func cover(t *testing.T, w *testplan.World, manifest api.Object, options plan.CoverOptions) (api.Object, string) {
	covered, err := plan.Cover(t.Context(), testplan.Documents(manifest), w.Read(), asCI, options)
	require.NoError(t, err)
	targets, err := marker.Editor{}.List(covered[0])
	require.NoError(t, err)
	return covered[0], fmt.Sprint(targets)
}

func TestCoverMakesTheManifestTheWholeTruth(t *testing.T) {
	w := testplan.Simulated(t)
	manifest := fixture.Deployment("", "", "")
	part := func(fields string) api.Object { return fixture.Named("apps/v1", "Deployment", "web", fields) }
	w.Stock.Create("creator", manifest) // It owns the defaults.
	alone := w.Stock.Apply("ci", manifest)
	w.Stock.Apply("meddler", part(`metadata: {labels: {extra: x}, finalizers: [example.com/x]},
		spec: {replicas: 3, template: {spec: {containers: [
			{name: app, env: [{name: A}], livenessProbe: {exec: {command: [a]}}}, {name: sidecar, image: i}]}}}`))
	w.Stock.Apply("mesh", part("metadata: {annotations: {mesh: x}}"))
	w.Stock.Patch("controller", part("metadata: {annotations: {revision: x}}, status: {replicas: 1}"), "status")

	_, targets := cover(t, w, manifest, plan.CoverOptions{Under: ".metadata.labels"})
	assert.Equal(t, "[.metadata.labels.extra]", targets)
	_, targets = cover(t, w, manifest, plan.CoverOptions{Under: ".metadata.finalizers"})
	assert.Equal(t, `[.metadata.finalizers[="example.com/x"]]`, targets)

	covered, _ := cover(t, w, manifest, plan.CoverOptions{Keep: []string{"mesh"}})
	result := w.Predict(plan.Options{Manager: "ci", Force: true}, covered).Changes[0].Object
	assert.Equal(t, alone["spec"], result.Object["spec"])
	assert.Empty(t, result.GetLabels())
	assert.Equal(t, []string{"example.com/x"}, result.GetFinalizers())
	assert.Equal(t, map[string]string{"mesh": "x", "revision": "x"}, result.GetAnnotations())
	assert.Equal(t, int64(1), jsonvalue.At(result.Object, "status", "replicas"))
}

func TestCoverLeavesWhatControllersKeep(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Apply("ci", fixture.VolumeClaim(""))
	w.Stock.Apply("binder", fixture.Merged(fixture.VolumeClaim("volumeName: disk"),
		"metadata: {labels: {stray: x}, ownerReferences: [{apiVersion: v1, kind: Pod, name: p, uid: u}]}"))
	for under, want := range map[string]string{
		"":                 "[.metadata.labels.stray]",
		".spec":            "[]",
		".spec.volumeName": "[.spec.volumeName]",
	} {
		_, targets := cover(t, w, fixture.VolumeClaim(""), plan.CoverOptions{Under: under})
		assert.Equal(t, want, targets, under)
	}
}
