package namespace

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAManifestsOwnNamespaceCountsUnlessAnotherIsEnforced(t *testing.T) {
	for want, given := range map[string]string{"own": "own", "chosen": ""} {
		got, err := Choice{Name: "chosen"}.Resolve(given, true)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := Choice{Name: "chosen", Enforced: true}.Resolve("own", true)
	assert.ErrorIs(t, err, ErrRefused)
	assert.Empty(t, Or("own", "chosen", false))

	placed := Set(map[string]any{}, "shop")
	assert.NoError(t, Check(placed))
	assert.Empty(t, Set(placed, "")["metadata"])
	assert.ErrorIs(t, Check(map[string]any{"metadata": map[string]any{"namespace": 1}}), ErrRefused)
}
