package merge_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

func applyPorts(t *testing.T, live api.Object, manager, ports string) (api.Object, error) {
	service, err := builtin.Schemas().Type(schema.GroupVersionKind{Version: "v1", Kind: "Service"})
	require.NoError(t, err)
	config := api.Wrap(fixture.Service("web", "ports: ["+ports+"]"))
	merged, err := merge.Apply(service, api.Wrap(live), config, merge.Options{Manager: manager})
	return api.Unwrap(merged), err
}

func TestAnAddressGuardsAnItemThatItDoesNotKeep(t *testing.T) {
	live, err := applyPorts(t, nil, "helm", "{port: 80}")
	require.NoError(t, err)
	live, err = applyPorts(t, live, "guard", "{port: 80, unset_k8s_io: false, unset_k8s_io__nodePort: true}")
	require.NoError(t, err)
	owned := fieldset.OwnedBy(live, fieldset.Entry{Manager: "guard", Operation: "Apply"})
	require.Equal(t, []string{`.spec.ports[port=80,protocol="TCP"].nodePort`}, fixture.PathTexts(owned.Paths()))

	_, err = applyPorts(t, live, "helm", "{port: 80, nodePort: 30000}")
	require.ErrorContains(t, err, `conflict with "guard"`)
	live, err = applyPorts(t, live, "helm", "{port: 81}")
	require.NoError(t, err)
	require.Equal(t, fixture.Map("ports: [{port: 81}]"), jsonvalue.At(live, "spec"))
}

func TestMarkersThatNameNothingAreRefused(t *testing.T) {
	for ports, want := range map[string]string{
		"{port: 80, targetPort: {unset_k8s_io__x: true}}":                           "is a scalar",
		"{port: 80, unset_k8s_io__: true}":                                          "names no field",
		"{port: 80}, {port: 80, unset_k8s_io: false, unset_k8s_io__nodePort: true}": "also an address",
	} {
		_, err := applyPorts(t, nil, "ci", ports)
		require.ErrorContains(t, err, want)
	}
}
