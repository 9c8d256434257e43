package proxy_test

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/proxy"
	"github.com/ssa-sim/ssa-sim/transport"
)

// send makes a GET through the proxy to a stand-in for a cluster, which prefers HTTP/2 as real ones do.
func send(t *testing.T, as string, header http.Header, stock http.HandlerFunc) (status int, body io.Reader) {
	cluster := httptest.NewUnstartedServer(stock)
	cluster.EnableHTTP2 = true
	cluster.StartTLS()
	t.Cleanup(cluster.Close)
	config := &rest.Config{Host: cluster.URL, BearerToken: "real", Impersonate: rest.ImpersonationConfig{UserName: as}}
	config.Insecure = true
	config.Wrap(transport.Wrapper(transport.Options{}))
	handler, err := proxy.New(config, func(warning string) { t.Error(warning) })
	require.NoError(t, err)
	listening := httptest.NewServer(handler)
	t.Cleanup(listening.Close)

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, listening.URL+"/api/v1/pods", nil)
	require.NoError(t, err)
	request.Header = header
	response, err := listening.Client().Do(request)
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return response.StatusCode, response.Body
}

func TestTheCommandCannotReplaceTheIdentity(t *testing.T) {
	isNobody := func(_ http.ResponseWriter, r *http.Request) {
		assert.Equal(t, []string{"nobody"}, r.Header.Values("Impersonate-User"))
	}
	for _, header := range []http.Header{{}, {"Impersonate-User": {"nobody"}}} {
		status, _ := send(t, "nobody", header, isNobody)
		assert.Equal(t, http.StatusOK, status)
	}
	for _, header := range []http.Header{{"Impersonate-User": {"admin"}}, {"Impersonate-Group": {"system:masters"}}} {
		status, _ := send(t, "nobody", header, func(http.ResponseWriter, *http.Request) { t.Error("it was passed on") })
		assert.Equal(t, http.StatusForbidden, status)
	}
}

func TestAServerThatHangsUpIsABadGateway(t *testing.T) {
	status, _ := send(t, "", http.Header{}, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	assert.Equal(t, http.StatusBadGateway, status)
}

func TestAnEventIsPassedOnWhileTheWatchIsOpen(t *testing.T) {
	_, body := send(t, "", http.Header{}, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer real", r.Header.Get("Authorization"))
		_, _ = io.WriteString(w, "event\n")
		assert.NoError(t, http.NewResponseController(w).Flush())
		<-r.Context().Done()
	})
	event, err := bufio.NewReader(body).ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, "event\n", event)
}

func TestAnUpgradedConnectionGoesBothWays(t *testing.T) {
	header := http.Header{"Connection": {"Upgrade"}, "Upgrade": {"SPDY/3.1"}}
	status, body := send(t, "", header, func(w http.ResponseWriter, _ *http.Request) {
		hijacked, input, err := http.NewResponseController(w).Hijack()
		if !assert.NoError(t, err) {
			return
		}
		defer func() { _ = hijacked.Close() }()
		_, _ = io.WriteString(hijacked, "HTTP/1.1 101 Switching Protocols\r\n"+
			"Connection: Upgrade\r\nUpgrade: SPDY/3.1\r\n\r\n")
		line, _ := input.ReadString('\n')
		_, _ = io.WriteString(hijacked, "you said "+line)
	})
	require.Equal(t, http.StatusSwitchingProtocols, status)
	_, err := io.WriteString(body.(io.Writer), "ls\n")
	require.NoError(t, err)
	answer, err := bufio.NewReader(body).ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, "you said ls\n", answer)
}
