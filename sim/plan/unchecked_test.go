package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

func withLevel(w *testplan.World, level string) {
	w.Stock.Apply("test", fixture.Named("v1", "Namespace", w.Stock.Namespace,
		"metadata: {labels: {pod-security.kubernetes.io/enforce: "+level+"}}"))
}

func TestAPlanThatKnowsEnoughHasOneLineThatIsNotChecked(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.As(w.Config, "ann", `{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}`)
	options := plan.Options{Manager: "ci", Deployer: plan.Deployer{User: "ann"}}
	manifests := []api.Object{fixture.Deployment("", "", ""), fixture.Service("web", "ports: [{port: 80}]")}
	assert.Contains(t, w.Plan(options, manifests...).NotChecked, "the server's default Pod Security level")
	withLevel(w, "baseline")
	assert.Equal(t, plan.NoContainerRan, w.Plan(options, manifests...).NotChecked)
	assert.Contains(t, w.Plan(asCI, manifests...).NotChecked, "--deployer names none")
}

func TestTheDeployersRightsIncludeThoseThatTheRunGives(t *testing.T) {
	const rbac = "rbac.authorization.k8s.io/v1"
	w := testplan.Simulated(t)
	w.Stock.As(w.Config, "ann", `{apiGroups: [rbac.authorization.k8s.io], resources: ["*"], verbs: ["*"]}`)
	options := plan.Options{Manager: "ci", Deployer: plan.Deployer{User: "ann"}}
	refused := w.Plan(options, fixture.Settings(""))
	assert.ErrorContains(t, refused.Changes[0].Err, `User "ann" cannot patch resource "configmaps"`)
	assert.Contains(t, refused.JSON(), "RBAC was the judge")

	role := fixture.Named(rbac, "Role", "more", `rules: [{apiGroups: [""], resources: [configmaps], verbs: ["*"]}]`)
	binding := fixture.Named(rbac, "RoleBinding", "more",
		"roleRef: {kind: Role, name: more}, subjects: [{kind: User, name: ann}]")
	assert.Equal(t, "more created, more created, settings created",
		w.Plan(options, role, binding, fixture.Settings("")).Outcomes())

	forbid(w, "/rolebindings")
	unread := w.Plan(options, fixture.Settings(""))
	assert.Equal(t, "settings created", unread.Outcomes())
	assert.Contains(t, unread.NotChecked, "since the Roles could not be read")
}

func TestAFieldBehindAGateDoesNotVanishInSilence(t *testing.T) {
	planned := testplan.Simulated(t).Plan(asCI, fixture.Pod("p", "hostnameOverride: shop"))
	assert.Regexp(t, "the feature gates of these fields.*hostnameOverride", planned.NotChecked)
}

func TestOneRunNamesAllThePermissionsThatItLacks(t *testing.T) {
	w := testplan.Simulated(t)
	forbid(w, "/secrets")
	forbid(w, "/configmaps")
	prediction, err := plan.Run(t.Context(), testplan.Documents(fixture.Secret(""), fixture.Settings("")), w.Read(),
		asCI)
	require.ErrorIs(t, err, plan.ErrUnknown)
	want := fixture.Named("rbac.authorization.k8s.io/v1", "Role", "planner-missing",
		`rules: [{apiGroups: [""], resources: [configmaps, secrets], verbs: [get, list]}]`)
	assert.Equal(t, []api.Object{w.Stock.In(want)}, prediction.MissingRoles)
}

func TestADumpOfANamespacePlansAnyDeployIntoIt(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Apply("other", fixture.Settings("a: v"))
	live, err := plan.DumpNamespaces(t.Context(), w.Read(), []string{w.Stock.Namespace}, plan.DumpOptions{})
	require.NoError(t, err)
	options := plan.Options{Manager: "ci", Namespace: w.Stock.Namespace}
	manifests := testplan.Documents(fixture.Settings("a: w"), fixture.Deployment("", "", ""), fixture.Secret(""))
	planned := testplan.Run(options, manifests, live)
	require.NoError(t, planned.Err)
	assert.Equal(t, "settings conflict, web created, login created", planned.Outcomes())

	options.Namespace = "default"
	assert.ErrorIs(t, testplan.Run(options, manifests, live).Err, plan.ErrUnknown)
}
