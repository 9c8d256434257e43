package release

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	baseversion "k8s.io/component-base/version"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

func TestTheNewestReleaseIsThatOfTheImportedCode(t *testing.T) {
	newest := All[len(All)-1]
	assert.Equal(t, baseversion.DefaultKubeBinaryVersion, newest.String())
	assert.Zero(t, newest.Quirks)
}

func TestEachReleaseHasItsOwnSchemas(t *testing.T) {
	seen := sets.New[string]()
	for _, r := range All {
		found, err := Find(r.Info().GitVersion)
		require.NoError(t, err)
		assert.Same(t, r, found)
		seen.Insert(fmt.Sprint(mergeschema.Closure([]string{"io.k8s.api.core.v1.Pod"}, r.Schemas().Definition)))
	}
	assert.Equal(t, len(All), seen.Len())
	_, err := Find("1.20")
	assert.ErrorContains(t, err, "is not simulated")
	assert.False(t, All[0].Quirks.Gives("this "+All[0].Quirks.LacksWarnings[0]))
}

func TestACustomizedReleaseHasItsGatesOnlyInItsTurn(t *testing.T) {
	const gate = "CBORServingAndStorage"
	with, err := All[0].Customized(map[string]bool{gate: true}, map[string]string{"api/beta": "true"})
	require.NoError(t, err)
	assert.Greater(t, len(with.Schemas().Resources()), len(All[0].Schemas().Resources()))
	for _, r := range []*Release{with, All[0], with} {
		leave := r.Hold()
		assert.Equal(t, r == with, utilfeature.DefaultFeatureGate.Enabled(gate))
		leave()
	}
}
