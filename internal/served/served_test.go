package served

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
)

func TestOnlyAnUnseenCustomKindIsUnknown(t *testing.T) {
	crd := fixture.JSON(fixture.CRD("example.com", fixture.Version("v1", "")))
	simulator, err := sim.New(sim.Options{Schemas: [][]byte{[]byte(crd)}})
	require.NoError(t, err)
	kinds := By(simulator)
	for apiVersion, want := range map[string]string{
		"example.com/v1": "true true", "example.com/v2": "false true",
		"example.org/v1": "false false", "v1": "false true",
	} {
		assert.Equal(t, want, fmt.Sprint(kinds.Serves(schema.FromAPIVersionAndKind(apiVersion, "Widget"))), apiVersion)
	}
	assert.False(t, kinds.IsNamespaced(schema.GroupKind{Kind: "Node"}))
}
