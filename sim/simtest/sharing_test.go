package simtest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/simtest"
)

func TestAListLeavesSharedResultsWhole(t *testing.T) {
	options := simtest.Options{Simulator: sim.Options{ShareResults: true}}
	for range 2 { // The second cluster is a fork of the same start.
		namespaces := corev1client.NewForConfigOrDie(simtest.New(t, options).Config()).Namespaces()
		_, err := namespaces.Get(t.Context(), "default", metav1.GetOptions{})
		require.NoError(t, err)
		_, err = namespaces.List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		_, err = namespaces.Patch(t.Context(), "default", types.MergePatchType, []byte("{}"), metav1.PatchOptions{})
		require.NoError(t, err)
	}
}

func TestWatchOnOneObjectIsAGetAsOnAServer(t *testing.T) {
	client := corev1client.NewForConfigOrDie(simtest.Start(t)).RESTClient()
	body, err := client.Get().AbsPath("/api/v1/namespaces/default").Param("watch", "true").DoRaw(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "Namespace", fixture.Map(string(body))["kind"])
}
