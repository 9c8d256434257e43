// Package kubeapi sends requests to a real API server, and reads its schemas.
package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// pageSize is how many objects one list request asks for.
const pageSize = 500

// statusCodecs let a client read the Status of a failure.
var statusCodecs = func() runtime.NegotiatedSerializer {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	return serializer.NewCodecFactory(scheme).WithoutConversion()
}()

// Server is an API server.
type Server struct {
	client  *rest.RESTClient
	limiter flowcontrol.RateLimiter
}

// NewServer returns the server at a URL, whose path is the prefix of the API.
func NewServer(base *url.URL, client *http.Client) Server {
	content := rest.ClientContentConfig{ContentType: runtime.ContentTypeJSON, Negotiator: runtime.NewClientNegotiator(statusCodecs, schema.GroupVersion{Version: "v1"})}
	restClient, _ := rest.NewRESTClient(base, "", content, nil, client) // It has no way to fail.
	return Server{client: restClient}
}

// WithRateLimiter returns the server with its requests throttled, unless limiter is nil.
func (s Server) WithRateLimiter(limiter flowcontrol.RateLimiter) Server {
	s.limiter = limiter
	return s
}

// Request starts a request for a path.
func (s Server) Request(method, path string) *rest.Request {
	return s.client.Verb(method).AbsPath(path).Throttle(s.limiter).WarningHandler(rest.NoWarnings{})
}

// An Answer is what a server sent for a request.
type Answer struct {
	Object   map[string]any
	Created  bool
	Warnings []string
}

// Send carries out a request. The answer has the warnings even if it failed.
func Send(ctx context.Context, request *rest.Request) (answer Answer, err error) {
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

// Unanswered reports an error that leaves open what became of a request.
func Unanswered(err error) bool {
	var status apierrors.APIStatus
	return !errors.As(err, &status) || status.Status().Code > http.StatusInternalServerError || apierrors.IsServerTimeout(err)
}

// IsOptimisticLockFailure reports a write that failed because somebody else's came first.
func IsOptimisticLockFailure(err error) bool {
	return apierrors.IsConflict(err) && !apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict)
}

// GroupPath returns where a group and version is served.
func GroupPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api/" + gv.Version
	}
	return "/apis/" + gv.String()
}

// An Address is where an object, or without a name a collection, is served.
type Address struct {
	Server          Server
	Resource        schema.GroupVersionResource
	Kind            string
	Namespace, Name string
}

// GVK returns the kind of what is served there.
func (a Address) GVK() schema.GroupVersionKind { return a.Resource.GroupVersion().WithKind(a.Kind) }

// Request starts a request for the address, or for its subresource.
func (a Address) Request(method, subresource string) *rest.Request {
	request := a.Server.Request(method, GroupPath(a.Resource.GroupVersion())).NamespaceIfScoped(a.Namespace, a.Namespace != "").Resource(a.Resource.Resource)
	if a.Name != "" {
		request = request.Name(a.Name)
	}
	if subresource != "" {
		request = request.SubResource(subresource)
	}
	return request
}

// Get returns nil for an object that does not exist.
func (a Address) Get(ctx context.Context) (map[string]any, error) {
	answer, err := Send(ctx, a.Request(http.MethodGet, ""))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return answer.Object, err
}

// Each yields a collection's objects, and holds only a page of them at a time.
func (a Address) Each(ctx context.Context, labelSelector string) iter.Seq2[map[string]any, error] {
	return func(yield func(map[string]any, error) bool) {
		for token := ""; ; {
			page, err := Send(ctx, a.Request(http.MethodGet, "").Param("labelSelector", labelSelector).Param("limit", fmt.Sprint(pageSize)).Param("continue", token))
			if err != nil {
				yield(nil, err)
				return
			}
			for _, item := range jsonvalue.ListAt(page.Object, "items") {
				object := jsonvalue.MapAt(item)
				if object == nil {
					continue
				}
				object["apiVersion"], object["kind"] = a.GVK().ToAPIVersionAndKind()
				if !yield(object, nil) {
					return
				}
			}
			token = jsonvalue.TextAt(page.Object, "metadata", "continue")
			if token == "" {
				return
			}
		}
	}
}

// List returns a collection's objects.
func (a Address) List(ctx context.Context, labelSelector string) (objects []map[string]any, err error) {
	for object, err := range a.Each(ctx, labelSelector) {
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// CRD returns the address of a CustomResourceDefinition, or of them all.
func (s Server) CRD(name string) Address {
	resource := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	return Address{Server: s, Resource: resource, Kind: "CustomResourceDefinition", Name: name}
}

// OwnershipPatch returns the merge patch that gives live the managedFields of
// wanted, unless somebody has written since.
func OwnershipPatch(live, wanted map[string]any) map[string]any {
	entries := fieldset.ManagedFields(wanted)
	if entries == nil {
		entries = []any{map[string]any{}} // This is how a server is told to clear them.
	}
	return map[string]any{"metadata": map[string]any{"resourceVersion": jsonvalue.At(live, "metadata", "resourceVersion"), "managedFields": entries}}
}
