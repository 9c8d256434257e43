package main

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/transport"
)

// throughProxy sends a GET to a stand-in for a cluster, which prefers HTTP/2 as real ones do.
func throughProxy(t *testing.T, header http.Header, stock http.HandlerFunc) (status int, body io.Reader) {
	cluster := httptest.NewUnstartedServer(stock)
	cluster.EnableHTTP2 = true
	cluster.StartTLS()
	t.Cleanup(cluster.Close)
	config := &rest.Config{Host: cluster.URL, BearerToken: "real", TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
	config.Wrap(transport.Wrapper(transport.Options{}))
	handler, err := newProxy(config, "temporary")
	require.NoError(t, err)
	proxy := httptest.NewServer(handler)
	t.Cleanup(proxy.Close)

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, proxy.URL+"/api/v1/pods", nil)
	require.NoError(t, err)
	request.Header = header
	response, err := proxy.Client().Do(request)
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return response.StatusCode, response.Body
}

func TestTheProxyWantsItsToken(t *testing.T) {
	status, _ := throughProxy(t, http.Header{"Authorization": {"Bearer real"}}, func(http.ResponseWriter, *http.Request) { t.Error("the request was passed on") })
	assert.Equal(t, http.StatusUnauthorized, status)
}

func TestTheProxyPassesOnAnEventWhileTheWatchIsOpen(t *testing.T) {
	_, body := throughProxy(t, http.Header{"Authorization": {"Bearer temporary"}}, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer real", r.Header.Get("Authorization"))
		_, _ = io.WriteString(w, "event\n")
		assert.NoError(t, http.NewResponseController(w).Flush())
		<-r.Context().Done()
	})
	event, err := bufio.NewReader(body).ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, "event\n", event)
}

func TestTheProxyCarriesAnUpgradedConnectionBothWays(t *testing.T) {
	header := http.Header{"Authorization": {"Bearer temporary"}, "Connection": {"Upgrade"}, "Upgrade": {"SPDY/3.1"}}
	status, body := throughProxy(t, header, func(w http.ResponseWriter, _ *http.Request) {
		connection, input, err := http.NewResponseController(w).Hijack()
		if !assert.NoError(t, err) {
			return
		}
		defer func() { _ = connection.Close() }()
		_, _ = io.WriteString(connection, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\n\r\n")
		line, _ := input.ReadString('\n')
		_, _ = io.WriteString(connection, "you said "+line)
	})
	require.Equal(t, http.StatusSwitchingProtocols, status)
	_, err := io.WriteString(body.(io.Writer), "ls\n")
	require.NoError(t, err)
	answer, err := bufio.NewReader(body).ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, "you said ls\n", answer)
}
