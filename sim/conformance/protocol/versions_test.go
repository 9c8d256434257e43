package protocol_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

func TestAMarkerMeetsAManagerOfAnotherVersion(t *testing.T) {
	onBoth(t, func(t *testing.T, c *testcluster.Client) {
		c.Apply("old", fixture.Named("autoscaling/v1", "HorizontalPodAutoscaler", "web", `spec: {maxReplicas: 3,
			targetCPUUtilizationPercentage: 50, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}`))
		marked := fixture.Named("autoscaling/v2", "HorizontalPodAutoscaler", "web", "spec: {metrics: "+unset+"}")
		_, err := apply(t, c, "us", false, marked)
		require.EqualError(t, err,
			`Apply failed with 1 conflict: conflict with "old": .spec.targetCPUUtilizationPercentage`)

		stored := mustApply(t, c, "us", true, marked)
		metric := jsonvalue.ListAt(stored, "spec", "metrics")[0]
		assert.Equal(t, int64(80), jsonvalue.At(metric, "resource", "target", "averageUtilization"))
		assert.Empty(t, testcluster.ManagersAt(stored, ".spec.targetCPUUtilizationPercentage"))
		assert.Equal(t, []string{"old"}, testcluster.ManagersAt(stored, ".spec.maxReplicas"))
	})
}

// renamedInV2 makes a Widget that ci applied in v1, whose size is called scale in v2. It returns ci's next apply.
func renamedInV2(t *testing.T, c *testcluster.Client) api.Object {
	const text = "{type: string}"
	group := c.Namespace + ".example.com"
	crd := fixture.CRD(group,
		fixture.Version("v1", "a: "+text+", debug: "+text+", size: "+text),
		fixture.Version("v2", "a: "+text+", debug: "+text+", scale: "+text))
	c.Install(testcluster.Converting(t, crd, map[string]string{"v1": "size", "v2": "scale"}))
	c.Apply("ci", fixture.Widget(group+"/v1", "a: one, size: nine"))
	c.Apply("other", fixture.Widget(group+"/v2", "debug: one"))
	return fixture.Widget(group+"/v2", "a: one, debug: "+unset)
}

func TestAManagersOwnOlderEntryIsPrunedInItsVersion(t *testing.T) {
	onBoth(t, func(t *testing.T, c *testcluster.Client) {
		stored := mustApply(t, c, "ci", true, renamedInV2(t, c))
		assert.Equal(t, api.Object{"a": "one"}, stored["spec"])
	})
}

func TestAManagersOwnOlderEntryIsRestoredInItsVersion(t *testing.T) {
	onBoth(t, func(t *testing.T, c *testcluster.Client) {
		marked := renamedInV2(t, c)
		before := c.Get(marked)
		server := &watched{Server: c.Server(marked), before: func(nth int, _ api.Patch) error {
			if nth == 2 {
				return apierrors.NewBadRequest("refused")
			}
			return nil
		}}
		_, err := protocol.Apply(t.Context(), server, request("ci", true, marked))
		require.EqualError(t, err, "refused")
		assert.True(t, api.Unchanged(before, c.Get(marked)), fixture.JSON(before, c.Get(marked)))
	})
}
