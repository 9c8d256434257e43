package simtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/ssa-sim/ssa-sim/sim"
)

// inProcess hands requests straight to the cluster's handler.
type inProcess struct{ cluster *Cluster }

var (
	requestInfos = apirequest.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}
	errReplyLost = errors.New("simtest: the connection broke before the reply came")
)

func (t inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if r.Body == nil {
		r.Body = http.NoBody
	}
	defer func() { _ = r.Body.Close() }()
	info, err := requestInfos.NewRequestInfo(r)
	if err = errors.Join(err, t.cluster.ctx.Err(), r.Context().Err()); err != nil {
		return nil, err
	}
	fate, epoch := t.cluster.fateOf(info)
	select {
	case <-time.After(fate.Delay):
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
	reply := httptest.NewRecorder()
	switch {
	case fate.Err != nil:
		reply.Header().Set("Content-Type", runtime.ContentTypeJSON)
		reply.WriteHeader(int(sim.StatusOf(fate.Err).Code))
		err = json.NewEncoder(reply).Encode(sim.StatusOf(fate.Err))
	case info.Verb != "watch":
		t.cluster.handler.ServeHTTP(reply, r)
	case !fate.LoseReply:
		return t.watch(epoch, r), nil
	}
	if fate.LoseReply {
		return nil, errReplyLost
	}
	response := reply.Result()
	response.Request = r
	return response, err
}

// watch returns once the handler has written its header.
func (t inProcess) watch(epoch context.Context, r *http.Request) *http.Response {
	ctx, cancel := context.WithCancel(r.Context())
	reader, writer := io.Pipe()
	s := &stream{header: http.Header{}, body: writer, started: make(chan struct{})}
	stop := context.AfterFunc(epoch, cancel)
	// Nobody may be reading any more.
	stopOnEnd, stopOnLeave := context.AfterFunc(t.cluster.ctx, func() { _ = writer.Close() }), context.AfterFunc(r.Context(), func() { _ = writer.CloseWithError(r.Context().Err()) })
	go func() {
		t.cluster.handler.ServeHTTP(s, r.WithContext(ctx))
		if s.Flush(); epoch.Err() != nil {
			status, _ := json.Marshal(sim.StatusOf(apierrors.NewResourceExpired("the test has expired this watch"))) // A Status always encodes.
			_, _ = fmt.Fprintf(writer, `{"type":"ERROR","object":%s}`, status)
		}
		_, _, _, _ = stop(), stopOnEnd(), stopOnLeave(), writer.Close()
	}()
	<-s.started
	return &http.Response{StatusCode: s.code, Header: s.header, Body: watchBody{reader, cancel}, ContentLength: -1, Request: r}
}

// A stream is the writing end of a watch.
type stream struct {
	header  http.Header
	code    int
	body    io.Writer
	started chan struct{}
}

func (s *stream) Header() http.Header { return s.header }

func (s *stream) WriteHeader(code int) {
	if s.code == 0 {
		s.code = code
		close(s.started)
	}
}

func (s *stream) Flush() { s.WriteHeader(http.StatusOK) }

func (s *stream) Write(data []byte) (int, error) {
	s.Flush()
	return s.body.Write(data)
}

type watchBody struct {
	*io.PipeReader
	cancel context.CancelFunc
}

func (b watchBody) Close() error {
	b.cancel()
	return b.PipeReader.Close()
}
