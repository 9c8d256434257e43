package custom_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/testing/harness"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

const (
	v1 = "example.com/v1"
	v2 = "example.com/v2"
)

func TestACustomResourceIsPrunedDefaultedAndValidated(t *testing.T) {
	harness.EachVersion(t, sim.Options{}, func(t *testing.T, h harness.Harness) {
		h.Create(fixture.CRD("example.com", fixture.Version("v1", `size: {type: string, default: small},
  count: {type: integer, x-kubernetes-validations: [{rule: self < 5, message: too many}]}`)))
		h.Fails(sim.Create, fixture.Widget(v1, "unknown: v"), `unknown field "spec.unknown"`)
		h.Fails(sim.Apply, fixture.Widget(v1, "count: 7"), "too many")
		stored := h.Must(sim.Apply, fixture.Widget(v1, "count: 1"))
		assert.Equal(t, api.Object{"size": "small", "count": int64(1)}, stored["spec"])
		h.SetStatus(stored, "phase: ready")
		assert.Equal(t, api.Object{"phase": "ready"}, h.Must(sim.Apply, fixture.Widget(v1, "count: 2"))["status"])
	})
}

func TestARatchetedRuleWarnsInTheWordsOfItsVersion(t *testing.T) {
	crd := func(rule string) api.Object {
		return fixture.CRD("example.com", fixture.Version("v1", `other: {type: string}, byName: {type: object,
  additionalProperties: {type: integer, x-kubernetes-validations: [{rule: `+rule+`}]}}`))
	}
	for version, want := range map[string]string{"1.34": `Invalid value: "integer"`, "1.37": "Invalid value: 7"} {
		h := harness.Start(t, sim.Options{KubernetesVersion: version})
		h.Apply("test", crd("self < 9"))
		h.Create(fixture.Widget(v1, "byName: {a: 7}"))
		h.Apply("test", crd("self < 5"))
		result, err := h.Try(sim.Patch, fixture.Widget(v1, "other: v"))
		require.NoError(t, err)
		assert.Contains(t, result.Warnings[0], want)
	}
}

func TestVersionsAreConvertedAndDeprecated(t *testing.T) {
	crd := fixture.CRD("example.com",
		fixture.Merged(fixture.Version("v1", "old: {type: string}"), "deprecated: true"),
		fixture.Version("v2", "new: {type: string}"))
	converting := testcluster.Converting(t, crd, map[string]string{"v1": "old", "v2": "new"})

	h := harness.Start(t, sim.Options{CallWebhooks: true})
	h.Create(converting)
	h.Create(fixture.Policy("named", "widgets", "validations: [{expression: has(object.spec)}]",
		"validationActions: [Deny], matchResources: {resourceRules: "+
			"[{apiGroups: [example.com], apiVersions: [v2], operations: ['*'], resources: [widgets]}]}")...)
	result, err := h.Try(sim.Apply, fixture.Widget(v1, "old: v"))
	require.NoError(t, err)
	assert.Equal(t, []string{"example.com/v1 Widget is deprecated; use example.com/v2 Widget"}, result.Warnings)
	assert.Equal(t, api.Object{"new": "v"}, h.Get(fixture.Widget(v2, ""))["spec"])

	h = harness.Start(t, sim.Options{})
	h.Create(converting)
	h.Fails(sim.Create, fixture.Widget(v2, "new: v"), "conversion webhooks are not simulated")
}

func TestAScaleAndFieldSelectors(t *testing.T) {
	h := harness.Start(t, sim.Options{})
	h.Create(fixture.CRD("example.com", fixture.Merged(fixture.Version("v1", "replicas: {type: integer}"),
		"selectableFields: [{jsonPath: .spec.replicas}], "+
			"subresources: {scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}")))
	widget := fixture.Widget(v1, "replicas: 1")
	h.Create(widget)
	_, err := h.Send(sim.Request{Verb: sim.Patch, Subresource: "scale"}, fixture.Widget(v1, "replicas: 3"))
	require.NoError(t, err)
	assert.Equal(t, []string{"w"}, h.List(widget, metav1.ListOptions{FieldSelector: "spec.replicas=3"}))
	_, err = h.Simulator.List(t.Context(), api.RefTo(widget).GVK(), "",
		metav1.ListOptions{FieldSelector: "spec.size=3"})
	assert.EqualError(t, err, "field label not supported: spec.size")
}

const onlyOpenAPI = `{openapi: 3.0.0,
paths: {"/apis/example.com/v1/namespaces/{namespace}/widgets/{name}":
    {patch: {x-kubernetes-group-version-kind: {group: example.com, version: v1, kind: Widget}}},
  "/apis/example.com/v1/namespaces/{namespace}/widgets/{name}/status": {}},
components: {schemas: {
  v1: {type: object, x-kubernetes-group-version-kind: [{group: example.com, version: v1, kind: Widget}], properties: {
    spec: {type: object, properties: {size: {type: string, default: small}, colour: {type: string}}},
    status: {type: object, additionalProperties: {type: string}}}},
  v2: {type: object, x-kubernetes-group-version-kind: [{group: example.com, version: v2, kind: Widget}], properties: {
    spec: {type: object, properties: {size: {type: string}}}}}}}}`

func TestAKindWithOnlyAMergeSchema(t *testing.T) {
	h := harness.Start(t, sim.Options{Schemas: [][]byte{[]byte(onlyOpenAPI)}})
	h.Create(fixture.Policy("any", "widgets", "validations: [{expression: has(object.spec)}]",
		"validationActions: [Deny]")...)
	created := h.Must(sim.Create, fixture.Merged(fixture.Widget(v1, ""), "status: {phase: ignored}"))
	assert.Equal(t, api.Object{"size": "small"}, created["spec"])
	assert.Nil(t, created["status"])
	h.SetStatus(created, "phase: ready")
	applied := h.Must(sim.Apply, fixture.Widget(v1, "colour: red"))
	assert.Equal(t, api.Object{"phase": "ready"}, applied["status"])
	assert.EqualValues(t, 2, jsonvalue.At(applied, "metadata", "generation"))
	assert.Equal(t, api.Object{"size": "small"}, h.Get(fixture.Widget(v2, ""))["spec"])
}
