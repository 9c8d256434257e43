package sim_test

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

// Package conformance compares admission with a real server's. These test what no real server does.

func webhookAt(kind string, clientConfig map[string]any) *unstructured.Unstructured {
	configuration := fixture.Object("{apiVersion: admissionregistration.k8s.io/v1, kind: " + kind +
		`WebhookConfiguration, metadata: {name: production}, webhooks: [{
  name: guard.example.com, sideEffects: None, admissionReviewVersions: [v1],
      rules: [{operations: ["*"], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}]}`)
	jsonvalue.MapAt(jsonvalue.ListAt(configuration.Object, "webhooks")[0])["clientConfig"] = clientConfig
	return configuration
}

func TestALoadedWebhookCausesNoConnection(t *testing.T) {
	var connections atomic.Int32
	listening := httptest.NewUnstartedServer(http.NotFoundHandler())
	listening.Config.ErrorLog = log.New(io.Discard, "", 0)
	listening.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	listening.StartTLS()
	defer listening.Close()
	at := map[string]any{"url": listening.URL}
	crd := fixture.Object(converted)
	crd.Object = jsonvalue.With(crd.Object, at, "spec", "conversion", "webhook", "clientConfig")
	write := func(options sim.Options) (sim.Result, error) {
		h := start(t, options)
		_, err := h.Load(webhookAt("Mutating", at), webhookAt("Validating", at), crd)
		require.NoError(t, err)
		_, err = h.Do(t.Context(), sim.Request{
			Verb:   sim.Create,
			Object: fixture.Object("{apiVersion: example.com/v2, kind: Shape, metadata: {name: a}}"),
		})
		require.Error(t, err)
		return h.Do(t.Context(), sim.Request{Verb: sim.Create, Object: fixture.ConfigMap("a", "{}")})
	}
	result, err := write(sim.Options{})
	require.NoError(t, err)
	const notCalled = `The webhook "guard.example.com" of "production" matches this request, and was not called.`
	assert.Equal(t, []string{notCalled, notCalled}, textsOf(result.Notes))
	assert.Equal(t, []bool{true, false}, []bool{result.Notes[0].MayMutate, result.Notes[1].MayMutate})
	assert.Zero(t, connections.Load())
	_, err = write(sim.Options{CallWebhooks: true})
	require.ErrorContains(t, err, "failed calling webhook")
	assert.Positive(t, connections.Load(), "the test cannot see a connection")
}

func TestAHandlerGetsTheCallsThatMayNotBeSent(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/label", testcluster.ReviewHandler(func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
		return testcluster.Patched(`[{"op": "add", "path": "/data", "value": {"seen": "yes"}}]`)
	}))
	service := webhookAt("Mutating", map[string]any{
		"service": map[string]any{"name": "guard", "namespace": "prod", "path": "/label"},
	})
	for _, handler := range []http.Handler{nil, mux} {
		h := start(t, sim.Options{CallWebhooks: true, WebhookHandler: handler})
		h.must(sim.Create, service)
		result := strictSimulator{t, h.Fork()}.must(sim.Create, fixture.ConfigMap("a", "{}"))
		assert.Equal(t, handler != nil, result.Object.Object["data"] != nil)
		assert.Equal(t, handler != nil, slices.ContainsFunc(result.Notes, func(note sim.Note) bool {
			return note.Text == `The webhook "guard.example.com" of "production" changed the object.`
		}), textsOf(result.Notes))
	}
}

func TestAPolicyMayUnsetAnAtomicValueButNotReplaceIt(t *testing.T) {
	create := func(mode escape.Mode, container string) (sim.Result, error) {
		h := start(t, sim.Options{KubernetesVersion: "1.36", Syntax: escape.Syntax{Mode: mode}})
		h.must(sim.Create, fixture.Object(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicy,
			metadata: {name: tidy}, spec: {reinvocationPolicy: Never,
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]},
	mutations: [{patchType: ApplyConfiguration,
  applyConfiguration: {expression: 'Object{spec: Object.spec{containers: [Object.spec.containers{name: "app", `+
			container+`}]}}'}}]}}`))
		h.must(sim.Create,
			fixture.Object("{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicyBinding, "+
				"metadata: {name: tidy}, spec: {policyName: tidy}}"))
		return h.Do(t.Context(), sim.Request{
			Verb: sim.Create,
			Object: fixture.Object("{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: " +
				"app, image: i, args: [x]}]}}"),
		})
	}
	for _, marker := range []string{"unset_k8s_io__args: true", `args: {"k8s_io__value": "unset"}`} {
		result, err := create(escape.Both, marker)
		require.NoError(t, err)
		assert.NotContains(t, jsonvalue.ListAt(result.Object.Object, "spec", "containers")[0], "args")
		assert.Equal(t, []string{`The MutatingAdmissionPolicy "tidy" changed the object.`}, textsOf(result.Notes))
		_, err = create(escape.Off, marker)
		assert.ErrorContains(t, err, "policy 'tidy' with binding 'tidy' denied request")
	}
	_, err := create(escape.Both, `args: ["y"]`)
	assert.ErrorContains(t, err, "may not mutate atomic arrays, maps or structs: .spec.containers[0].args")
}

func textsOf(notes []sim.Note) (texts []string) {
	for _, note := range notes {
		texts = append(texts, note.Text)
	}
	return texts
}
