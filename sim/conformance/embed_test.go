package conformance

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/sim"
)

var holder = string(fixture.File("marker/testdata/holder.crd.yaml"))

// installCRD applies a CRD to a simulator, which validates it as a server does.
func installCRD(t *testing.T, crd map[string]any) *sim.Simulator {
	simulator, err := sim.New(sim.Options{})
	require.NoError(t, err)
	_, err = simulator.Do(t.Context(), sim.Request{Verb: sim.Create, Object: &unstructured.Unstructured{Object: crd}})
	require.NoError(t, err)
	return simulator
}

func TestEmbedStoresMarkersAndKeepsValidation(t *testing.T) {
	embedded, err := marker.Embed(fixture.Map(holder), marker.Template{At: ".spec.template"})
	require.NoError(t, err)
	simulator := installCRD(t, embedded)
	store := func(template string) (sim.Result, error) {
		return simulator.Do(t.Context(), sim.Request{
			Verb:   sim.Create,
			DryRun: true,
			Object: fixture.Object(
				"{apiVersion: example.com/v1, kind: Holder, metadata: {name: h}, spec: {template: " + template + "}}"),
		})
	}
	const template = `{unset_k8s_io__size: true,
		metadata: {labels: {unset_k8s_io__a: "true"}, unset_k8s_io__annotations: true},
  unset_k8s_io__weights__keys: [a], unset_k8s_io__modes__keys: [b], unset_k8s_io__ports__members: [80],
	unset_k8s_io__pinned: true}`
	result, err := store(template)
	require.NoError(t, err)
	assert.Equal(t, fixture.Map(template), jsonvalue.At(result.Object.Object, "spec", "template"))
	for _, invalid := range []string{
		"{size: 0}", "{pinned: {}}",
		"{pinned: {id: a, unset_k8s_io__id: true}}", "{unset_k8s_io__size: 1}",
		"{unset_k8s_io__ports__members: [http]}",
	} {
		_, err := store(invalid)
		assert.Error(t, err, invalid)
	}
}

func TestEmbedFromEveryBuiltInKind(t *testing.T) {
	builtIn, err := sim.New(sim.Options{})
	require.NoError(t, err)
	for _, r := range builtIn.Resources() {
		from, err := builtIn.Type(schema.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind})
		require.NoError(t, err)
		t.Run(r.Kind, func(t *testing.T) {
			template := marker.Template{At: ".spec.other", From: from}
			once, err := marker.Embed(fixture.Map(holder), template)
			require.NoError(t, err)
			installCRD(t, once)
			for _, again := range []marker.Template{template, {At: template.At}} {
				twice, err := marker.Embed(once, again)
				require.NoError(t, err)
				require.True(t, jsonvalue.Equal(once, twice), "embedding again changed the CRD")
			}
			encoded, err := json.Marshal(once)
			require.NoError(t, err)
			assert.Less(t, len(encoded), 256<<10, "kubectl could not apply it client-side")
		})
	}
}
