package webhook

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/release"
)

func TestOnlyLoopbackAndTheHandlerAreRouted(t *testing.T) {
	near, far, path := "https://127.0.0.1:1/a", "https://hooks.invalid/b", "/c"
	route := func(c Caller, address, servicePath *string) string {
		found, _ := c.Route(address, servicePath)
		return found
	}
	assert.Empty(t, route(Caller{}, &near, nil))
	assert.Equal(t, near, route(Caller{Loopback: true}, &near, nil))
	assert.Empty(t, route(Caller{Loopback: true}, &far, nil))
	assert.Equal(t, "https://handler.invalid/b", route(Caller{Handler: http.NotFoundHandler()}, &far, nil))
	assert.Equal(t, "https://handler.invalid/c", route(Caller{Handler: http.NotFoundHandler()}, nil, &path))
	assert.ErrorIs(t, onlyLoopback("tcp", "192.0.2.1:443", nil), errNotLoopback)
}

func TestCallsGoWhereTheyAreRouted(t *testing.T) {
	near := httptest.NewServer(http.NotFoundHandler())
	defer near.Close()
	var uncalled string
	caller := Caller{Loopback: true, Release: release.All[0], Handler: http.HandlerFunc(
		func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })}
	defer caller.Release.Hold()()
	config, err := caller.Resolver(func(_ context.Context, name string) { uncalled = name })(nil).ClientConfigFor("")
	require.NoError(t, err)
	client, err := rest.HTTPClientFor(config)
	require.NoError(t, err)
	post := func(address, body string) (int, error) {
		response, err := client.Post(address, "application/json", strings.NewReader(body))
		if err != nil {
			return 0, err
		}
		return response.StatusCode, response.Body.Close()
	}
	for address, want := range map[string]int{
		near.URL: http.StatusNotFound, "https://handler.invalid": http.StatusTeapot, Uncalled("far"): http.StatusOK,
	} {
		code, err := post(address, `{"request": {}}`)
		require.NoError(t, err)
		assert.Equal(t, want, code)
	}
	assert.Equal(t, "far", uncalled)
	_, err = post("https://hooks.invalid", "")
	assert.ErrorIs(t, err, errNotLoopback)
}
