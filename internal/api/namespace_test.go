package api

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAManifestsOwnNamespaceCountsUnlessAnotherIsEnforced(t *testing.T) {
	for want, given := range map[string]string{"own": "own", "chosen": ""} {
		got, err := NamespaceChoice{Name: "chosen"}.Resolve(given, true)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := NamespaceChoice{Name: "chosen", Enforced: true}.Resolve("own", true)
	assert.ErrorIs(t, err, ErrNamespaceRefused)
	assert.Empty(t, NamespaceOr("own", "chosen", false))

	placed := InNamespace(map[string]any{}, "shop")
	assert.NoError(t, CheckNamespace(placed))
	assert.Empty(t, InNamespace(placed, "")["metadata"])
	assert.ErrorIs(t, CheckNamespace(map[string]any{"metadata": map[string]any{"namespace": 1}}), ErrNamespaceRefused)
}
