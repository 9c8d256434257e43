package admission_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/admission"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
	"github.com/ssa-sim/ssa-sim/sim/internal/testing/harness"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

func TestEveryKindCanBeCreatedUnderEachPlugin(t *testing.T) {
	for _, name := range admission.Names() {
		harness.EachVersion(t, sim.Options{AdmissionPlugins: []string{name}}, func(t *testing.T, h harness.Harness) {
			_, err := h.Simulator.Load(api.Wrap(fixture.Named("v1", "ServiceAccount", "default", "")))
			require.NoError(t, err)
			for _, object := range h.EveryKind() {
				_, err := h.Fork().Try(sim.Create, object)
				assert.Less(t, int(sim.StatusOf(err).Code), http.StatusInternalServerError, "%s: %v", name, err)
			}
		})
	}
}

// A spy is a cluster with nothing in it, which notes what admission asks for.
type spy struct{ asked *[]api.Ref }

func (s spy) Read(_ context.Context, query sim.Query) ([]*unstructured.Unstructured, error) {
	if query.Optional {
		*s.asked = append(*s.asked, api.NewRef(query.Kind, query.Namespace, query.Name))
	}
	return nil, nil
}

func (spy) Describe(context.Context, schema.GroupKind) ([]*unstructured.Unstructured, error) {
	return nil, nil
}

func (spy) Dependents(context.Context, *unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	return nil, nil
}

func TestADumpHasTheKindsThatAdmissionReads(t *testing.T) {
	// These are read by the storages of Services and of RBAC, which a plan tells the user of in other ways.
	byStorages := sets.New("Service", "ServiceCIDR", "Role", "ClusterRole")
	var asked []api.Ref
	options := sim.Options{Source: spy{&asked}, AdmissionPlugins: sim.OptionalAdmissionPlugins()}
	harness.EachVersion(t, options, func(t *testing.T, h harness.Harness) {
		for _, object := range h.EveryKind() {
			asked = nil
			_, _ = h.Fork().Try(sim.Create, object)
			require.NotEmpty(t, asked)
			dumped := sets.New[string]()
			needs := dump.AdmissionNeeds(api.InNamespace(object, "default"))
			for _, ref := range slices.Concat(dump.Everywhere, needs) {
				dumped.Insert(ref.Kind)
			}
			for _, ref := range asked {
				assert.True(t, dumped.Has(ref.Kind) || byStorages.Has(ref.Kind), "%s reads %v", object["kind"], ref)
			}
		}
	})
}

func TestPluginsGiveTheAnswersOfARealServerInEachVersion(t *testing.T) {
	for _, c := range fixture.Objects(string(fixture.File("sim/conformance/testdata/plugins.yaml"))) {
		options := sim.Options{RequireNamespaces: true}
		if c.Object["optional"] == true {
			options.AdmissionPlugins = sim.OptionalAdmissionPlugins()
		}
		harness.EachVersion(t, options, func(t *testing.T, h harness.Harness) {
			h.Create(jsonvalue.With(api.NamespaceRef("admit-shop").Stub(), c.Object["labels"], "metadata", "labels"))
			last := ""
			for _, step := range jsonvalue.ListAt(c.Object, "steps") {
				request := sim.Request{Verb: sim.Apply, Subresource: jsonvalue.TextAt(step, "subresource")}
				object := jsonvalue.With(jsonvalue.MapAt(step), nil, "subresource")
				result, err := h.Send(request, api.InNamespace(object, "admit-shop"))
				last = fixture.JSON(api.Object{
					"outcome": result.Outcome, "object": result.Object,
					"warnings": result.Warnings, "error": fmt.Sprint(err),
				})
			}
			assert.Contains(t, last, c.Object["want"], c.Object["name"])
		})
	}
}

func TestAMutatingPolicyReadsMarkersAndParameters(t *testing.T) {
	const version = "admissionregistration.k8s.io/v1"
	h := harness.Start(t, sim.Options{KubernetesVersion: "1.37"})
	h.Create(
		fixture.Secret("stringData: {tier: gold}"),
		fixture.Named(version, "MutatingAdmissionPolicy", "tidy", `spec: {reinvocationPolicy: Never,
  paramKind: {apiVersion: v1, kind: Secret},
  variables: [{name: source, expression: params.metadata.name}],
  matchConditions: [{name: named, expression: "object.metadata.name == 'settings'"}],
  matchConstraints: {resourceRules: [
    {apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [configmaps]}]},
  mutations: [
    {patchType: ApplyConfiguration, applyConfiguration: {
      expression: "Object{data: {'unset_k8s_io__debug': 'true'}}"}},
    {patchType: JSONPatch, jsonPatch: {
      expression: "[JSONPatch{op: 'add', path: '/data/from', value: variables.source}]"}}
  ]}`),
		fixture.Named(version, "MutatingAdmissionPolicyBinding", "tidy",
			"spec: {policyName: tidy, paramRef: {name: login, namespace: default, parameterNotFoundAction: Deny}}"))
	result, err := h.Try(sim.Create, fixture.Settings("a: v, debug: v"))
	require.NoError(t, err)
	assert.Equal(t, api.Object{"a": "v", "from": "login"}, result.Object.Object["data"])
	assert.Equal(t, "tidy", result.Notes[0].Subject)
}

func TestAValidatingPolicyRefusesWithItsMessage(t *testing.T) {
	h := harness.Start(t, sim.Options{})
	h.Create(fixture.Policy("small", "configmaps",
		`validations: [{expression: "size(object.data) < 2", messageExpression: "object.metadata.name + ' is large'"}],
		 auditAnnotations: [{key: seen, valueExpression: "'yes'"}]`, "validationActions: [Deny]")...)
	h.Create(fixture.Settings("a: v"))
	refused := h.Fails(sim.Patch, fixture.Settings("b: v"), "settings is large")
	assert.Equal(t, sim.AdmissionRefused, refused.Notes[0].Kind)
}

func TestWebhooksAreCalledOrNamed(t *testing.T) {
	const rules = `rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]`
	adding := testcluster.Webhook(t, func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
		return testcluster.Patched(`[{"op": "add", "path": "/data/b", "value": "v"}]`)
	})
	h := harness.Start(t, sim.Options{CallWebhooks: true})
	h.Create(
		testcluster.WebhookConfiguration("Mutating", "near", "default", rules, adding),
		testcluster.WebhookConfiguration("Validating", "far", "default", rules,
			fixture.Map("service: {namespace: a, name: b, path: /check}")))
	result, err := h.Try(sim.Create, fixture.Settings("a: v"))
	require.NoError(t, err)
	assert.Equal(t, api.Object{"a": "v", "b": "v"}, result.Object.Object["data"])
	require.Len(t, result.Notes, 2)
	assert.Equal(t, sim.AdmissionChanged, result.Notes[0].Kind)
	assert.Equal(t, sim.WebhookNotCalled, result.Notes[1].Kind)
}

func TestResizingNeedsTheNodeOnlyWhereAServerDoes(t *testing.T) {
	sized := func(cpu string) api.Object {
		return fixture.Pod("p", "nodeName: absent, "+
			"containers: [{name: app, image: a, resources: {requests: {cpu: "+cpu+"}}}]")
	}
	for version, isRefused := range map[string]bool{"1.34": false, "1.35": false, "1.36": true, "1.37": true} {
		h := harness.Start(t, sim.Options{KubernetesVersion: version})
		h.Create(sized("1"))
		_, err := h.Send(sim.Request{Verb: sim.Patch, Subresource: "resize"}, sized("2"))
		assert.Equal(t, isRefused, apierrors.IsForbidden(err), "%s: %v", version, err)
	}
}

func (spy) Stored(_ *unstructured.Unstructured, _ []string, err error) error { return err }

func (spy) HasPods() bool { return false }

func (spy) Nodes(context.Context) ([]*corev1.Node, bool) { return nil, false }

func (spy) HasUnreadParameters() bool { return false }
