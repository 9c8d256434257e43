package deploy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

// These tests drive the tools through a plan. The command's stories compare them with the real tools.

func annotated(object api.Object, key, value string) api.Object {
	return jsonvalue.With(object, value, "metadata", "annotations", key)
}

func named(name string) api.Object { return fixture.ConfigMap(name, "{}").Object }

// release is a world in which Helm has deployed some objects.
func release(t *testing.T, status, method string, objects ...api.Object) *testplan.World {
	w := testplan.Simulated(t)
	w.Stock.Apply("helm", testplan.Record(status, method, objects...))
	for _, object := range objects {
		object = fixture.Merged(object, "metadata: {labels: {app.kubernetes.io/managed-by: Helm}, annotations: "+
			"{meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: "+w.Stock.Namespace+"}}")
		if method == "ssa" {
			w.Stock.Apply("helm", object)
		} else {
			w.Stock.Create("helm", object)
		}
	}
	return w
}

var helm = plan.Options{HelmRelease: "shop"}

func TestHelmDeletesWhatHasLeftUnlessItIsKept(t *testing.T) {
	w := release(t, "deployed", "ssa", named("gone"), annotated(named("kept"), "helm.sh/resource-policy", "keep"))
	w.Stock.Apply("other", named("foreign"))
	planned := w.Plan(helm, named("new"), named("foreign"), annotated(named("hook"), "helm.sh/hook", "pre-upgrade"))
	assert.Equal(t, "new created, foreign rejected, gone deleted, kept unchanged", planned.Outcomes())
	assert.Contains(t, planned.NotChecked, "Helm's hooks: ConfigMap hook")
}

func TestHelmKeepsToItsWayOfApplying(t *testing.T) {
	w := release(t, "deployed", "csa", fixture.Settings("a: v, b: v"))
	w.Stock.Patch("kubectl-edit", fixture.Settings("a: hotfix"), "")
	assert.Equal(t, api.Object{"a": "w"}, w.Plan(helm, fixture.Settings("a: w")).Changes[0].Object.Object["data"])

	options := plan.Options{HelmRelease: "shop", Force: true}
	assert.Contains(t, w.Plan(options, fixture.Settings("a: w")).JSON(), "Helm refuses --force-conflicts")
	options.Helm.ServerSide = "true"
	assert.Equal(t, api.Object{"a": "w"}, w.Plan(options, fixture.Settings("a: w")).Changes[0].Object.Object["data"])
}

func TestHelmsDeadEndsAreNamedWithTheirWayOut(t *testing.T) {
	pending := release(t, "pending-install", "ssa", named("a")).Plan(helm, named("a")).Changes[0]
	assert.Equal(t, []string{"helm uninstall shop -n " + pending.Target.Namespace}, pending.Fixes[0].Commands)
	assert.False(t, pending.Fixes[0].Tried)

	w := testplan.Simulated(t)
	w.Stock.Apply("helm", testplan.Record("deployed", "ssa", fixture.Named("policy/v1beta1", "PodSecurityPolicy", "p",
		"")))
	assert.Contains(t, w.Plan(helm, named("a")).JSON(), "mapkubeapis")
}

func TestHelmInstallsItsNamespaceAndItsCRDsFirst(t *testing.T) {
	w := testplan.Simulated(t)
	crd := fixture.CRD("example.com", fixture.Version("v1", ""))
	widget := fixture.Widget("example.com/v1", "")
	assert.Contains(t, w.Plan(helm, crd, widget).JSON(), "looks up every kind before it writes")

	w.Stock.Namespace = "absent"
	assert.Contains(t, w.Plan(helm, api.NamespaceRef("absent").Stub()).JSON(), "add --create-namespace")
	for _, serverSide := range []string{"true", "false"} {
		options := helm
		options.Helm = plan.HelmOptions{CreateNamespace: true, ServerSide: serverSide}
		manifests := testplan.Documents(crd, widget)
		manifests[0].Source = "shop/crds/widgets.yaml"
		planned := testplan.Run(options, manifests, w.Dump(options, crd, widget))
		assert.Equal(t, "absent created, widgets.example.com created, w created", planned.Outcomes())
	}
}

func TestFluxAdoptsIgnoresAndReplaces(t *testing.T) {
	const prefix = "kustomize.toolkit.fluxcd.io/"
	w := testplan.Simulated(t)
	w.Stock.Create("kubectl-create", fixture.Settings("a: v, stray: v"))
	w.Stock.Apply("kustomize-controller", fixture.Job("app:1"))
	w.Stock.Apply("other", named("once"))
	planned := w.Plan(plan.Options{Tool: "flux", Application: "apps", Report: plan.ReportOptions{ShowSecrets: true}},
		annotated(fixture.Job("app:2"), prefix+"force", "enabled"),
		fixture.Settings("a: v"),
		annotated(named("once"), prefix+"ssa", "IfNotPresent"),
		annotated(named("never"), prefix+"reconcile", "disabled"),
		fixture.Secret("stringData: {a: v}"),
		fixture.Service("web", "ports: [{port: 80}]"))
	assert.Equal(t,
		"never unchanged, once unchanged, settings configured, login created, web created, migrate replaced",
		planned.Outcomes())
	assert.Equal(t, api.Object{"a": "v"}, planned.Changes[2].Object.Object["data"])
	assert.NotContains(t, planned.JSON(), "f:stringData")

	w.Stock.Apply("kustomize-controller", api.Content(planned.Changes[2].Object.Object))
	assert.Contains(t, w.Plan(plan.Options{Tool: "flux"}, fixture.Settings("a: w")).JSON(), prefix+`name":"apps"`)
}

func TestArgoCDSyncsInWavesAndAsItsOptionsSay(t *testing.T) {
	const prefix = "argocd.argoproj.io/"
	w := testplan.Simulated(t)
	w.Stock.Apply("other", fixture.Settings("a: v, stray: v"))
	w.Stock.Apply("other", fixture.Job("app:1"))
	argo := plan.Options{Tool: "argocd", Application: "apps"}
	planned := w.Plan(argo,
		annotated(named("late"), prefix+"sync-wave", "1"),
		annotated(named("hook"), prefix+"hook", "PreSync"),
		annotated(fixture.Job("app:2"), prefix+"sync-options", "Replace=true,Force=true"),
		annotated(fixture.Settings("a: w"), prefix+"sync-options", "Replace=true"))
	assert.Equal(t, "settings configured, migrate replaced, late created, hook created", planned.Outcomes())
	assert.Equal(t, api.Object{"a": "w"}, planned.Changes[0].Object.Object["data"])
	assert.Contains(t, planned.NotChecked, "ServerSideApply=true, which is assumed")

	argo.Helm.ServerSide = "false"
	clientSide := w.Plan(argo, fixture.Settings("a: w")).Changes[0].Object
	assert.Contains(t, clientSide.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	_, err := w.Simulator.Load(clientSide)
	require.NoError(t, err)
	assert.Equal(t, sim.Patch, w.Plan(plan.Options{Tool: "argocd"}, fixture.Settings("a: x")).Changes[0].Verb)
}

func TestKubectlMigratesFromClientSideApply(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Create("kubectl-client-side-apply",
		annotated(fixture.Settings("a: v, legacy: v"), corev1.LastAppliedConfigAnnotation, "{}"))
	migrated := w.Predict(plan.Options{Tool: "kubectl"}, fixture.Settings("a: v")).Changes[0]
	assert.Equal(t, api.Object{"a": "v"}, migrated.Object.Object["data"])
}

func TestAnApplySetPrunesAndMarkersGoThroughTheProtocol(t *testing.T) {
	w := testplan.Simulated(t)
	options := plan.Options{Manager: "ci", ApplySet: "set"}
	w.Predict(options, named("old"), fixture.Secret(""))
	w.Stock.Patch("editor", fixture.Secret("data: {a: dg==}"), "")
	marked := fixture.Secret("data: {a: {k8s_io__value: unset}}")
	assert.Equal(t, "login conflict, set unchanged", w.Predict(options, marked).Outcomes())
	options.Force = true
	assert.Equal(t, "login configured, set configured, old deleted", w.Predict(options, marked).Outcomes())
	assert.Nil(t, w.Stock.Get(named("old")))
}

func TestWithoutTheirSettingsWhatTheToolsMayPruneIsARisk(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Apply("kustomize-controller", fixture.Merged(named("of-flux"), `metadata: {labels:
	  {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: flux-system}}`))
	w.Stock.Apply("argocd-controller", annotated(named("of-argocd"), "argocd.argoproj.io/tracking-id",
		"apps:/ConfigMap:"+w.Stock.Namespace+"/of-argocd"))
	for _, tool := range []string{"flux", "argocd"} {
		options := plan.Options{Tool: tool, Application: "apps", Namespace: w.Stock.Namespace}
		prediction, err := plan.Run(t.Context(), testplan.Documents(named("new")), w.Read(), options)
		require.NoError(t, err)
		require.Len(t, prediction.Changes, 1)
		require.Len(t, prediction.Risks, 1)
		assert.Equal(t, "of-"+tool, prediction.Risks[0].Target.Name)
		assert.Equal(t, []plan.RiskClass{plan.PruneRisk, plan.DeletionRisk}, prediction.Risks[0].Classes)
	}
}
