package managers

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKubectlEditsByHandUnlessItWritesAManifest(t *testing.T) {
	assert.True(t, EditsByHand("kubectl-edit") && EditsByHand("k9s"))
	assert.False(t, EditsByHand("kubectl-client-side-apply") || EditsByHand("helm"))
	assert.True(t, WritesManifests("kubectl-client-side-apply"))
	assert.False(t, WritesManifests("kubectl-edit"))
}
