package plan_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Run(m)) }

var asCI = plan.Options{Manager: "ci"}

const unset = "{k8s_io__value: unset}"

func onBoth(t *testing.T, test func(*testing.T, *testplan.World)) {
	testcluster.OnBoth(t, func(t *testing.T, config *rest.Config) { test(t, testplan.New(t, config)) })
}

// offline plans manifests against what kubectl would have printed.
func offline(options plan.Options, live []api.Object, manifests ...api.Object) testplan.Planned {
	return testplan.Run(options, testplan.Documents(manifests...), testplan.Documents(live...))
}

func TestAForcedPlanIsWhatHelmThenDid(t *testing.T) {
	read := func(name string) (objects []api.Object) {
		for _, object := range fixture.Objects(string(fixture.File("cmd/ssa-sim/testdata/helm-release/" + name +
			".yaml"))) {
			objects = append(objects, object.Object)
		}
		return objects
	}
	options := plan.Options{HelmRelease: "shop", Force: true, Report: plan.ReportOptions{ShowSecrets: true}}
	planned := map[string]api.Object{}
	for _, change := range offline(options, read("live"), read("rendered")...).Changes {
		planned[change.Target.Kind] = change.Object.Object
	}
	require.Len(t, planned, 2)
	for _, want := range read("after-forced-upgrade") {
		got := planned[api.RefTo(want).Kind]
		assert.True(t, fieldset.SameOwnership(want, got), "%v", fieldset.ManagedFields(got))
		assert.Equal(t, api.Content(want), api.Content(got))
	}
}

func TestFindings(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Apply("ci", fixture.Settings("pruned: v, stuck: v, kept: v"))
	w.Stock.Apply("other", fixture.Settings("stuck: v, taken: v, shared: v, unset: v"))
	w.Stock.Patch("kubectl-edit", fixture.Settings("drift: v"), "")
	wanted := fixture.Settings("kept: v, taken: w, shared: v, gained: v, unset: " + unset)
	findings := w.Predict(plan.Options{Manager: "ci", Force: true}, wanted).Changes[0]
	assert.Equal(t, ".data.stuck", findings.Causes[0].Path)
	assert.Equal(t, plan.MarkerFix, findings.Fixes[0].Kind)
	findings.Causes = nil
	findings.Fixes = nil
	findings.Diff = nil
	encoded, err := json.Marshal(findings)
	require.NoError(t, err)
	line := fixture.Map(string(encoded))
	for _, key := range []string{"step", "outcome", "target", "object"} {
		delete(line, key)
	}
	assert.Equal(t, fixture.Map(`
gained: [{field: .data.gained}]
taken: [{field: .data.taken, managers: [other]}, {field: .data.unset, managers: [other]}]
shared: [{field: .data.shared, managers: [other]}]
unset: [{field: .data.unset}]
givenUp: [{field: .data.pruned}, {field: .data.stuck}]
pruned: [{field: .data.pruned}]
drift: [{field: .data.drift, managers: [kubectl-edit]}]
leftBehind: [{field: .data.stuck, managers: [other], marker: {data: {unset_k8s_io__stuck: "true"}}}]`), line)
}

func TestAnObjectGivenTwiceMeetsItsFirstResult(t *testing.T) {
	changes := offline(asCI, nil, fixture.Settings("k: v"), fixture.Settings("")).Changes
	assert.Equal(t, []plan.Field{{Path: ".data.k"}}, changes[1].Pruned)
}

func TestAPlanFailsWhereverAnApplyWould(t *testing.T) {
	onBoth(t, func(t *testing.T, w *testplan.World) {
		w.Stock.Apply("ci", fixture.Service("web", "type: NodePort, ports: [{port: 80}]"))
		marked := fixture.Service("web", "type: NodePort, ports: [{port: 80, nodePort: "+unset+"}]")
		assert.ErrorIs(t, w.Predict(asCI, marked).Changes[0].Err, cluster.ErrClaimLost)
		assert.Equal(t, "login rejected", w.Predict(asCI, fixture.Secret("stringData: "+unset)).Outcomes())
	})
}

func TestAPlanPredictsTheUndoOfAnInterruptedApply(t *testing.T) {
	onBoth(t, func(t *testing.T, w *testplan.World) {
		w.Stock.Apply("ci", fixture.Settings("ours: v"))
		w.Stock.Apply("other", fixture.Settings("theirs: v"))
		killed := false
		dying, err := cluster.New(testcluster.Intercept(w.Config,
			func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
				if killed {
					return nil, errors.New("killed")
				}
				killed = testcluster.IsWrite(r)
				return next.RoundTrip(r)
			}))
		require.NoError(t, err)
		marked := api.Wrap(w.Stock.In(fixture.Settings("theirs: " + unset)))
		_, err = dying.Apply(t.Context(), marked, cluster.Options{Manager: "ci", Force: true})
		require.Error(t, err)

		alone := w.Plan(plan.Options{Manager: "ci", Tool: "kubectl"}, fixture.Settings("ours: v"))
		assert.Contains(t, alone.JSON(), "was cut short, and kubectl deletes the fields")
		predicted := w.Predict(asCI, fixture.Settings("ours: v")).Changes[0]
		assert.Equal(t, api.Object{"ours": "v", "theirs": "v"}, predicted.Object.Object["data"])
	})
}

func TestServicesCannotShareANodePort(t *testing.T) {
	on := func(name string, port int) api.Object {
		return fixture.Service(name, fmt.Sprintf("type: NodePort, ports: [{port: 80, nodePort: %d}]", port))
	}
	w := testplan.Simulated(t)
	testcluster.NewClient(t, w.Config).Apply("other", on("elsewhere", 30081))
	planned := w.Plan(asCI, on("a", 30080), on("b", 30080), on("c", 30081))
	assert.Equal(t, "a created, b rejected, c rejected", planned.Outcomes())
	assert.Contains(t, offline(asCI, nil, on("a", 30080)).NotChecked, "has the node ports")
}

func TestObjectsUseUpAQuotaInTurn(t *testing.T) {
	w := testplan.Simulated(t)
	quota := fixture.Named("v1", "ResourceQuota", "q", "spec: {hard: {configmaps: 1}}")
	w.Stock.Apply("admin", quota)
	w.Stock.Patch("controller", fixture.Merged(quota, "status: {hard: {configmaps: 1}, used: {configmaps: 0}}"),
		"status")
	planned := w.Predict(asCI, fixture.ConfigMap("a", "{}").Object, fixture.ConfigMap("b", "{}").Object)
	assert.Equal(t, "a created, b rejected", planned.Outcomes())
}

func TestAnApplySetNeedsObjectsOfItsOwn(t *testing.T) {
	w := testplan.Simulated(t)
	options := plan.Options{Manager: "ci", ApplySet: "set"}
	assert.ErrorContains(t, offline(options, nil).Err, "would prune all")
	w.Stock.Apply("ci", fixture.Merged(fixture.Settings(""),
		"metadata: {labels: {applyset.kubernetes.io/part-of: another}}"))
	assert.Contains(t, w.Plan(options, fixture.Settings("")).JSON(), "belongs to the ApplySet another")
}

func TestAPlanWithoutAToolWarnsOfWhatKubectlWouldAlsoDelete(t *testing.T) {
	w := testplan.Simulated(t)
	old := jsonvalue.With(fixture.Settings("a: v, legacy: v"), "{}", "metadata", "annotations",
		corev1.LastAppliedConfigAnnotation)
	w.Stock.Create("kubectl-client-side-apply", old)
	assert.Contains(t, w.Plan(asCI, fixture.Settings("a: v")).JSON(), "and delete .data.legacy")
}

func TestContradictoryOptionsAreRefused(t *testing.T) {
	for want, options := range map[string]plan.Options{
		"needs a field manager":      {},
		"not by another tool":        {HelmRelease: "shop", Tool: "flux"},
		"only flux and argocd":       {Tool: "kubectl", Application: "apps"},
		"none of kubectl":            {Tool: "ansible"},
		"must be auto, true or fals": {HelmRelease: "shop", Helm: plan.HelmOptions{ServerSide: "maybe"}},
	} {
		assert.ErrorContains(t, offline(options, nil, fixture.Settings("")).Err, want)
	}
}

// The steps of a large run are done on forks, unless they affect others.
func TestObjectsOfALargeRunStillMeetEachOther(t *testing.T) {
	port := func(name string) api.Object {
		return fixture.Service(name, "type: NodePort, ports: [{port: 80, nodePort: 30080}]")
	}
	manifests := []api.Object{fixture.Service("first", "ports: [{port: 80}]")}
	for i := range 1000 {
		manifests = append(manifests, fixture.ConfigMap(fmt.Sprint("c", i), "{}").Object)
	}
	manifests = append(manifests, port("a"), port("b"), fixture.Settings("k: v"), fixture.Settings(""),
		fixture.Widget("example.com/v1", ""), fixture.CRD("example.com", fixture.Version("v1", "")))
	planned := offline(asCI, nil, manifests...)
	require.NoError(t, planned.Err)
	planned.Changes = planned.Changes[1000:]
	assert.Equal(t, "c999 created, a created, b rejected, settings created, settings configured, w created, "+
		"widgets.example.com created", planned.Outcomes())
}

func TestFluxIsOfferedNoMarkerThatItCannotRead(t *testing.T) {
	for tool, isCommand := range map[string]bool{"flux": false, "kubectl": true} {
		w := testplan.Simulated(t)
		w.Stock.Apply("ci", fixture.Settings("stuck: v"))
		w.Stock.Apply("other", fixture.Settings("stuck: v"))
		fixes := w.Plan(plan.Options{Tool: tool, Manager: "ci"}, fixture.Settings("")).Changes[0].Fixes
		isMarker := func(fix plan.Fix) bool { return fix.Kind == plan.MarkerFix }
		assert.Equal(t, isCommand, slices.ContainsFunc(fixes, isMarker), tool)
	}
}
