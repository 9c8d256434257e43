package cluster_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

func TestABatchResolvesNamespacesAsKubectlDoes(t *testing.T) {
	w := newWorld(t, testcluster.Stock(t).Config())
	role := fixture.Named("rbac.authorization.k8s.io/v1", "ClusterRole", "a", "metadata: {namespace: other}")
	batch := w.batch(asCI, fixture.Merged(fixture.Settings(""), `metadata: {namespace: ""}`), role)
	batch.EnforceNamespace = true
	var namespaces []string
	require.NoError(t, w.client.ApplyAll(t.Context(), batch, func(r cluster.Report) {
		require.NoError(t, r.Err)
		namespaces = append(namespaces, r.Result.Object.GetNamespace())
	}))
	assert.Equal(t, []string{w.stock.Namespace, ""}, namespaces)

	batch.Objects[0].SetNamespace("other")
	_, err := w.applyAll(batch)
	assert.ErrorContains(t, err, `"other" is not the namespace`)
}

func TestABatchGoesOnAfterAConflictAndWaitsForItsCRD(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		group := w.stock.Namespace + ".example.com"
		crd := fixture.CRD(group, fixture.Version("v1", ""))
		t.Cleanup(func() { w.stock.Delete(crd) })
		w.stock.Apply("them", fixture.Settings("k: v"))
		lines, err := w.applyAll(w.batch(asCI, fixture.Settings("k: w"), crd, fixture.Widget(group+"/v1", "")))
		require.NoError(t, err)
		want := []string{
			"settings conflict, not written",
			"widgets." + group + " created, written", "w created, written",
		}
		assert.Equal(t, want, lines)
	})
}

func TestABatchStopsOnceTheServerDoesNotAnswer(t *testing.T) {
	writes := 0
	w := newWorld(t, testcluster.Stock(t).Config())
	w = w.through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if testcluster.IsWrite(r) {
			writes++
			return nil, errors.New("the connection broke")
		}
		return next.RoundTrip(r)
	})
	lines, err := w.applyAll(w.batch(asCI, configMap("a", ""), configMap("b", "")))
	require.NoError(t, err)
	assert.Equal(t, []string{"a rejected, perhaps written", "b rejected, not written"}, lines)
	assert.Equal(t, 1, writes)
}

func TestAnApplySetPrunesOnlyAfterASuccess(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		apply := func(objects ...api.Object) ([]string, error) {
			batch := w.batch(asCI, objects...)
			batch.ApplySet = "set"
			return w.applyAll(batch)
		}
		_, err := apply(configMap("a", ""), configMap("b", ""))
		require.NoError(t, err)
		_, err = apply()
		require.ErrorContains(t, err, "would prune all")
		_, err = apply(configMap("Invalid_Name", ""))
		require.Error(t, err)
		require.Len(t, w.stock.List("v1", "ConfigMap"), 2)

		lines, err := apply(configMap("a", ""))
		require.NoError(t, err)
		assert.Contains(t, lines, "b deleted, written")
		assert.Len(t, w.stock.List("v1", "ConfigMap"), 1)
	})
}

func TestABuiltInKindOutranksACustomOneOfItsName(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		group := w.stock.Namespace + ".a.io"
		w.stock.Install(fixture.Merged(fixture.CRD(group, fixture.Version("v1", "")),
			"metadata: {name: roles."+group+"}, spec: {names: {kind: Role, plural: roles}}"))
		for name, apiVersion := range map[string]string{
			"role":           "rbac.authorization.k8s.io/v1",
			"roles." + group: group + "/v1",
		} {
			w.stock.Apply("test", fixture.Named(apiVersion, "Role", "x", ""))
			found, err := w.client.Get(t.Context(), name, w.stock.Namespace, "x")
			require.NoError(t, err)
			assert.Equal(t, apiVersion, found.GetAPIVersion())
		}
	})
}
