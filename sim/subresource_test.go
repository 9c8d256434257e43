package sim_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/testing/harness"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

func TestARunningPodIsEvictedAsItsBudgetAllows(t *testing.T) {
	harness.EachVersion(t, sim.Options{}, func(t *testing.T, h harness.Harness) {
		pod := fixture.Merged(fixture.Pod("p", "nodeName: one"), "metadata: {labels: {app: web}}")
		budget := fixture.Named("policy/v1", "PodDisruptionBudget", "web",
			"spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}")
		h.Create(pod, budget)
		h.SetStatus(pod, `phase: Running, conditions: [{type: Ready, status: "True"}]`)
		h.SetStatus(budget, "observedGeneration: 1, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1")
		eviction := fixture.Named("policy/v1", "Eviction", "p", "")

		_, err := h.Post(pod, "eviction", eviction)
		require.True(t, apierrors.IsTooManyRequests(err), "%v", err)

		h.SetStatus(budget, "disruptionsAllowed: 1")
		_, err = h.Post(pod, "eviction", eviction)
		require.NoError(t, err)
		assert.NotEmpty(t, api.Metadata(h.Get(pod), "deletionTimestamp"))
		assert.Equal(t, int64(0), jsonvalue.At(h.Get(budget), "status", "disruptionsAllowed"))
	})
}

func TestAForegroundDeletionThatIsDoneReturnsNoObject(t *testing.T) {
	h := harness.Start(t, sim.Options{GarbageCollection: true})
	h.Create(fixture.Settings(""))
	foreground := sim.Request{Verb: sim.Delete, PropagationPolicy: metav1.DeletePropagationForeground}
	result, err := h.Send(foreground, fixture.Settings(""))
	require.NoError(t, err)
	assert.Nil(t, result.Object)
	assert.Empty(t, result.Notes)
}

func TestAWebhookMayUseASimulatorOfAnotherVersion(t *testing.T) {
	other := harness.Start(t, sim.Options{KubernetesVersion: "1.36"})
	handler := testcluster.ReviewHandler(func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
		_, err := other.Try(sim.Create, fixture.Secret(""))
		return &admissionv1.AdmissionResponse{Allowed: err == nil}
	})
	h := harness.Start(t, sim.Options{KubernetesVersion: "1.34", WebhookHandler: handler})
	rules := `rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]`
	service := fixture.Map("{service: {name: guard, namespace: guard}}")
	h.Create(testcluster.WebhookConfiguration("Validating", "guard", "default", rules, service), fixture.Settings(""))
	assert.NotNil(t, other.Get(fixture.Secret("")))
}

func TestAnEvictionIsAnsweredWithItsCode(t *testing.T) {
	simulator, err := sim.New(sim.Options{})
	require.NoError(t, err)
	pod := api.Wrap(fixture.Pod("p", ""))
	_, err = simulator.Do(t.Context(), sim.Request{Verb: sim.Create, Object: pod})
	require.NoError(t, err)
	body := []byte(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "p"}}`)
	result, err := simulator.Do(t.Context(),
		sim.Request{Verb: sim.Create, Object: pod, Subresource: "eviction", Body: body})
	require.NoError(t, err)
	assert.EqualValues(t, http.StatusCreated, result.Response.Object["code"])
}
