// Package server puts a simulator behind the Kubernetes HTTP API, so that
// kubectl, Helm, client-go and controller-runtime can use it unmodified.
//
// It only translates: every rule is in package sim, and requests are parsed and
// impersonated by Kubernetes' own code. What it does not support gets a Status that says so.
package server

import (
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/filters/impersonation"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/ssa-sim/ssa-sim/internal/panics"
	"github.com/ssa-sim/ssa-sim/sim"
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
}

type handler struct {
	Options
	sim *sim.Simulator
	// impersonating is the rest of the chain, after authentication.
	impersonating http.Handler
}

// New returns a handler that serves a simulator. With a Token or ClientCAs, a request
// must have one of those or the token of a service account.
func New(simulator *sim.Simulator, options Options) http.Handler {
	h := &handler{Options: options, sim: simulator}
	h.impersonating = impersonation.WithImpersonation(reporting(h.serve), authorizer.AuthorizerFunc(h.authorize), codecs)
	return reporting(h.authenticate)
}

// reporting makes a handler that answers an error with its Status.
func reporting(serve func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if cause := recover(); cause != nil {
				respondWithError(w, panics.Report(cause))
			}
		}()
		if err := serve(w, r); err != nil {
			respondWithError(w, err)
		}
	})
}

func respondWithError(w http.ResponseWriter, err error) {
	status := sim.StatusOf(err)
	respond(w, int(status.Code), status)
}

var requestInfos = apirequest.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

func (h *handler) serve(w http.ResponseWriter, r *http.Request) error {
	info, err := requestInfos.NewRequestInfo(r)
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	if info.IsResourceRequest {
		return h.serveResource(w, r.WithContext(apirequest.WithRequestInfo(r.Context(), info)), info)
	}
	if r.Method != http.MethodGet {
		return unsupported(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed, "%s of %s", r.Method, r.URL.Path)
	}
	switch parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/"); {
	case parts[0] == "api" || parts[0] == "apis":
		return h.serveDiscovery(w, r, parts[0] == "api", parts[1:])
	case parts[0] == "openapi":
		return h.serveOpenAPI(w, r)
	case parts[0] == "version":
		respond(w, http.StatusOK, h.sim.Version())
	case isHealthCheck(r):
		_, _ = w.Write([]byte("ok")) // A client that has gone cannot be told.
	default:
		return notFound(r)
	}
	return nil
}

func isHealthCheck(r *http.Request) bool {
	return slices.Contains([]string{"/healthz", "/livez", "/readyz"}, strings.TrimSuffix(r.URL.Path, "/"))
}

func respond[T any](w http.ResponseWriter, code int, body T) {
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	}
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // A client that has gone cannot be told.
}

func unsupported(code int32, reason metav1.StatusReason, format string, args ...any) error {
	message := "ssa-sim does not support " + fmt.Sprintf(format, args...)
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}}
}

func notFound(r *http.Request) error {
	return unsupported(http.StatusNotFound, metav1.StatusReasonNotFound, "%s: the server could not find the requested resource", r.URL.Path)
}
