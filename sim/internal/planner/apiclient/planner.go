package apiclient

import (
	"context"
	"maps"
	"net/http"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

type plannerKey struct{}

// ForPlanner marks the reads that a plan needs for itself, and that are not the planned command's.
func ForPlanner(ctx context.Context) context.Context {
	return context.WithValue(ctx, plannerKey{}, true)
}

// FallingBackTo returns a wrapper for a client that impersonates a deployer. A read for the planner that the deployer
// may not make is made again as another user, or with no impersonation if that has no name.
func FallingBackTo(planner rest.ImpersonationConfig) transport.WrapperFunc {
	return func(next http.RoundTripper) http.RoundTripper {
		asPlanner := next
		if planner.UserName != "" {
			asPlanner = transport.NewImpersonatingRoundTripper(transport.ImpersonationConfig(planner), next)
		}
		return fallingBack{next: next, asPlanner: asPlanner}
	}
}

type fallingBack struct{ next, asPlanner http.RoundTripper }

func (t fallingBack) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(r)
	if err != nil || response.StatusCode != http.StatusForbidden || r.Context().Value(plannerKey{}) == nil {
		return response, err
	}
	_ = response.Body.Close() // It is not read.
	r = r.Clone(r.Context())
	maps.DeleteFunc(r.Header, func(name string, _ []string) bool { return strings.HasPrefix(name, "Impersonate-") })
	return t.asPlanner.RoundTrip(r)
}
