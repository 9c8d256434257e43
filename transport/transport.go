package transport

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/applytrace"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/transport/internal/protocol"
)

// Options configure a wrapper. The zero value reads both syntaxes.
type Options struct {
	// Syntax says which markers are read, and how keys are escaped.
	Syntax escape.Syntax
}

// Wrapper returns a function for rest.Config.Wrap. It remembers schemas, so make
// one for each cluster.
func Wrapper(options Options) func(http.RoundTripper) http.RoundTripper {
	schemas := &kubeapi.Schemas{}
	return func(next http.RoundTripper) http.RoundTripper {
		return &roundTripper{next: cmp.Or(next, http.DefaultTransport), syntax: options.Syntax, schemas: schemas}
	}
}

type roundTripper struct {
	next    http.RoundTripper
	syntax  escape.Syntax
	schemas *kubeapi.Schemas
}

// WrappedRoundTripper lets client-go find the TLS configuration and the dialer beneath.
func (t *roundTripper) WrappedRoundTripper() http.RoundTripper { return t.next }

// objectPath captures a proxy's prefix, the group, version, namespace, resource, name and subresource.
var objectPath = regexp.MustCompile(`^(.*?)/(?:api|apis/([^/]+))/(v[^/]+)/(?:namespaces/([^/]+)/)?([^/]+)/([^/]+)(?:/([^/]+))?$`)

// inEveryMarker is part of every reserved or escaped key.
var inEveryMarker = []byte("k8s_io")

func (t *roundTripper) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body == nil {
		return t.next.RoundTrip(r)
	}
	if r.Method != http.MethodPatch || mediaType(r) != string(types.ApplyYAMLPatchType) {
		return t.warnOfStoredMarkers(r)
	}
	r, body, err := withBodyRead(r)
	if err != nil {
		return nil, err
	}
	// A traced apply goes through the protocol even without markers, to finish an interrupted one.
	trace := applytrace.From(r.Context())
	if trace == nil && !bytes.Contains(body, inEveryMarker) {
		return t.next.RoundTrip(r)
	}
	request, ok := t.parse(r, body)
	if !ok || trace == nil && !t.hasReservedKeys(request.Config) {
		return t.next.RoundTrip(r)
	}
	if trace == nil {
		trace = &applytrace.Trace{}
		request.WarnOfRefills = true
	}
	stored, err := protocol.Apply(r.Context(), request, trace)
	trace.Err = err
	return respond(r, stored, trace)
}

func mediaType(r *http.Request) string {
	parsed, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // The server refuses a malformed one.
	return parsed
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

func (t *roundTripper) hasReservedKeys(config map[string]any) bool {
	return !jsonvalue.Equal(config, t.syntax.Escape(config))
}

// parse fails for a request that is better left to the server, which will refuse it.
func (t *roundTripper) parse(r *http.Request, body []byte) (request protocol.Request, ok bool) {
	path, query := objectPath.FindStringSubmatch(r.URL.Path), r.URL.Query()
	var options metav1.PatchOptions
	if path == nil || metav1.Convert_url_Values_To_v1_PatchOptions(&query, &options, nil) != nil || options.FieldManager == "" {
		return request, false
	}
	if subresource, dryRun := path[7], strings.Join(options.DryRun, ","); subresource == "scale" || dryRun != "" && dryRun != metav1.DryRunAll {
		return request, false
	}
	config, duplicates, err := manifest.ParseBody(body)
	if err != nil || duplicates != nil && options.FieldValidation == metav1.FieldValidationStrict {
		return request, false
	}
	server := kubeapi.NewServer(&url.URL{Scheme: r.URL.Scheme, Host: r.URL.Host, Path: path[1]}, &http.Client{Transport: asCaller{t.next, r.Header}})
	return protocol.Request{
		Object: kubeapi.Address{
			Server: server, Resource: schema.GroupVersionResource{Group: path[2], Version: path[3], Resource: path[5]},
			Kind: jsonvalue.TextAt(config, "kind"), Namespace: path[4], Name: path[6],
		},
		Subresource: path[7], Config: config, Syntax: t.syntax, Schemas: t.schemas,
		Manager: options.FieldManager, Force: options.Force != nil && *options.Force, DryRun: len(options.DryRun) > 0, FieldValidation: options.FieldValidation,
	}, true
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
