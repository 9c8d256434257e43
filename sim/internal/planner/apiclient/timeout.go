package apiclient

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// readTimeout bounds each read of a client whose configuration has no timeout.
const readTimeout = 30 * time.Second

var errReadTimeout = fmt.Errorf("%w: no answer came within %v, and --request-timeout can allow more",
	context.DeadlineExceeded, readTimeout)

// limitedReads leaves writes alone, since a write that is given up may still be carried out.
type limitedReads struct{ next http.RoundTripper }

func (t limitedReads) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet {
		return t.next.RoundTrip(r)
	}
	ctx, cancel := context.WithTimeoutCause(r.Context(), readTimeout, errReadTimeout)
	response, err := t.next.RoundTrip(r.WithContext(ctx))
	if err != nil {
		cancel()
		return nil, err
	}
	response.Body = limitedBody{response.Body, cancel}
	return response, nil
}

type limitedBody struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b limitedBody) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}
