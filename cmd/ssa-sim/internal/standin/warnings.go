package standin

import (
	"context"
	"net/http"
	"sync"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/apihttp"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
	"github.com/ssa-sim/ssa-sim/sim"
)

// envtest hides what a server prints, so the warnings go to its clients.

// WarnEachClient adds warnings to the first answer that each user agent gets for a resource.
func WarnEachClient(next http.Handler, warnings []string) http.Handler {
	var told sync.Map
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if info, err := apihttp.RequestInfo(r); err == nil && info.IsResourceRequest {
			if _, wasTold := told.LoadOrStore(r.UserAgent(), true); !wasTold {
				api.AddWarnings(w.Header(), warnings...)
			}
		}
		next.ServeHTTP(w, r)
	})
}

const markersWarning = "ssa-sim has read the markers of this apply, and a real server does not: " +
	"use package transport in the client, and run ssa-sim envtest with --markers off"

// WarnOfMarkers returns a server's Write that adds a warning to each apply which a real server would take differently.
func WarnOfMarkers(
	simulator *sim.Simulator, syntax escape.Syntax,
) func(context.Context, sim.Request) (sim.Result, error) {
	return func(ctx context.Context, request sim.Request) (sim.Result, error) {
		result, err := simulator.DoContext(ctx, request)
		var config api.Object
		isApply := request.Verb == sim.Apply && kjson.Unmarshal(request.Body, &config) == nil
		if isApply && protocol.HasMarkers(config, syntax) {
			result.Warnings = append(result.Warnings, markersWarning)
		}
		return result, err
	}
}
