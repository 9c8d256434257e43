package standin

import (
	"net/http"
	"sync"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/request"
	"github.com/ssa-sim/ssa-sim/internal/api"
)

// envtest hides what a server prints, so the warnings go to its clients.

// WarnEachClient adds warnings to the first answer that each user agent gets for a resource.
func WarnEachClient(next http.Handler, warnings []string) http.Handler {
	var told sync.Map
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if request.IsForResource(r) {
			if _, wasTold := told.LoadOrStore(r.UserAgent(), true); !wasTold {
				api.AddWarnings(w.Header(), warnings...)
			}
		}
		next.ServeHTTP(w, r)
	})
}
