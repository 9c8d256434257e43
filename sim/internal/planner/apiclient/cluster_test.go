package apiclient_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/internal/apihttp"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/apiclient"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

func connect(t *testing.T, config *rest.Config) *apiclient.Cluster {
	cluster, err := apiclient.NewCluster(config)
	require.NoError(t, err)
	return cluster
}

func TestKindsAreFoundByAnyOfTheirNames(t *testing.T) {
	cluster := connect(t, testcluster.Stock(t).Config())
	for _, name := range []string{"deploy", "deployments.apps", "deployment.v1.apps"} {
		resource, err := cluster.ResourceNamed(t.Context(), name)
		require.NoError(t, err)
		assert.Equal(t, "Deployment", resource.Kind)
	}
	_, err := cluster.ResourceNamed(t.Context(), "gizmos")
	assert.ErrorContains(t, err, `no resource "gizmos"`)
	_, err = cluster.Get(t.Context(), api.RefTo(fixture.Widget("example.com/v1", "")))
	assert.True(t, api.IsNotServed(err))
	_, err = cluster.Get(t.Context(), api.NamespaceRef("../secrets"))
	assert.True(t, apierrors.IsBadRequest(err))

	resources, err := cluster.Resources(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "v1", resources[0].Version)
	found, err := cluster.Discover(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "1", found.Version.Major)
}

func TestResourcesComeInTheSameOrderEachTime(t *testing.T) {
	cluster := connect(t, testcluster.Stock(t).Config())
	first, err := cluster.Resources(t.Context())
	require.NoError(t, err)
	for range 5 {
		again, err := cluster.Resources(t.Context())
		require.NoError(t, err)
		require.Equal(t, first, again)
	}
}

func TestAListIsReadInPages(t *testing.T) {
	config := testcluster.Stock(t).Config()
	client := testcluster.NewClient(t, config)
	for i := range 501 {
		client.Apply("ci", fixture.ConfigMap(fmt.Sprint("c", i), "{}").Object)
	}
	client.Delete(fixture.ConfigMap("c0", "{}").Object)
	client.Create("ci", fixture.Settings(""))
	listed := client.List("v1", "ConfigMap")
	assert.Len(t, listed, 501)
	assert.Equal(t, client.Get(fixture.Settings("")), listed[500])
}

func TestASchemaComesFromItsCRDOrElseFromOpenAPI(t *testing.T) {
	config := testcluster.Stock(t).Config()
	client := testcluster.NewClient(t, config)
	client.Install(fixture.CRD("example.com", fixture.Version("v1", "size: {type: string}")))
	widget := api.RefTo(fixture.Widget("example.com/v1", ""))
	for wantsCRD, config := range map[bool]*rest.Config{true: config, false: client.As(config, "guest", "")} {
		cluster := connect(t, config)
		at, err := cluster.Locate(t.Context(), widget)
		require.NoError(t, err)
		first, err := cluster.Schemas.Of(t.Context(), at)
		require.NoError(t, err)
		assert.Equal(t, wantsCRD, mergeschema.IsCRD(first.Documents[0]))
		described, err := kubeapi.Object{Address: at, Schemas: &cluster.Schemas}.Type(t.Context())
		require.NoError(t, err)
		assert.Same(t, first.Catalog, described.Catalog())
	}
}

func TestAListWhosePagesExpireIsReadWhole(t *testing.T) {
	config := testcluster.Stock(t).Config()
	client := testcluster.NewClient(t, config)
	for i := range 502 {
		client.Apply("ci", fixture.ConfigMap(fmt.Sprint("c", i), "{}").Object)
	}
	expiring := testcluster.Intercept(config, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if !r.URL.Query().Has("continue") {
			return next.RoundTrip(r)
		}
		recorder := httptest.NewRecorder()
		apihttp.RespondWithError(recorder, apierrors.NewResourceExpired("too old"))
		return recorder.Result(), nil
	})
	assert.Len(t, client.On(t, expiring).List("v1", "ConfigMap"), 502)
}
