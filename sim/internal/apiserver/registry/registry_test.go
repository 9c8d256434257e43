package registry_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/testing/harness"
)

func TestFieldsOfANewerKubernetesSurviveEveryWrite(t *testing.T) {
	h := harness.Start(t, sim.Options{})
	newer := fixture.Deployment("future: {list: [{name: a}], on: true}", "", "shiny: v")
	newer = fixture.Merged(newer, `status: {novel: 1}, metadata: {generation: 1, managedFields: [{manager: ci,
  operation: Apply, apiVersion: apps/v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:shiny": {}, "f:template":
  {"f:spec": {"f:containers": {'k:{"name":"app"}': {"f:future": {"f:list": {'k:{"name":"a"}': {".": {}}}}}}}}}}}]}`)
	warnings, err := h.Simulator.Load(api.Wrap(newer))
	require.NoError(t, err)
	assert.Len(t, warnings, 3)

	stub := api.RefTo(newer).Stub()
	h.Must(sim.Patch, fixture.Merged(stub, "spec: {paused: true}"))
	h.SetStatus(stub, "replicas: 1")
	_, err = h.Send(sim.Request{Verb: sim.Patch, Subresource: "scale"}, fixture.Merged(stub, "spec: {replicas: 2}"))
	require.NoError(t, err)
	h.Fails(sim.Apply, fixture.Merged(stub, "spec: {shiny: w}"), `conflict with "ci"`)
	assert.Regexp(t, `"shiny":"v".*"future":\{"list".*"novel":1`, fixture.JSON(api.Content(h.Get(stub))))
}

func TestDiscoveryHasCustomKindsLastAndSubresources(t *testing.T) {
	crd := fixture.CRD("a.example.com", fixture.Version("v1", ""), fixture.Merged(fixture.Version("v2", ""),
		"served: false"))
	h := harness.Start(t, sim.Options{Schemas: [][]byte{[]byte(fixture.JSON(crd))}})
	lists := h.Simulator.Discovery()
	assert.Contains(t, fmt.Sprint(lists[0]), "pods/eviction")
	assert.Equal(t, "a.example.com/v1", lists[len(lists)-1].GroupVersion)
	assert.Equal(t, "widgets/status", lists[len(lists)-1].APIResources[1].Name)
	h.Fails(sim.Create, fixture.Widget("a.example.com/v2", ""), "does not serve that version")
	h.Fails(sim.Create, fixture.Named("extensions/v1beta1", "Ingress", "a", ""), "use networking.k8s.io/v1")
}

func TestAStoredCRDComesAndGoes(t *testing.T) {
	h := harness.Start(t, sim.Options{})
	crd := fixture.CRD("example.com", fixture.Version("v1", ""))
	h.Create(crd, fixture.Widget("example.com/v1", ""))
	h.Must(sim.Delete, crd)
	h.Fails(sim.Create, fixture.Widget("example.com/v1", ""), "no schema")
}

func TestASuppliedSchemaWidensABuiltInKind(t *testing.T) {
	h := harness.Start(t, sim.Options{Schemas: [][]byte{[]byte(`{openapi: 3.0.0, components: {schemas: {c: {
  type: object, x-kubernetes-group-version-kind: [{group: "", version: v1, kind: ConfigMap}],
  properties: {data: {type: object, additionalProperties: {type: string}}, future: {type: string}}}}}}`)}})
	assert.Equal(t, "v", h.Must(sim.Create, fixture.Merged(fixture.Settings("a: v"), "future: v"))["future"])
	h.Fails(sim.Create, fixture.Merged(fixture.Settings(""), "metadata: {labels: {a: 1}}"), "metadata.labels")
}

func TestAServiceIsReadAsItsStorageShowsIt(t *testing.T) {
	h := harness.Start(t, sim.Options{})
	old := fixture.Service("web", "clusterIP: 172.16.0.9, ports: [{port: 80}]")
	_, err := h.Simulator.Load(api.Wrap(old))
	require.NoError(t, err)
	assert.Equal(t, []any{"172.16.0.9"}, jsonvalue.At(h.Get(old), "spec", "clusterIPs"))
	assert.Equal(t, []string{"web"}, h.List(old, metav1.ListOptions{FieldSelector: "spec.clusterIP=172.16.0.9"}))
}

func TestPruneNamesWhatItDrops(t *testing.T) {
	deployment, err := harness.Start(t, sim.Options{}).Simulator.Type(api.RefTo(fixture.Deployment("", "", "")).GVK())
	require.NoError(t, err)
	pruned, dropped := registry.Prune((*mergeschema.Type)(deployment), fixture.Deployment("x: 1", "", "z: 1"))
	assert.Equal(t, fixture.Deployment("", "", ""), pruned)
	assert.Equal(t, []string{"spec.template.spec.containers[0].x", "spec.z"}, dropped)
}
