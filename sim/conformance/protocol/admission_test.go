package protocol_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

// harden adds a webhook that sets a field which nobody owns, on creation alone.
func harden(t *testing.T, c *testcluster.Client) {
	clientConfig := testcluster.Webhook(t, func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
		return testcluster.Patched(
			`[{"op": "add", "path": "/spec/template/spec/securityContext/runAsNonRoot", "value": true}]`)
	})
	rules := "rules: [{operations: [CREATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments]}]"
	c.Install(testcluster.WebhookConfiguration("Mutating", c.Namespace, c.Namespace, rules, clientConfig))
}

func securityContext(deployment api.Object) api.Object {
	return jsonvalue.MapAt(deployment, "spec", "template", "spec", "securityContext")
}

func TestAnAdmittedValueSurvivesEveryGap(t *testing.T) {
	onBoth(t, func(t *testing.T, c *testcluster.Client) {
		harden(t, c)
		for _, event := range []event{crash, crashAfter, statusWrite, rivalApply} {
			interruptEverywhere(interruption{t: t, client: c, shape: shapes[1], event: event})
		}
		deployments := c.List("apps/v1", "Deployment")
		require.Greater(t, len(deployments), 80)
		for _, deployment := range deployments {
			require.Equal(t, true, securityContext(deployment)["runAsNonRoot"], api.Metadata(deployment, "name"))
		}
	})
}

// An earlier release created an object as <manager>-pending, and could stop there.
func TestAPendingEntryIsFinishedAndAdmittedValuesStay(t *testing.T) {
	onBoth(t, func(t *testing.T, c *testcluster.Client) {
		harden(t, c)
		c.Create("us-pending", fixture.Merged(fixture.Deployment("", "", ""), "metadata: {annotations: {dropped: v}}"))
		stored := mustApply(t, c, "us", false, fixture.Deployment("", "", "replicas: 3"))
		assert.Equal(t, api.Object{"runAsNonRoot": true}, securityContext(stored))
		assert.Nil(t, jsonvalue.At(stored, "metadata", "annotations"))
		assert.Len(t, api.Wrap(stored).GetManagedFields(), 1)
		assert.Equal(t, []string{"us"}, testcluster.ManagersAt(stored, ".spec.replicas"))
	})
}

// An earlier release's record does not say which of the lost paths were absent.
func TestAnOlderUndoRecordIsUndone(t *testing.T) {
	onBoth(t, func(t *testing.T, c *testcluster.Client) {
		c.Apply("us", fixture.Settings("ours: v, theirs: v"))
		c.Patch("us-pending", fixture.Merged(fixture.Settings(""), `metadata: {managedFields: [{
			manager: us, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {
				"f:data": {"f:ours": {}, "f:theirs": {}},
				"f:ssa-sim/undo": {
					"f:added": {"f:data": {"f:theirs": {}}},
					"f:Apply v1  them": {"f:data": {"f:theirs": {}}}}}}]}`), "")
		stored := mustApply(t, c, "us", false, fixture.Settings("ours: v"))
		assert.Equal(t, "v", jsonvalue.At(stored, "data", "theirs"))
		assert.Equal(t, []string{"them"}, testcluster.ManagersAt(stored, ".data.theirs"))
	})
}

func TestAPodUnderALimitRangeTakesMarkers(t *testing.T) {
	onBoth(t, func(t *testing.T, c *testcluster.Client) {
		c.Install(fixture.Named("v1", "LimitRange", "l", "spec: {limits: [{type: Container, default: {cpu: 1}}]}"))
		pod := fixture.Named("v1", "Pod", "p", `metadata: {labels: {unset_k8s_io__debug: "true"}},
			spec: {containers: [{name: app, image: i, resources: {limits: {unset_k8s_io__memory: true}}}]}`)
		mustApply(t, c, "us", false, pod)
		stored := mustApply(t, c, "us", false, fixture.Merged(pod, "metadata: {labels: {more: v}}"))
		assert.Equal(t, "1",
			jsonvalue.At(jsonvalue.ListAt(stored, "spec", "containers")[0], "resources", "limits", "cpu"))
	})
}
