package apiclient_test

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

// awaitSlowCRD waits for a CRD whose second version is served only after a delay.
func awaitSlowCRD(t *testing.T, delay time.Duration) (waited time.Duration, err error) {
	config, began := testcluster.Stock(t).Config(), time.Now()
	crd := fixture.CRD("example.com", fixture.Version("v1", ""), fixture.Version("v2", ""),
		fixture.Merged(fixture.Version("v3", ""), "served: false"))
	testcluster.NewClient(t, config).Install(crd)
	slow := testcluster.Intercept(config, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.URL.Path == "/apis/example.com/v2" && time.Since(began) < delay {
			return testcluster.Failure(http.StatusNotFound), nil
		}
		return next.RoundTrip(r)
	})
	err = connect(t, slow).AwaitCRD(t.Context(), crd)
	return time.Since(began), err
}

func TestACRDIsAwaitedUntilEachServedVersionIsThere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		waited, err := awaitSlowCRD(t, 20*time.Second)
		require.NoError(t, err)
		assert.Equal(t, 20*time.Second, waited.Truncate(time.Second))
	})
}

func TestACRDIsAwaitedForAMinuteAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		waited, err := awaitSlowCRD(t, time.Hour)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.ErrorContains(t, err, "widgets.example.com")
		assert.Equal(t, time.Minute, waited.Truncate(time.Second))
	})
}

func TestACRDWhoseNamesAreTakenIsNotAwaitedForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, began := testcluster.Stock(t).Config(), time.Now()
		first := fixture.CRD("example.com", fixture.Version("v1", ""))
		rival := fixture.Merged(first,
			"metadata: {name: gizmos.example.com}, spec: {names: {plural: gizmos, singular: widget, kind: Gizmo}}")
		testcluster.NewClient(t, config).Install(first, rival)
		cluster := connect(t, config)
		require.NoError(t, cluster.AwaitCRD(t.Context(), rival))
		assert.Less(t, time.Since(began), 10*time.Second)
		_, err := cluster.Get(t.Context(), api.Ref{APIVersion: "example.com/v1", Kind: "Gizmo", Name: "g"})
		assert.True(t, api.IsNotServed(err))
	})
}
