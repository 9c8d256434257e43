package testcluster

import (
	"io"
	"log"
	"net/http/httptest"
	"net/http/httputil"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

// OnLoopback serves a cluster on a port of its own until the test ends, and returns a kubeconfig for other programs.
func OnLoopback(t testing.TB, config *rest.Config) string {
	t.Helper()
	target, _, err := rest.DefaultServerUrlFor(config)
	require.NoError(t, err)
	transport, err := rest.TransportFor(config)
	require.NoError(t, err)
	listening := httptest.NewServer(&httputil.ReverseProxy{
		Transport: transport,
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ErrorLog:  log.New(io.Discard, "", 0),
	})
	t.Cleanup(listening.Close)
	t.Cleanup(listening.CloseClientConnections)

	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: listening.URL}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test"}},
		CurrentContext: "test",
	}, path))
	return path
}

// As returns the configuration of a user who has only some rules, which are YAML, in the client's namespace.
func (c *Client) As(config *rest.Config, user, rules string) *rest.Config {
	c.t.Helper()
	const version = "rbac.authorization.k8s.io/v1"
	c.Apply("test", fixture.Named(version, "Role", user, "rules: ["+rules+"]"))
	c.Apply("test", fixture.Named(version, "RoleBinding", user,
		"roleRef: {kind: Role, name: "+user+"}, subjects: [{kind: User, name: "+user+"}]"))
	c.Settle()
	config = rest.CopyConfig(config)
	config.Impersonate.UserName = user
	return config
}
