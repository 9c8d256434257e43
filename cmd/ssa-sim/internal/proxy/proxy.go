// Package proxy passes a command's requests on to a cluster, with our own credentials.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/request"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
)

// New returns the proxy for a cluster. warn is told of an apply that has left something behind, since its client may
// have gone.
func New(config *rest.Config, warn func(string)) (http.Handler, error) {
	config = rest.CopyConfig(config)
	config.NextProtos = []string{"http/1.1"} // HTTP/2 cannot upgrade a connection, as kubectl exec needs.
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	authenticated, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	proxy := &httputil.ReverseProxy{
		Transport:     authenticated,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(server) },
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if errors.Is(err, protocol.ErrHandOverStays) {
				warn(fmt.Sprintf("%s: %v", r.URL.Path, protocol.ErrHandOverStays))
			}
			http.Error(w, "ssa-sim exec: "+err.Error(), http.StatusBadGateway)
		},
	}
	handler := limiting(config.Timeout, proxy)
	if config.Impersonate.UserName == "" {
		return handler, nil
	}
	return keepingIdentity(config.Impersonate, handler), nil
}

// limiting ends each request after a timeout, as kubectl's --request-timeout does. A watch, or a connection to a
// container, is meant to last.
func limiting(timeout time.Duration, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if timeout > 0 && !request.IsWatch(r) && r.Header.Get("Upgrade") == "" {
			ctx, cancel := context.WithTimeout(r.Context(), timeout)
			defer cancel()
			r = r.WithContext(ctx)
		}
		next.ServeHTTP(w, r)
	})
}

// keepingIdentity refuses a request that asks to be anybody else. client-go would let its headers replace our own.
func keepingIdentity(ours rest.ImpersonationConfig, next http.Handler) http.Handler {
	allowed := http.Header{
		authenticationv1.ImpersonateUserHeader:  {ours.UserName},
		authenticationv1.ImpersonateGroupHeader: ours.Groups,
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, values := range r.Header {
			if !strings.HasPrefix(name, "Impersonate-") {
				continue
			}
			if !slices.Equal(values, allowed[name]) {
				message := fmt.Sprintf("ssa-sim exec acts as %q, and the command cannot replace that", ours.UserName)
				http.Error(w, message, http.StatusForbidden)
				return
			}
			delete(r.Header, name)
		}
		next.ServeHTTP(w, r)
	})
}
