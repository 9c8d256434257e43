package transport

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
)

// Options configure a wrapper. The zero value reads both syntaxes.
type Options struct {
	// Syntax says which markers are read, and how keys are escaped.
	Syntax escape.Syntax
	// FinishInterrupted reads the object before an apply without markers too, which costs one more request. If the
	// manager's last apply was killed between its writes, the fields that it had taken first go back to their owners.
	// Without this option, such an apply deletes those fields.
	FinishInterrupted bool
	// Defaulter, such as a *sim.Simulator, tells a default from a value that the server chose or that admission
	// set. With one, a target of a built-in kind that gets such a value fails the apply. Without one it is a warning.
	Defaulter Defaulter
}

// A Defaulter knows the defaults of the built-in kinds, which their schemas do not declare.
type Defaulter interface {
	// Default returns an object with its defaults. It does not change its argument.
	Default(object *unstructured.Unstructured) (*unstructured.Unstructured, error)
}

// Wrapper returns a function for rest.Config.Wrap. It remembers schemas, so make
// one for each cluster.
func Wrapper(options Options) func(http.RoundTripper) http.RoundTripper {
	schemas := &kubeapi.Schemas{}
	return func(next http.RoundTripper) http.RoundTripper {
		return &roundTripper{options: options, next: cmp.Or(next, http.DefaultTransport), schemas: schemas}
	}
}

type roundTripper struct {
	options Options
	next    http.RoundTripper
	schemas *kubeapi.Schemas
}

// WrappedRoundTripper lets client-go find the TLS configuration and the dialer beneath.
func (t *roundTripper) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t *roundTripper) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body == nil {
		return t.next.RoundTrip(r)
	}
	if !isApply(r) {
		return t.warnOfStoredMarkers(r)
	}
	r, body, err := withBodyRead(r)
	if err != nil {
		return nil, err
	}
	if !t.options.FinishInterrupted && !mayHaveReservedKeys(body) {
		return t.next.RoundTrip(r)
	}
	request, ok := t.parse(r, body)
	if !ok {
		return t.next.RoundTrip(r)
	}
	return t.apply(r, request)
}

func (t *roundTripper) apply(r *http.Request, request protocol.Request) (*http.Response, error) {
	request.Config = withSchemasAsData(request.Config, request.Syntax)
	hasReservedKeys := !jsonvalue.Equal(request.Config, request.Syntax.Escape(request.Config))
	object, err := t.locate(r, &request)
	switch {
	case hasReservedKeys && err != nil:
		return respond(r, protocol.Result{}, err)
	case hasReservedKeys:
	case err != nil || !t.options.FinishInterrupted:
		return t.next.RoundTrip(r)
	default:
		live, err := object.Get(r.Context())
		if err != nil && !apierrors.IsForbidden(err) { // A manager who may not read cannot have been interrupted.
			return respond(r, protocol.Result{}, err)
		}
		if !request.WasInterrupted(live) {
			return t.next.RoundTrip(r)
		}
	}
	result, err := protocol.Apply(r.Context(), object, request)
	return respond(r, result, err)
}

// withBodyRead returns a request's body, and a request that can still be sent.
func withBodyRead(r *http.Request) (*http.Request, []byte, error) {
	defer func(body io.Closer) { _ = body.Close() }(r.Body)
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the request's body: %w", err)
	}
	r = r.WithContext(r.Context())
	r.Body = io.NopCloser(bytes.NewReader(body))
	return r, body, nil
}

// asCaller sends the protocol's requests with the credentials of the apply that
// they stand for, which client-go has already put in its headers.
type asCaller struct {
	next   http.RoundTripper
	header http.Header
}

func (c asCaller) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, values := range c.header {
		if !strings.HasPrefix(name, "Content-") && !strings.HasPrefix(name, "Accept") {
			r.Header[name] = values
		}
	}
	return c.next.RoundTrip(r)
}
