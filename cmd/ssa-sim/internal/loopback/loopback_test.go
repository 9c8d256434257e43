package loopback

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

func TestAKubeconfigReachesTheServerAndReplacesNoOther(t *testing.T) {
	listener, err := Listen()
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() {
		stopped <- Serve(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Seen", r.Header.Get("Authorization"))
		}))
	}()

	path := filepath.Join(t.TempDir(), "kubeconfig")
	_, err = listener.WriteKubeconfig(path)
	require.NoError(t, err)
	remove, err := listener.WriteKubeconfig(path)
	require.NoError(t, err)
	config, err := clientcmd.BuildConfigFromFlags("", path)
	require.NoError(t, err)
	client, err := rest.HTTPClientFor(config)
	require.NoError(t, err)
	response, err := client.Get(config.Host)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Equal(t, "Bearer "+listener.Token, response.Header.Get("Seen"))
	remove()
	assert.NoFileExists(t, path)

	require.NoError(t, os.WriteFile(path, []byte("the user's own"), 0o600))
	_, err = listener.WriteKubeconfig(path)
	assert.Error(t, err)
	stop()
	assert.NoError(t, <-stopped)
}
