package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/simtest"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

// withControllers returns a world in which the manager ci has deployed some objects, and they have their Pods.
func withControllers(t *testing.T, objects ...api.Object) *testplan.World {
	options := sim.Options{ReadyWorkloads: true, GarbageCollection: true, Bootstrap: true}
	w := testplan.New(t, simtest.New(t, simtest.Options{Simulator: options}).Config())
	for _, object := range objects {
		w.Stock.Apply("ci", object)
	}
	return w
}

func predict(t *testing.T, w *testplan.World, manifests ...api.Object) plan.Prediction {
	prediction, err := plan.Run(t.Context(), testplan.Documents(manifests...), w.Read(), plan.Options{Manager: "ci"})
	require.NoError(t, err)
	return prediction
}

func TestAnOutageFailsThePlan(t *testing.T) {
	const spec = "replicas: 3, strategy: {type: Recreate}"
	w := withControllers(t, fixture.Deployment("", "", spec))
	prediction := predict(t, w, fixture.Deployment("", "serviceAccountName: nobody", spec))
	require.True(t, prediction.Tally.Failed())
	stuck := prediction.StuckRollouts[0]
	require.Contains(t, stuck.Cause, `serviceaccount "nobody" not found`)
	require.Equal(t, []int{0, 3}, []int{stuck.Remaining, stuck.Wanted})
}

func TestTheWritesOfControllersAreNoChanges(t *testing.T) {
	w := withControllers(t, fixture.Deployment("", "", ""))
	planned := w.Plan(plan.Options{Manager: "ci"}, fixture.Deployment("image: 'app:2'", "", ""))
	require.Equal(t, "web configured", planned.Outcomes())
	require.Equal(t, "1", planned.Changes[0].Object.GetAnnotations()["deployment.kubernetes.io/revision"])
	require.NotContains(t, planned.NotChecked, "were not followed")
}

func TestAStuckWorkloadThatIsLeftAloneFailsNoPlan(t *testing.T) {
	stuck := fixture.Deployment("envFrom: [{secretRef: {name: login}}]", "", "")
	require.Empty(t, predict(t, withControllers(t, stuck), stuck, fixture.Settings("a: b")).StuckRollouts)
}

func TestAKeyThatGoesIsARiskForItsWorkload(t *testing.T) {
	web := fixture.Deployment("env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: a}}}]", "", "")
	prediction := predict(t, withControllers(t, fixture.Settings("a: b"), web), fixture.Settings("c: d"))
	require.False(t, prediction.Tally.Failed())
	require.Contains(t, prediction.Risks[0].Text, "couldn't find key a")
}

func TestANarrowerCRDNamesTheObjectsThatLoseFields(t *testing.T) {
	crd := func(properties string) api.Object {
		return fixture.CRD("example.com", fixture.Version("v1", properties))
	}
	w := withControllers(t, crd("size: {type: string}, color: {type: string}"),
		fixture.Widget("example.com/v1", "size: big"))
	require.Empty(t, predict(t, w, crd("size: {type: string}")).Risks)
	risks := predict(t, w, crd("color: {type: string}")).Risks
	require.Len(t, risks, 1)
	require.Contains(t, risks[0].Text, ".spec.size")
}
