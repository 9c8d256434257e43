package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/internal/namespace"
)

// resource returns how the cluster serves a kind. It asks again if the kind is
// not among those it remembers, since a CRD may be new.
func (c *Client) resource(ctx context.Context, gvk schema.GroupVersionKind) (metav1.APIResource, error) {
	if resource, ok := c.remembered(gvk); ok {
		return resource, nil
	}
	var list metav1.APIResourceList
	body, err := c.server.Request(http.MethodGet, kubeapi.GroupPath(gvk.GroupVersion())).Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return metav1.APIResource{}, err
	}
	c.served.Store(gvk.GroupVersion(), list.APIResources)
	if resource, ok := c.remembered(gvk); ok {
		return resource, nil
	}
	return metav1.APIResource{}, notServed{&apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusNotFound, Reason: metav1.StatusReasonNotFound,
		Message: fmt.Sprintf("the cluster does not serve kind %q in %q", gvk.Kind, gvk.GroupVersion()),
	}}}
}

func (c *Client) remembered(gvk schema.GroupVersionKind) (metav1.APIResource, bool) {
	known, _ := c.served.Load(gvk.GroupVersion())
	resources, _ := known.([]metav1.APIResource)
	for _, resource := range resources {
		if resource.Kind == gvk.Kind && !strings.Contains(resource.Name, "/") {
			resource.Group, resource.Version = gvk.Group, gvk.Version
			return resource, true
		}
	}
	return metav1.APIResource{}, false
}

type notServed struct{ *apierrors.StatusError }

// resources returns all that the cluster serves, in the server's order, each in its preferred version.
func (c *Client) resources() ([]metav1.APIResource, error) {
	lists, err := c.discovery.ServerPreferredResources()
	if len(lists) == 0 {
		return nil, cmp.Or(err, errors.New("the cluster serves nothing"))
	}
	var resources []metav1.APIResource
	for _, list := range lists { // A broken aggregated API does not hide the rest.
		gvk := schema.FromAPIVersionAndKind(list.GroupVersion, "")
		for _, resource := range list.APIResources {
			resource.Group, resource.Version = gvk.Group, gvk.Version
			resources = append(resources, resource)
		}
	}
	return resources, nil
}

// resourceNamed resolves what a user calls a kind, in the steps of kubectl's resource builder.
func (c *Client) resourceNamed(name string) (metav1.APIResource, error) {
	cached := memory.NewMemCacheClient(c.discovery)
	mapper := restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(cached), cached, nil)
	versioned, unversioned := schema.ParseResourceArg(name)
	kind, err := mapper.KindFor(ptr.Deref(versioned, unversioned.WithVersion("")))
	if err != nil && versioned != nil {
		kind, err = mapper.KindFor(unversioned.WithVersion(""))
	}
	var mapping *meta.RESTMapping
	if err == nil {
		mapping, err = mapper.RESTMapping(kind.GroupKind(), kind.Version)
	}
	if meta.IsNoMatchError(err) {
		err = fmt.Errorf("the cluster has no resource %q", name)
	}
	if err != nil {
		return metav1.APIResource{}, err
	}
	return metav1.APIResource{
		Group: kind.Group, Version: kind.Version, Kind: kind.Kind, Name: mapping.Resource.Resource, Namespaced: mapping.Scope.Name() == meta.RESTScopeNameNamespace,
	}, nil
}

func (c *Client) at(resource metav1.APIResource, in, name string) kubeapi.Address {
	in, _ = namespace.Choice{}.Resolve(in, resource.Namespaced) // Nothing is enforced.
	return kubeapi.Address{
		Server: c.server, Resource: schema.GroupVersionResource{Group: resource.Group, Version: resource.Version, Resource: resource.Name},
		Kind: resource.Kind, Namespace: in, Name: name,
	}
}

func (c *Client) locate(ctx context.Context, o *unstructured.Unstructured) (kubeapi.Address, error) {
	if o == nil || o.GetAPIVersion() == "" || o.GetKind() == "" || o.GetName() == "" {
		return kubeapi.Address{}, apierrors.NewBadRequest("an object needs apiVersion, kind and metadata.name")
	}
	if _, err := (namespace.Choice{}).Resolve(jsonvalue.At(o.Object, "metadata", "namespace"), true); err != nil {
		return kubeapi.Address{}, apierrors.NewBadRequest(err.Error())
	}
	if faults := slices.Concat(rest.IsValidPathSegmentName(o.GetName()), rest.IsValidPathSegmentName(o.GetNamespace())); faults != nil {
		return kubeapi.Address{}, apierrors.NewBadRequest("the object's name or namespace " + faults[0])
	}
	resource, err := c.resource(ctx, o.GroupVersionKind())
	return c.at(resource, o.GetNamespace(), o.GetName()), err
}
