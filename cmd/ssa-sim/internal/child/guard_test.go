package child

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestACommandThatOnlyWatchesHasStalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGuard("token", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
		send := func(ctx context.Context, path string) {
			request := httptest.NewRequestWithContext(ctx, http.MethodGet, path, nil)
			request.Header.Set("Authorization", "Bearer token")
			g.ServeHTTP(httptest.NewRecorder(), request)
		}
		var stalled atomic.Bool
		go g.onStall(t.Context(), func() { stalled.Store(true) })
		go send(t.Context(), "/api/v1/pods?watch=true")
		slow, cancel := context.WithTimeout(t.Context(), 3*stallTime)
		defer cancel()
		send(slow, "/api/v1/pods")
		assert.False(t, stalled.Load(), "a read was under way")
		time.Sleep(2 * stallTime)
		assert.True(t, stalled.Load())
	})
}
