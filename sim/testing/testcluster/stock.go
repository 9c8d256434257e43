package testcluster

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/simtest"
)

// Stock returns a simulator that stands in for the real server: it reads no markers, and runs the same plugins.
func Stock(t testing.TB) *simtest.Cluster {
	t.Helper()
	return simtest.New(t, simtest.Options{Simulator: sim.Options{
		KubernetesVersion: Version(),
		Syntax:            escape.Syntax{Mode: escape.Off},
		AdmissionPlugins:  []string{},
		CallWebhooks:      true,
	}})
}

// OnBoth runs a test on the simulator and, if one is wanted, on a real server.
func OnBoth(t *testing.T, test func(t *testing.T, config *rest.Config)) {
	t.Helper()
	t.Run("simulator", func(t *testing.T) { test(t, Stock(t).Config()) })
	t.Run("real", func(t *testing.T) { test(t, Config(t)) })
}

// An Interceptor stands between a client and its server.
type Interceptor func(request *http.Request, next http.RoundTripper) (*http.Response, error)

// Intercept returns a configuration whose requests pass through an interceptor.
func Intercept(config *rest.Config, intercept Interceptor) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return intercepted{intercept, next} })
	return config
}

type intercepted struct {
	intercept Interceptor
	next      http.RoundTripper
}

func (i intercepted) RoundTrip(r *http.Request) (*http.Response, error) {
	return i.intercept(r, i.next)
}

// IsWrite reports a request that may change what a server stores.
func IsWrite(r *http.Request) bool { return r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") }

// Failure returns a server's answer with a Status.
func Failure(code int) *http.Response {
	recorder := httptest.NewRecorder()
	recorder.Header().Set("Content-Type", runtime.ContentTypeJSON)
	recorder.WriteHeader(code)
	status := apierrors.NewGenericServerResponse(code, "", schema.GroupResource{}, "", "injected", 0, false)
	_ = json.NewEncoder(recorder).Encode(api.StatusOf(status)) // A recorder takes every write.
	return recorder.Result()
}
