package waits

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/server"
)

const deployments = "/apis/apps/v1/namespaces/default/deployments"

// guarding returns a guard for a cluster with one Deployment, whose container has some fields.
func guarding(t *testing.T, container string) *Guard {
	simulator, err := sim.New(sim.Options{ReadyWorkloads: true})
	require.NoError(t, err)
	deployment := api.Wrap(fixture.Deployment(container, "", ""))
	_, err = simulator.Do(t.Context(), sim.Request{Verb: sim.Apply, Manager: "ci", Object: deployment})
	require.NoError(t, err)
	return New(server.New(simulator, server.Options{}), simulator, func(context.Context) {})
}

func read(ctx context.Context, g *Guard, client, path string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(ctx, http.MethodGet, path, nil)
	request.Header.Set("User-Agent", client)
	answer := httptest.NewRecorder()
	g.ServeHTTP(answer, request)
	return answer
}

func hasStalled(g *Guard) bool {
	select {
	case <-g.Stalled():
		return true
	default:
		return false
	}
}

const lacksSecret = "envFrom: [{secretRef: {name: login}}]"

func TestHelmIsRefusedOnceItsPollingCannotSucceed(t *testing.T) {
	for container, want := range map[string]int{lacksSecret: http.StatusForbidden, "": http.StatusOK} {
		synctest.Test(t, func(t *testing.T) {
			g := guarding(t, container)
			for range 3 {
				read(t.Context(), g, "Helm/3.19", deployments+"/web")
				time.Sleep(2 * time.Second)
			}
			require.Equal(t, want, read(t.Context(), g, "Helm/3.19", deployments+"/web").Code)
			require.Equal(t, want == http.StatusForbidden, len(g.Awaited()) == 1)
			time.Sleep(2 * stall)
		})
	}
}

func TestAWatchSeesTheDeadlinePassAndIsThenStopped(t *testing.T) {
	for container, isStuck := range map[string]bool{lacksSecret: true, "": false} {
		synctest.Test(t, func(t *testing.T) {
			g := guarding(t, container)
			ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
			defer cancel()
			events := read(ctx, g, "kubectl/1.34", deployments+"?watch=true").Body.String()
			require.Equal(t, isStuck, hasStalled(g))
			if isStuck {
				require.Contains(t, events, "ProgressDeadlineExceeded")
			}
		})
	}
}
