package dump_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

func TestReadsAheadAreBoundedAndStayOutOfADump(t *testing.T) {
	w := testplan.Simulated(t)
	var manifests []api.Object
	for i := range 100 {
		manifests = append(manifests, fixture.ConfigMap(fmt.Sprint("c", i), "{}").Object)
		w.Stock.Apply("ci", manifests[i])
	}
	w.Stock.Apply("other", fixture.ConfigMap("unrelated", "{}").Object)

	var mu sync.Mutex
	var inFlight, most int
	var paths []string
	count := func(path string, change int) {
		mu.Lock()
		defer mu.Unlock()
		inFlight += change
		most = max(most, inFlight)
		paths = append(paths, path)
	}
	w.Config = testcluster.Intercept(w.Config, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		count(r.URL.Path, 1)
		defer count(r.URL.Path, -1)
		time.Sleep(10 * time.Millisecond)
		return next.RoundTrip(r)
	})
	dumped := w.Dump(plan.Options{}, manifests...)

	mu.Lock()
	defer mu.Unlock()
	assert.Greater(t, most, 1)
	assert.LessOrEqual(t, most, 16)
	assert.NotContains(t, paths, "/api/v1/configmaps")
	for _, document := range dumped {
		assert.NotContains(t, string(document.JSON), "unrelated")
	}
}
