package transport_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/transport"
)

func TestARequestWithoutMarkersIsSentOnceAndAsItIs(t *testing.T) {
	type request struct{ method, uri, contentType, body string }
	const object, apply = "/api/v1/namespaces/shop/configmaps/a?fieldManager=ci", "application/apply-patch+yaml"
	for _, sent := range []request{
		{http.MethodPatch, object, apply, "kind: ConfigMap # plain\ndata: {a: b}"},
		{http.MethodPatch, object, apply, `{"kind": "ConfigMap", "data": {"advice": "write unset_k8s_io__a"}}`},
		{http.MethodPatch, object, apply, "unset_k8s_io__a: [malformed"},
		{http.MethodPatch, object, "application/merge-patch+json", `{"data": {"a": null}}`},
		{http.MethodPut, object, "application/vnd.kubernetes.protobuf", "k8s\x00"},
		{http.MethodGet, "/api/v1/configmaps?watch=true", "", ""},
	} {
		var received []request
		stock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			received = append(received, request{r.Method, r.RequestURI, r.Header.Get("Content-Type"), string(body)})
			w.WriteHeader(http.StatusTeapot)
		}))
		r, err := http.NewRequestWithContext(t.Context(), sent.method, stock.URL+sent.uri, strings.NewReader(sent.body))
		require.NoError(t, err)
		r.Header.Set("Content-Type", sent.contentType)
		response, err := transport.Wrapper(transport.Options{})(stock.Client().Transport).RoundTrip(r)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		stock.Close()
		assert.Equal(t, []request{sent}, received)
		assert.Equal(t, http.StatusTeapot, response.StatusCode)
		assert.Empty(t, response.Header.Values("Warning"))
	}
}
