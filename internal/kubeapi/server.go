// Package kubeapi sends requests to a real API server, and reads its schemas.
package kubeapi

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/ssa-sim/ssa-sim/internal/api"
)

// statusCodecs let a client read the Status of a failure.
var statusCodecs = func() runtime.NegotiatedSerializer {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	return serializer.NewCodecFactory(scheme).WithoutConversion()
}()

// Server is an API server.
type Server struct {
	client *rest.RESTClient
	// limiter throttles the requests, unless it is nil.
	limiter flowcontrol.RateLimiter
}

// NewServer returns the server at a URL, whose path is the prefix of the API.
func NewServer(base *url.URL, client *http.Client) Server {
	content := rest.ClientContentConfig{
		ContentType: runtime.ContentTypeJSON,
		Negotiator:  runtime.NewClientNegotiator(statusCodecs, schema.GroupVersion{Version: "v1"}),
	}
	restClient, _ := rest.NewRESTClient(base, "", content, nil, client) // It has no way to fail.
	return Server{client: restClient}
}

// Throttled returns a server whose requests wait for a limiter.
func (s Server) Throttled(limiter flowcontrol.RateLimiter) Server {
	s.limiter = limiter
	return s
}

// Request starts a request for a path.
func (s Server) Request(method, path string) *rest.Request {
	return s.client.Verb(method).AbsPath(path).Throttle(s.limiter).WarningHandler(rest.NoWarnings{})
}

// CRD returns the address of a CustomResourceDefinition, or of them all.
func (s Server) CRD(name string) Address {
	ref := api.CRDRef(name)
	resource := ref.GVK().GroupVersion().WithResource("customresourcedefinitions")
	return Address{Server: s, Resource: resource, Kind: ref.Kind, Name: name}
}

// Send carries out a request.
func Send(ctx context.Context, request *rest.Request) (answer api.Answer, err error) {
	result := request.Do(ctx).WasCreated(&answer.Created)
	for _, warning := range result.Warnings() {
		answer.Warnings = append(answer.Warnings, warning.Text)
	}
	if err := result.Error(); err != nil {
		return answer, err
	}
	body, _ := result.Raw() // Error has reported any failure.
	err = kjson.Unmarshal(body, &answer.Object)
	return answer, err
}

// GroupPath returns where a group and version is served.
func GroupPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api/" + gv.Version
	}
	return "/apis/" + gv.String()
}

// ErrNoAPIAnswer is for what a gateway or a proxy may send in the server's place, such as a page to sign in.
var ErrNoAPIAnswer = errors.New("the answer is not that of an API server")

// IsAnswer reports an error that the API server itself has sent, as a Status.
func IsAnswer(err error) bool {
	return errors.As(err, new(apierrors.APIStatus)) && !apierrors.IsUnexpectedServerError(err)
}

// A Document is an answer that is no object, such as discovery or OpenAPI.
type Document struct {
	Body        []byte
	ContentType string
}

// Document reads one, and tries again if the server asks for that. A server's own 404 for such a path has no Status.
func (s Server) Document(ctx context.Context, at *url.URL, accept ...string) (document Document, err error) {
	request := s.Request(http.MethodGet, at.Path).SetHeader("Accept", accept...)
	for name := range at.Query() {
		request = request.Param(name, at.Query().Get(name))
	}
	result := request.Do(ctx).ContentType(&document.ContentType)
	document.Body, _ = result.Raw() // Error has the same failure, with its Status.
	err = result.Error()
	page, _ := apierrors.StatusCause(err, metav1.CauseTypeUnexpectedServerResponse)
	isOthers404 := apierrors.IsNotFound(err) && page.Message != "" && page.Message != "404 page not found"
	if isOthers404 || strings.HasPrefix(document.ContentType, "text/html") {
		return document, ErrNoAPIAnswer
	}
	return document, err
}
