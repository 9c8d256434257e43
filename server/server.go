// Package server puts a simulator behind the Kubernetes HTTP API, so that
// kubectl, Helm, client-go and controller-runtime can use it unmodified.
//
// It only translates: every rule is in package sim. The state is in memory, and
// no controllers run. What it does not support gets a Status that says so.
package server

import (
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/sim"
)

// Options configure a handler. The zero value lets everybody in, as a test wants.
type Options struct {
	// Token, if set, is the bearer token that every request must have.
	Token string
	// OnWrite, if set, is told of each write, failed or not. It may be called concurrently.
	OnWrite func(sim.Request, sim.Result, error)
}

type handler struct {
	Options
	sim *sim.Simulator
}

// New returns a handler that serves a simulator.
func New(simulator *sim.Simulator, options Options) http.Handler {
	return &handler{Options: options, sim: simulator}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h.serve(w, r); err != nil {
		status := sim.StatusOf(err)
		respond(w, int(status.Code), status)
	}
}

func (h *handler) serve(w http.ResponseWriter, r *http.Request) error {
	if h.Token != "" && subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+h.Token)) != 1 {
		return apierrors.NewUnauthorized("Unauthorized")
	}
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	if parts[0] == "api" { // The core group has no name.
		parts = append([]string{"api", ""}, parts[1:]...)
	}
	switch isAPI := parts[0] == "api" || parts[0] == "apis"; {
	case isAPI && len(parts) > 3:
		return h.serveResource(w, r, parts[1], parts[2], parts[3:])
	case r.Method != http.MethodGet:
		return unsupported(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed, "%s of %s", r.Method, r.URL.Path)
	case isAPI:
		return h.serveDiscovery(w, r, parts[1:])
	case parts[0] == "openapi":
		return h.serveOpenAPI(w, r)
	}
	switch strings.Join(parts, "/") {
	case "version":
		respond(w, http.StatusOK, h.sim.Version())
	case "healthz", "livez", "readyz":
		_, _ = w.Write([]byte("ok")) // A client that has gone cannot be told.
	default:
		return notFound(r)
	}
	return nil
}

func respond[T any](w http.ResponseWriter, code int, body T) {
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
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
