package protocol_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Run(m)) }

const unset = "{k8s_io__value: unset}"

func request(manager string, force bool, config api.Object) protocol.Request {
	return protocol.Request{Name: api.Metadata(config, "name"), Config: config, Manager: manager, Force: force}
}

func apply(
	t *testing.T, c *testcluster.Client, manager string, force bool, config api.Object,
) (protocol.Result, error) {
	return protocol.Apply(t.Context(), c.Server(config), request(manager, force, config))
}

func mustApply(t *testing.T, c *testcluster.Client, manager string, force bool, config api.Object) api.Object {
	t.Helper()
	result, err := apply(t, c, manager, force, config)
	require.NoError(t, err)
	return result.Object
}

func onBoth(t *testing.T, test func(*testing.T, *testcluster.Client)) {
	testcluster.OnBoth(t, func(t *testing.T, config *rest.Config) { test(t, testcluster.NewClient(t, config)) })
}

// watched is a server that tells of each write before it is made. An error takes the place of the write.
type watched struct {
	protocol.Server
	writes int
	before func(nth int, patch api.Patch) error
}

func (w *watched) Patch(ctx context.Context, patch api.Patch) (api.Answer, error) {
	if !patch.DryRun {
		w.writes++
	}
	if !patch.DryRun && w.before != nil {
		if err := w.before(w.writes, patch); err != nil {
			return api.Answer{}, err
		}
	}
	return w.Server.Patch(ctx, patch)
}

func TestADeploymentSwitchesToRecreateInThreeWrites(t *testing.T) {
	onBoth(t, func(t *testing.T, c *testcluster.Client) {
		c.Apply("helm", fixture.Deployment("", "", ""))
		// The default of replicas, and the canonical form of the quantity, come back at every apply.
		recreate := fixture.Deployment("resources: {limits: {cpu: 0.5}}", "",
			"replicas: "+unset+", strategy: {type: Recreate, rollingUpdate: "+unset+"}")
		server := &watched{Server: c.Server(recreate)}

		dryRun := request("operator", false, recreate)
		dryRun.DryRun = true
		predicted, err := protocol.Apply(t.Context(), server, dryRun)
		require.NoError(t, err)
		require.Zero(t, server.writes)

		result, err := protocol.Apply(t.Context(), server, request("operator", false, recreate))
		require.NoError(t, err)
		assert.Equal(t, api.Object{"type": "Recreate"}, jsonvalue.At(result.Object, "spec", "strategy"))
		assert.True(t, api.Unchanged(predicted.Object, result.Object), "the dry run differs")
		assert.Equal(t, 3, server.writes)

		_, err = protocol.Apply(t.Context(), server, request("operator", false, recreate))
		require.NoError(t, err)
		assert.Equal(t, 3, server.writes, "repeating an apply writes nothing")
	})
}

func TestNoWriteOfARacingWriterIsLost(t *testing.T) {
	onBoth(t, func(t *testing.T, c *testcluster.Client) {
		c.Apply("ours", fixture.Settings("key-0: v"))
		written := 0
		for i := 1; i <= 100; i++ {
			var racer sync.WaitGroup
			racer.Go(func() {
				for range 3 {
					time.Sleep(rand.N(4 * time.Millisecond))
					written++
					c.Patch("rival", fixture.Settings(fmt.Sprintf("rival-%d: kept", written)), "")
				}
			})
			_, err := apply(t, c, "ours", false,
				fixture.Settings(fmt.Sprintf("key-%d: v, key-%d: %s", i%2, 1-i%2, unset)))
			racer.Wait()
			require.NoError(t, err)
		}
		stored := c.Get(fixture.Settings(""))
		assert.Len(t, stored["data"], written+1)
		assert.Equal(t, []string{"ours"}, testcluster.ManagersAt(stored, ".data.key-1"))
		for i := 1; i <= written; i++ {
			require.Equal(t, []string{"rival"}, testcluster.ManagersAt(stored, fmt.Sprint(".data.rival-", i)))
		}
	})
}

func TestPreconditionsHoldUntilTheLastWrite(t *testing.T) {
	onBoth(t, func(t *testing.T, c *testcluster.Client) {
		for _, precondition := range []string{"resourceVersion", "uid"} {
			for gap := 1; gap <= 3; gap++ {
				c.Delete(fixture.Settings(""))
				value := api.Metadata(c.Apply("them", fixture.Settings("gone: v")), precondition)
				marked := jsonvalue.With(fixture.Settings("mine: v, gone: "+unset), value, "metadata", precondition)
				server := &watched{Server: c.Server(marked), before: func(nth int, _ api.Patch) error {
					if nth == gap && precondition == "uid" {
						c.Delete(marked)
					}
					if nth == gap {
						c.Apply("rival", fixture.Settings("gone: later"))
					}
					return nil
				}}
				_, err := protocol.Apply(t.Context(), server, request("us", true, marked))
				require.ErrorContains(t, err, "the configuration is for "+precondition)
				assert.Equal(t, "later", jsonvalue.At(c.Get(marked), "data", "gone"))
				assert.Equal(t, []string{"rival"}, testcluster.ManagersAt(c.Get(marked), ".data.gone"))
			}
		}
	})
}

func TestARefusedApplyGivesBackWhatItTook(t *testing.T) {
	onBoth(t, func(t *testing.T, c *testcluster.Client) {
		before := c.Apply("them", fixture.Settings("gone: v"))
		server := &watched{Server: c.Server(before), before: func(_ int, patch api.Patch) error {
			if patch.Type == types.ApplyYAMLPatchType {
				return apierrors.NewBadRequest("refused")
			}
			return nil
		}}
		result, err := protocol.Apply(t.Context(), server, request("us", true, fixture.Settings("gone: "+unset)))
		require.EqualError(t, err, "refused")
		assert.Equal(t, api.NotWritten, result.Progress)
		assert.True(t, api.Unchanged(before, c.Get(before)))
	})
}

func TestACancelledApplyGivesBackWhatItTook(t *testing.T) {
	onBoth(t, func(t *testing.T, c *testcluster.Client) {
		before := c.Apply("them", fixture.Settings("gone: v"))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		server := &watched{Server: c.Server(before), before: func(int, api.Patch) error {
			cancel()
			return nil
		}}
		_, err := protocol.Apply(ctx, server, request("us", true, fixture.Settings("gone: "+unset)))
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, 2, server.writes)
		assert.True(t, api.Unchanged(before, c.Get(before)))
	})
}

func TestAnApplyThatDropsTheLastFinalizerCreatesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, c *testcluster.Client) {
		for _, field := range []string{unset, "2"} {
			held := fixture.Deployment("", "securityContext: {runAsUser: 1}", "")
			c.Apply("ci", fixture.Merged(held, "metadata: {finalizers: [example.com/backup]}"))
			c.Delete(held)
			mustApply(t, c, "ci", false, fixture.Deployment("", "securityContext: {runAsUser: "+field+"}", ""))
			assert.Nil(t, c.Get(held))
		}
	})
}

func TestAnApplyWithoutMarkersDoesNotCreateWhatWent(t *testing.T) {
	onBoth(t, func(t *testing.T, c *testcluster.Client) {
		live := c.Apply("ci", fixture.Settings("a: old"))
		server := &watched{Server: c.Server(live), before: func(int, api.Patch) error {
			c.Delete(live)
			return nil
		}}
		_, err := protocol.Apply(t.Context(), server, request("ci", false, fixture.Settings("a: new")))
		require.ErrorContains(t, err, "is not created again")
		assert.Nil(t, c.Get(live))
	})
}

func TestTheLongestManagerNameTakesMarkers(t *testing.T) {
	onBoth(t, func(t *testing.T, c *testcluster.Client) {
		manager := strings.Repeat("m", 128)
		c.Apply("them", fixture.Settings("gone: v"))
		stored := mustApply(t, c, manager, true, fixture.Settings("gone: "+unset))
		assert.Equal(t, []string{manager}, testcluster.ManagersAt(stored, ".data.gone"))
	})
}

func TestAMarkerHasItsEffectOrFails(t *testing.T) {
	onBoth(t, func(t *testing.T, c *testcluster.Client) {
		c.Apply("ci", fixture.Deployment("", "serviceAccountName: admin", ""))
		stored := mustApply(t, c, "ci", false, fixture.Deployment("", "serviceAccountName: "+unset, ""))
		assert.NotContains(t, fixture.JSON(jsonvalue.MapAt(stored, "spec")), "admin", "it came back through its alias")

		c.Apply("ci", fixture.Secret("stringData: {password: a, user: b}"))
		_, err := apply(t, c, "ci", false, fixture.Secret("stringData: "+unset))
		assert.True(t, apierrors.IsBadRequest(err), "%v", err)
		stored = mustApply(t, c, "ci", false, fixture.Secret("stringData: {user: b, password: "+unset+"}"))
		assert.Equal(t, api.Object{"user": "Yg=="}, stored["data"])

		c.Apply("helm", fixture.Secret("stringData: {theirs: c}"))
		_, err = apply(t, c, "ci", false, fixture.Secret("data: {theirs: "+unset+"}"))
		assert.ErrorContains(t, err, `conflict with "helm"`)
	})
}

func TestAValueThatTheServerChoosesLosesTheClaim(t *testing.T) {
	onBoth(t, func(t *testing.T, c *testcluster.Client) {
		c.Apply("setup", fixture.Service("web", "ports: [{port: 80}]"))
		marked := request("us", false, fixture.Service("web", "clusterIP: "+unset))
		result, err := protocol.Apply(t.Context(), c.Server(marked.Config), marked)
		require.NoError(t, err, "without the defaults, it may be one")
		assert.Contains(t, result.Warnings[0], ".spec.clusterIP was unset, and has a value again")

		marked.Default = testcluster.Stock(t).Simulator().Default
		_, err = protocol.Apply(t.Context(), c.Server(marked.Config), marked)
		require.ErrorIs(t, err, protocol.ErrClaimLost)
		assert.ErrorContains(t, err, ".spec.clusterIP")
	})
}

func TestAClaimThatBlocksPruningIsWarnedOf(t *testing.T) {
	onBoth(t, func(t *testing.T, c *testcluster.Client) {
		group := c.Namespace + ".example.com"
		c.Install(fixture.CRD(group, fixture.Version("v1", "size: {type: string}")))
		result, err := apply(t, c, "us", false, fixture.Widget(group+"/v1", "size: "+unset))
		require.NoError(t, err)
		require.Len(t, result.Warnings, 1)
		assert.Contains(t, result.Warnings[0], "keeps .spec from being pruned")
	})
}

func TestTheLastAppliedAnnotationGetsNoPreconditions(t *testing.T) {
	onBoth(t, func(t *testing.T, c *testcluster.Client) {
		const key = corev1.LastAppliedConfigAnnotation
		c.Create("kubectl-client-side-apply",
			jsonvalue.With(fixture.Settings("a: b"), "{}", "metadata", "annotations", key))
		stored := mustApply(t, c, "kubectl", true, fixture.Settings("c: d, a: "+unset))
		annotation := jsonvalue.TextAt(stored, "metadata", "annotations", key)
		assert.Contains(t, annotation, `"c":"d"`)
		assert.NotRegexp(t, "uid|resourceVersion", annotation)
	})
}
