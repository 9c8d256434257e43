package simtest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/apihttp"
)

// faulty hands requests straight to the cluster's handler, unless a fault befalls them.
type faulty struct{ cluster *Cluster }

var errReplyLost = errors.New("simtest: the connection broke before the reply came")

func (t faulty) RoundTrip(r *http.Request) (*http.Response, error) {
	info, err := apihttp.RequestInfo(r)
	if err := errors.Join(err, t.cluster.ctx.Err()); err != nil {
		return nil, err
	}
	fault, epoch := t.cluster.faultFor(info)
	select {
	case <-time.After(fault.Delay):
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
	handler := t.cluster.handler
	if fault.Err != nil {
		handler = failing(fault.Err)
	} else if info.Verb == "watch" {
		handler = t.cluster.watchingUntil(epoch)
	}
	response, err := apihttp.InProcess{Handler: handler}.RoundTrip(r)
	switch {
	case err != nil:
		return nil, err
	case fault.LoseReply:
		return nil, errors.Join(errReplyLost, response.Body.Close())
	case info.Verb == "watch":
		response.Body = closingWith(t.cluster.ctx, response.Body)
	}
	return response, nil
}

func failing(err error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { apihttp.RespondWithError(w, err) })
}

// watchingUntil ends a watch with 410 when its epoch ends.
func (c *Cluster) watchingUntil(epoch context.Context) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(epoch, cancel)()
		c.handler.ServeHTTP(w, r.WithContext(ctx))
		if epoch.Err() != nil && c.ctx.Err() == nil {
			expired := sim.StatusOf(apierrors.NewResourceExpired("the test has expired this watch"))
			// The client may have gone.
			_ = json.NewEncoder(w).Encode(api.Object{"type": watch.Error, "object": expired})
		}
	})
}

// closingWith closes a watch when the test ends, since nobody may be reading it any more.
func closingWith(ctx context.Context, body io.ReadCloser) io.ReadCloser {
	return watchBody{body, context.AfterFunc(ctx, func() { _ = body.Close() })}
}

type watchBody struct {
	io.ReadCloser
	stop func() bool
}

func (b watchBody) Close() error {
	b.stop()
	return b.ReadCloser.Close()
}
