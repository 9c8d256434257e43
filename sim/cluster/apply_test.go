package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Run(m)) }

// A world is our client, beside a stock one that has a namespace of its own.
type world struct {
	t      *testing.T
	config *rest.Config
	stock  *testcluster.Client
	client *cluster.Client
}

func newWorld(t *testing.T, config *rest.Config) world {
	client, err := cluster.New(config)
	require.NoError(t, err)
	return world{t: t, config: config, stock: testcluster.NewClient(t, config), client: client}
}

func onBoth(t *testing.T, test func(*testing.T, world)) {
	testcluster.OnBoth(t, func(t *testing.T, config *rest.Config) { test(t, newWorld(t, config)) })
}

// with returns the world with our client on another configuration.
func (w world) with(config *rest.Config) world {
	client, err := cluster.New(config)
	require.NoError(w.t, err)
	w.client = client
	return w
}

func (w world) through(intercept testcluster.Interceptor) world {
	return w.with(testcluster.Intercept(w.config, intercept))
}

func (w world) apply(options cluster.Options, config api.Object) (cluster.Result, error) {
	return w.client.Apply(w.t.Context(), api.Wrap(w.stock.In(config)), options)
}

func (w world) batch(options cluster.Options, objects ...api.Object) cluster.Batch {
	batch := cluster.Batch{Options: options, Namespace: w.stock.Namespace}
	for _, object := range objects {
		batch.Objects = append(batch.Objects, api.Wrap(object))
	}
	return batch
}

// applyAll returns a line for each report.
func (w world) applyAll(batch cluster.Batch) (lines []string, err error) {
	err = w.client.ApplyAll(w.t.Context(), batch, func(r cluster.Report) {
		lines = append(lines, fmt.Sprintf("%s %s, %s", r.Request.Object.GetName(), r.Result.Outcome, r.Result.Progress))
	})
	return lines, err
}

var asCI = cluster.Options{Manager: "ci"}

func configMap(name, data string) api.Object { return fixture.ConfigMap(name, "{"+data+"}").Object }

func TestAServersConflictHasOurStructure(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.stock.Apply("helm", fixture.Settings("a: x"))
		w.stock.Patch("editor", fixture.Settings("b: x"), "")
		result, err := w.apply(asCI, fixture.Settings("a: z, b: z"))
		var refusal *merge.ConflictError
		require.ErrorAs(t, err, &refusal)
		require.Len(t, refusal.Conflicts, 2)
		assert.Equal(t, "editor Update .data.b", fmt.Sprint(refusal.Conflicts[0].Manager, " ",
			refusal.Conflicts[0].Operation, " ", refusal.Conflicts[0].Path))
		assert.Equal(t, sim.Conflict, result.Outcome)
		assert.Equal(t, cluster.NotWritten, result.Progress)
	})
}

func TestAWriteWhoseReplyIsLostIsPerhapsWritten(t *testing.T) {
	replies := map[string]int{"broken": 0, "gateway": http.StatusGatewayTimeout, "etcd": http.StatusInternalServerError}
	onBoth(t, func(t *testing.T, w world) {
		for name, code := range replies {
			lossy := w.through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
				response, err := next.RoundTrip(r)
				if err != nil || !testcluster.IsWrite(r) {
					return response, err
				}
				_ = response.Body.Close()
				if code == 0 {
					return nil, errors.New("the connection broke")
				}
				return testcluster.Failure(code), nil
			})
			result, err := lossy.apply(asCI, configMap(name, "a: x"))
			require.Error(t, err)
			assert.Equal(t, cluster.PerhapsWritten, result.Progress, name)
		}
	})
}

func TestAClaimThatDoesNotHoldIsAnError(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.stock.Apply("setup", fixture.Service("web", "ports: [{port: 80}]"))
		result, err := w.apply(asCI, fixture.Service("web", "unset_k8s_io__clusterIP: true"))
		require.ErrorIs(t, err, cluster.ErrClaimLost)
		assert.Equal(t, cluster.NotWritten, result.Progress)
	})
}

func TestAMissingPermissionIsNamed(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		config := rest.CopyConfig(w.config)
		config.Impersonate.UserName = "guest"
		result, err := w.with(config).apply(asCI, fixture.Settings("unset_k8s_io__a: true"))
		require.ErrorContains(t, err, `cannot get resource "configmaps"`)
		assert.Equal(t, cluster.NotWritten, result.Progress)
	})
}

func TestKubectlsOwnManagerKeepsTheLastAppliedAnnotation(t *testing.T) {
	const key = corev1.LastAppliedConfigAnnotation
	onBoth(t, func(t *testing.T, w world) {
		for manager, keeps := range map[string]bool{"kubectl": true, "ci": false} {
			old := configMap(manager, "kept: x, legacy: x")
			w.stock.Create("kubectl-client-side-apply", jsonvalue.With(old, "{}", "metadata", "annotations", key))
			_, err := w.apply(cluster.Options{Manager: manager, MigrateClientSide: true}, configMap(manager, "kept: x"))
			require.NoError(t, err)
			stored := w.stock.Get(old)
			assert.Equal(t, api.Object{"kept": "x"}, stored["data"])
			assert.Equal(t, keeps, jsonvalue.At(stored, "metadata", "annotations", key) != nil, manager)
		}
	})
}

func TestDiscoveryEndsWithTheContext(t *testing.T) {
	type key struct{}
	ctx := context.WithValue(t.Context(), key{}, "the caller's")
	w := newWorld(t, testcluster.Stock(t).Config())
	w = w.through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		assert.NotNil(t, r.Context().Value(key{}), "%s has another context", r.URL.Path)
		return next.RoundTrip(r)
	})
	_, err := w.client.Get(ctx, "cm", "", "a")
	require.True(t, apierrors.IsNotFound(err), "%v", err)
	for _, err := range w.client.Each(ctx, cluster.Selection{Namespace: w.stock.Namespace}) {
		require.NoError(t, err)
	}
	batch := w.batch(asCI, fixture.Settings(""))
	batch.ApplySet = "configmaps/set"
	require.NoError(t, w.client.ApplyAll(ctx, batch, func(cluster.Report) {}))
}

func TestSchemasAreFetchedOncePerGroupAndFollowACRDThatCannotBeRead(t *testing.T) {
	fetches := 0
	w := newWorld(t, testcluster.Stock(t).Config())
	w = w.through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasPrefix(r.URL.Path, "/openapi/v3/") {
			fetches++
		}
		if strings.Contains(r.URL.Path, "/customresourcedefinitions/") {
			return testcluster.Failure(http.StatusForbidden), nil
		}
		return next.RoundTrip(r)
	})
	for _, kind := range []string{"ConfigMap", "Secret"} {
		_, err := w.apply(asCI, fixture.Named("v1", kind, "a", "data: {unset_k8s_io__a: true}"))
		require.NoError(t, err)
	}
	assert.Equal(t, 1, fetches)
	for _, name := range []string{"old", "new"} {
		w.stock.Install(fixture.CRD("example.com", fixture.Version("v1", name+": {type: string}")))
		_, err := w.apply(asCI, fixture.Widget("example.com/v1", "unset_k8s_io__"+name+": true"))
		require.NoError(t, err)
	}
}
