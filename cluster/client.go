package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/applyset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/rules"
)

// pageSize is how many objects one list request asks for.
const pageSize = 500

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	discovery *discovery.DiscoveryClient
	// served maps a group and version to its resources, and kinds a GroupVersionKind to its compiled schema.
	served, kinds sync.Map
}

// New returns a client. It sends no request yet.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.WarningHandler, config.WarningHandlerWithContext = rest.NoWarnings{}, nil // They go into each Result.
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Client{discovery: client}, nil
}

func groupPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api/" + gv.Version
	}
	return "/apis/" + gv.String()
}

func (c *Client) request(method, absolutePath string) *rest.Request {
	return c.discovery.RESTClient().Verb(method).AbsPath(absolutePath).SetHeader("Accept", "application/json")
}

// send returns the object that a request is answered with, and the warnings.
func send(ctx context.Context, request *rest.Request) (object rules.Object, warnings []string, err error) {
	result := request.Do(ctx)
	for _, warning := range result.Warnings() {
		warnings = append(warnings, warning.Text)
	}
	body, _ := result.Raw() // Error has the server's Status, where this has only a summary.
	if err = result.Error(); err == nil {
		err = kjson.Unmarshal(body, &object)
	}
	return object, warnings, err
}

// resource returns how the cluster serves a kind. It asks again if the kind is
// not among those it remembers, since a CRD may be new.
func (c *Client) resource(ctx context.Context, gvk schema.GroupVersionKind) (metav1.APIResource, error) {
	for _, fresh := range []bool{false, true} {
		if fresh {
			var list metav1.APIResourceList
			body, err := c.request(http.MethodGet, groupPath(gvk.GroupVersion())).Do(ctx).Raw()
			if err == nil {
				err = json.Unmarshal(body, &list)
			}
			if err != nil && !apierrors.IsNotFound(err) {
				return metav1.APIResource{}, err
			}
			c.served.Store(gvk.GroupVersion(), list.APIResources)
		}
		remembered, _ := c.served.Load(gvk.GroupVersion())
		resources, _ := remembered.([]metav1.APIResource)
		if i := slices.IndexFunc(resources, func(r metav1.APIResource) bool { return r.Kind == gvk.Kind && !strings.Contains(r.Name, "/") }); i >= 0 {
			resource := resources[i]
			resource.Group, resource.Version = gvk.Group, gvk.Version
			return resource, nil
		}
	}
	return metav1.APIResource{}, notServed{&apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusNotFound, Reason: metav1.StatusReasonNotFound,
		Message: fmt.Sprintf("the cluster does not serve kind %q in %q", gvk.Kind, gvk.GroupVersion()),
	}}}
}

type notServed struct{ *apierrors.StatusError }

// resources returns all that the cluster serves, each in its preferred version.
func (c *Client) resources() ([]metav1.APIResource, error) {
	lists, err := c.discovery.ServerPreferredResources()
	if len(lists) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("the cluster serves nothing"))
	}
	var resources []metav1.APIResource
	for _, list := range lists { // A broken aggregated API does not hide the rest.
		gvk := schema.FromAPIVersionAndKind(list.GroupVersion, "")
		for _, resource := range list.APIResources {
			resource.Group, resource.Version = gvk.Group, gvk.Version
			resources = append(resources, resource)
		}
	}
	slices.SortStableFunc(resources, func(a, b metav1.APIResource) int { return cmp.Compare(len(a.Group), len(b.Group)) })
	return resources, nil
}

// An address is where an object, or without a name a collection, is served.
type address struct {
	client          *Client
	resource        metav1.APIResource
	namespace, name string
}

func (c *Client) at(resource metav1.APIResource, namespace, name string) address {
	if namespace = cmp.Or(namespace, metav1.NamespaceDefault); !resource.Namespaced {
		namespace = ""
	}
	return address{c, resource, namespace, name}
}

func (c *Client) locate(ctx context.Context, object *unstructured.Unstructured) (address, error) {
	if object.GetAPIVersion() == "" || object.GetKind() == "" || object.GetName() == "" {
		return address{}, apierrors.NewBadRequest("an object needs apiVersion, kind and metadata.name")
	}
	if faults := slices.Concat(rest.IsValidPathSegmentName(object.GetName()), rest.IsValidPathSegmentName(object.GetNamespace())); faults != nil {
		return address{}, apierrors.NewBadRequest("the object's name or namespace " + faults[0])
	}
	resource, err := c.resource(ctx, object.GroupVersionKind())
	return c.at(resource, object.GetNamespace(), object.GetName()), err
}

func (a address) gvk() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: a.resource.Group, Version: a.resource.Version, Kind: a.resource.Kind}
}

func (a address) request(method, subresource string) *rest.Request {
	request := a.client.request(method, path.Clean(groupPath(a.gvk().GroupVersion()))).NamespaceIfScoped(a.namespace, a.namespace != "").Resource(a.resource.Name)
	if a.name != "" && method != http.MethodPost {
		request = request.Name(a.name)
	}
	if subresource != "" {
		request = request.SubResource(subresource)
	}
	return request
}

// get returns nil for an object that does not exist.
func (a address) get(ctx context.Context) (rules.Object, error) {
	object, _, err := send(ctx, a.request(http.MethodGet, ""))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// list returns a collection's objects, page by page.
func (a address) list(ctx context.Context, labelSelector string) (objects []rules.Object, err error) {
	for token := ""; ; {
		page, _, err := send(ctx, a.request(http.MethodGet, "").Param("labelSelector", labelSelector).Param("limit", fmt.Sprint(pageSize)).Param("continue", token))
		if err != nil {
			return nil, err
		}
		for _, item := range jsonvalue.ListAt(page, "items") {
			if object := jsonvalue.MapAt(item); object != nil {
				object["apiVersion"], object["kind"] = a.gvk().ToAPIVersionAndKind()
				objects = append(objects, object)
			}
		}
		if token = jsonvalue.TextAt(page, "metadata", "continue"); token == "" {
			return objects, nil
		}
	}
}

// Get returns an object with its managedFields. The kind is named as kubectl
// takes it: deployment, deploy or deployments.apps.
func (c *Client) Get(ctx context.Context, kind, namespace, name string) (*unstructured.Unstructured, error) {
	resources, err := c.resources()
	if err != nil {
		return nil, err
	}
	resource, ok := applyset.FindResource(resources, kind)
	if !ok || name == "" {
		return nil, fmt.Errorf("the cluster has no resource %q, or the name is missing", kind)
	}
	object, _, err := send(ctx, c.at(resource, namespace, name).request(http.MethodGet, ""))
	return wrap(object), err
}

func wrap(object rules.Object) *unstructured.Unstructured {
	if object == nil {
		return nil
	}
	return &unstructured.Unstructured{Object: object}
}
