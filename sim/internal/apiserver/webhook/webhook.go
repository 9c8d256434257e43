// Package webhook decides which webhooks are called, and carries the calls.
//
// A dump of production names production's webhooks. So upstream's code never sees an
// address that may not be called, and its connections can only go to loopback.
package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"syscall"

	admissionv1 "k8s.io/api/admission/v1"
	webhookutil "k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/release"
	"github.com/ssa-sim/ssa-sim/sim/internal/panics"
)

// The hosts that stand for the handler, and for a webhook that is not called.
const (
	handlerHost  = "handler.invalid"
	uncalledHost = "uncalled.invalid"
)

// Caller says how webhooks may be reached. The zero value calls none.
type Caller struct {
	// Loopback allows connections to the URLs that name a loopback address.
	Loopback bool
	// Handler, if set, gets all the other calls, at the webhook's own path.
	Handler http.Handler
	// Release is that of the requests which make the calls. It gives up its turn while one waits.
	Release *release.Release
}

// Route returns the URL at which to call a webhook that has a URL or else a
// Service's path. direct is set if that is its own URL, and it is empty if the webhook is not called.
func (c Caller) Route(address, servicePath *string) (route string, direct bool) {
	parsed, err := url.Parse(ptr.Deref(address, ptr.Deref(servicePath, "")))
	switch {
	case err != nil:
		return "", false
	case c.Loopback && address != nil && isLoopback(parsed.Hostname()):
		return *address, true
	case c.Handler != nil:
		return (&url.URL{Scheme: "https", Host: handlerHost, Path: parsed.Path}).String(), false
	}
	return "", false
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// Uncalled returns the URL at which an admission webhook allows everything, and is reported by name.
func Uncalled(name string) string {
	return (&url.URL{Scheme: "https", Host: uncalledHost, Path: "/" + name}).String()
}

// Resolver returns what gives upstream's webhook clients their transport.
// uncalled is told of each call to a URL from Uncalled.
func (c Caller) Resolver(
	uncalled func(ctx context.Context, name string),
) webhookutil.AuthenticationInfoResolverWrapper {
	config := func() *rest.Config {
		return &rest.Config{
			Dial:  (&net.Dialer{Control: onlyLoopback}).DialContext,
			Proxy: func(*http.Request) (*url.URL, error) { return nil, nil },
			WrapTransport: func(network http.RoundTripper) http.RoundTripper {
				return router{Caller: c, network: network, uncalled: uncalled}
			},
		}
	}
	return func(webhookutil.AuthenticationInfoResolver) webhookutil.AuthenticationInfoResolver {
		return &webhookutil.AuthenticationInfoResolverDelegator{
			ClientConfigForFunc:        func(string) (*rest.Config, error) { return config(), nil },
			ClientConfigForServiceFunc: func(string, string, int) (*rest.Config, error) { return config(), nil },
		}
	}
}

var errNotLoopback = errors.New("a webhook may be called only on loopback")

func onlyLoopback(_, address string, _ syscall.RawConn) error {
	if host, _, _ := net.SplitHostPort(address); !net.ParseIP(host).IsLoopback() {
		return errNotLoopback
	}
	return nil
}

type router struct {
	Caller
	network  http.RoundTripper
	uncalled func(ctx context.Context, name string)
}

func (t router) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Host == uncalledHost {
		t.uncalled(r.Context(), strings.TrimPrefix(r.URL.Path, "/"))
		return serve(http.HandlerFunc(allow), r)
	}
	resume := t.Release.Pause(r.Context())
	defer resume()
	switch {
	case r.URL.Host == handlerHost && t.Handler != nil:
		return serve(t.Handler, r)
	case t.Loopback && isLoopback(r.URL.Hostname()):
		r = r.Clone(r.Context())
		r.Close = true // A simulator has no Close, so it keeps no connection open.
		return t.network.RoundTrip(r)
	}
	return nil, errNotLoopback // A webhook has redirected the call.
}

// serve calls a handler as a server would: it may be abandoned at the timeout, and may panic.
func serve(handler http.Handler, r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(context.Background()) // The handler gets none of the simulator's own values.
	defer cancel()
	recorder, done := httptest.NewRecorder(), make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- panics.Report(cause)
			}
		}()
		handler.ServeHTTP(recorder, r.Clone(ctx))
		done <- nil
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, err
		}
		return recorder.Result(), nil
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

func allow(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "not an AdmissionReview", http.StatusBadRequest)
		return
	}
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	review.Request = nil
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // A recorder takes every write.
}
