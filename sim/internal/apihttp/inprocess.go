package apihttp

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
)

// InProcess lets a client use a handler with no socket between them. It returns once the handler has ended, or has
// flushed as a watch does.
type InProcess struct{ Handler http.Handler }

// RoundTrip implements http.RoundTripper.
func (t InProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(r.Context())
	served := r.Clone(ctx)
	served.Body = cmp.Or(r.Body, io.ReadCloser(http.NoBody))
	rest, stream := io.Pipe()
	w := &writer{header: http.Header{}, stream: stream, begun: make(chan struct{})}
	go func() {
		stop := context.AfterFunc(ctx, func() { _ = stream.CloseWithError(ctx.Err()) }) // Nobody may be reading.
		t.Handler.ServeHTTP(w, served)
		w.Flush()
		stop()
		_ = served.Body.Close()
		_ = stream.Close()
	}()
	<-w.begun
	return &http.Response{
		Status:        fmt.Sprint(w.code, " ", http.StatusText(w.code)),
		StatusCode:    w.code,
		Header:        w.header,
		Body:          body{io.MultiReader(&w.first, rest), cancel},
		ContentLength: -1,
		Request:       r,
	}, nil
}

// A writer keeps what comes before the first flush, and streams the rest.
type writer struct {
	header  http.Header
	code    int
	first   bytes.Buffer
	stream  io.Writer
	flushed bool
	begun   chan struct{}
}

func (w *writer) Header() http.Header { return w.header }

func (w *writer) WriteHeader(code int) {
	if w.code == 0 {
		w.code = code
	}
}

func (w *writer) Write(data []byte) (int, error) {
	if w.flushed {
		return w.stream.Write(data)
	}
	w.WriteHeader(http.StatusOK)
	return w.first.Write(data)
}

func (w *writer) Flush() {
	if !w.flushed {
		w.WriteHeader(http.StatusOK)
		w.flushed = true
		close(w.begun)
	}
}

type body struct {
	io.Reader
	cancel context.CancelFunc
}

func (b body) Close() error {
	b.cancel()
	return nil
}
