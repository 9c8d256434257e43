package apiclient

import (
	"context"
	"net/http"
	"sync"

	"k8s.io/client-go/transport"
)

// MostInFlight is how many requests a plan has under way at once. Each mostly waits for a cluster that may be far away.
const MostInFlight = 16

// LimitInFlight returns a wrapper whose clients together have at most MostInFlight requests under way.
func LimitInFlight() transport.WrapperFunc {
	places := make(chan struct{}, MostInFlight)
	return func(next http.RoundTripper) http.RoundTripper { return limitedInFlight{next: next, places: places} }
}

type limitedInFlight struct {
	next   http.RoundTripper
	places chan struct{}
}

func (t limitedInFlight) RoundTrip(r *http.Request) (*http.Response, error) {
	select {
	case t.places <- struct{}{}:
	case <-r.Context().Done():
		return nil, context.Cause(r.Context())
	}
	leave := sync.OnceFunc(func() { <-t.places })
	response, err := t.next.RoundTrip(r)
	if err != nil {
		leave()
		return nil, err
	}
	response.Body = limitedBody{response.Body, leave}
	return response, nil
}
