// Package server puts a simulator behind the Kubernetes HTTP API, so that
// kubectl, Helm, client-go and controller-runtime can use it unmodified.
//
// It has what a server does before and after its storage: authentication, authorization, the parsing of requests and
// the forms of answers. What it does not support gets a Status that says so.
package server

import (
	"context"
	"crypto/x509"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/filters/impersonation"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/apihttp"
	"github.com/ssa-sim/ssa-sim/sim/internal/panics"
)

// Options configure a handler. The zero value lets everybody in as an administrator, as a test wants.
type Options struct {
	// Token, if set, is the bearer token of an administrator.
	Token string
	// ClientCAs, if set, vouch for client certificates, whose users RBAC then judges.
	// The TLS server must ask for a certificate. Health checks then need no credentials.
	ClientCAs *x509.CertPool
	// OnWrite, if set, is told of each write, failed or not. It may be called concurrently.
	OnWrite func(sim.Request, sim.Result, error)
	// Write, if set, carries out each write in place of [sim.Simulator.Do]. It may be called concurrently.
	Write func(context.Context, sim.Request) (sim.Result, error)
	// OnFailure, if set, is told why a request failed, a read too. It may be called concurrently.
	OnFailure func(*http.Request, error)
}

type handler struct {
	options       Options
	sim           *sim.Simulator
	authenticator authenticator.Request
	// impersonating is the rest of the chain, after authentication.
	impersonating http.Handler
}

// New returns a handler that serves a simulator. With a Token or ClientCAs, a request
// must have one of those or the token of a service account.
func New(simulator *sim.Simulator, options Options) http.Handler {
	if options.Write == nil {
		options.Write = simulator.Do
	}
	h := &handler{options: options, sim: simulator}
	h.authenticator = h.authenticators()
	authorize := authorizer.AuthorizerFunc(simulator.Authorize)
	h.impersonating = impersonation.WithImpersonation(h.reporting(h.serve), authorize, metaCodecs)
	return h.reporting(h.authenticate)
}

// reporting makes a handler that answers an error with its Status.
func (h *handler) reporting(serve func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if cause := recover(); cause != nil {
				h.fail(w, r, panics.Report(cause))
			}
		}()
		if err := serve(w, r); err != nil {
			h.fail(w, r, err)
		}
	})
}

func (h *handler) fail(w http.ResponseWriter, r *http.Request, err error) {
	if h.options.OnFailure != nil {
		h.options.OnFailure(r, err)
	}
	apihttp.RespondWithError(w, err)
}

func (h *handler) serve(w http.ResponseWriter, r *http.Request) error {
	info, err := apihttp.RequestInfo(r)
	if err != nil {
		return err
	}
	root, _, _ := strings.Cut(strings.Trim(r.URL.Path, "/"), "/")
	switch {
	case info.IsResourceRequest:
		return h.serveResource(w, r.WithContext(apirequest.WithRequestInfo(r.Context(), info)), info)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		return methodNotAllowed(r)
	case apihttp.IsDiscovery(info) && apihttp.ServeDiscovery(w, r, h.sim.Discovery()):
	case root == "openapi":
		return h.serveOpenAPI(w, r)
	case root == "version":
		apihttp.Respond(w, http.StatusOK, h.sim.Version())
	case isHealthCheck(r):
		_, _ = w.Write([]byte("ok")) // A client that has gone cannot be told.
	default:
		return notFound(r)
	}
	return nil
}

func isHealthCheck(r *http.Request) bool {
	root, check, _ := strings.Cut(strings.Trim(r.URL.Path, "/"), "/")
	return slices.Contains([]string{"healthz", "livez", "readyz"}, root) && (check == "" || check == "ping")
}

func unsupported(code int32, reason metav1.StatusReason, format string, args ...any) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    code,
		Reason:  reason,
		Message: "ssa-sim does not support " + fmt.Sprintf(format, args...),
	}}
}

func notFound(r *http.Request) error {
	return unsupported(http.StatusNotFound, metav1.StatusReasonNotFound,
		"%s: the server could not find the requested resource", r.URL.Path)
}

func methodNotAllowed(r *http.Request) error {
	return unsupported(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed, "%s of %s", r.Method,
		r.URL.Path)
}
