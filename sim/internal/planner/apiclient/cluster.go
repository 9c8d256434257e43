// Package apiclient is a real API server with its discovery, by which it finds where each kind is served.
package apiclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
)

// A Cluster is a server with what is known of the kinds that it serves. It is safe for concurrent use.
type Cluster struct {
	Server  kubeapi.Server
	Schemas kubeapi.Schemas

	discovery *discovery.DiscoveryClient
	// served maps a group and version to its resources.
	served sync.Map
}

// NewCluster sends no request yet.
func NewCluster(config *rest.Config) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = cmp.Or(config.UserAgent, rest.DefaultKubernetesUserAgent())
	config.WarningHandler = rest.NoWarnings{} // Each answer has its warnings.
	config.WarningHandlerWithContext = nil
	if config.Timeout == 0 {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return limitedReads{next} })
	}
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	discoverer, err := discovery.NewDiscoveryClientForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	server := kubeapi.NewServer(base, client).Throttled(discoverer.RESTClient().GetRateLimiter())
	return &Cluster{Server: server, discovery: discoverer}, nil
}

// Version returns the version of Kubernetes that the cluster behaves as, such as v1.34.3.
func (c *Cluster) Version(ctx context.Context) (string, error) {
	info, err := c.discovery.ServerVersionWithContext(ctx)
	if err != nil {
		return "", fmt.Errorf("reading the cluster's version: %w", err)
	}
	return VersionOf(info)
}

// VersionOf is Version for what has been read already.
func VersionOf(info *version.Info) (string, error) {
	if info.GitVersion == "" {
		return "", fmt.Errorf("reading the cluster's version: %w", kubeapi.ErrNoAPIAnswer)
	}
	if info.EmulationMinor != "" {
		return info.EmulationMajor + "." + info.EmulationMinor, nil
	}
	return info.GitVersion, nil
}

// Resource returns how the cluster serves a kind, or an api.NotServed. It asks again if the kind is
// not among those that it remembers, since a CRD may be new.
func (c *Cluster) Resource(ctx context.Context, gvk schema.GroupVersionKind) (metav1.APIResource, error) {
	if resource, ok := c.remembered(gvk); ok {
		return resource, nil
	}
	var list metav1.APIResourceList
	document, err := c.Server.Document(ctx, &url.URL{Path: kubeapi.GroupPath(gvk.GroupVersion())},
		runtime.ContentTypeJSON)
	if err == nil && (json.Unmarshal(document.Body, &list) != nil || list.GroupVersion == "") {
		err = kubeapi.ErrNoAPIAnswer
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return metav1.APIResource{}, err
	}
	c.served.Store(gvk.GroupVersion(), list.APIResources)
	if resource, ok := c.remembered(gvk); ok {
		return resource, nil
	}
	return metav1.APIResource{}, api.NotServed{Kind: gvk}
}

func (c *Cluster) remembered(gvk schema.GroupVersionKind) (metav1.APIResource, bool) {
	known, _ := c.served.Load(gvk.GroupVersion())
	resources, _ := known.([]metav1.APIResource)
	for _, resource := range resources {
		if resource.Kind == gvk.Kind && !strings.Contains(resource.Name, "/") {
			return inVersion(resource, gvk.GroupVersion()), true
		}
	}
	return metav1.APIResource{}, false
}

func inVersion(resource metav1.APIResource, version schema.GroupVersion) metav1.APIResource {
	resource.Group = version.Group
	resource.Version = version.Version
	return resource
}

// Resources returns all that the cluster serves, each in its preferred version, in the server's order of groups and
// then by name. A broken aggregated API does not hide the rest.
func (c *Cluster) Resources(ctx context.Context) ([]metav1.APIResource, error) {
	lists, err := c.discovery.ServerPreferredResourcesWithContext(ctx)
	if len(lists) == 0 || ctx.Err() != nil {
		return nil, cmp.Or(ctx.Err(), err, errors.New("the cluster serves nothing"))
	}
	var resources []metav1.APIResource
	for _, list := range lists {
		version := schema.FromAPIVersionAndKind(list.GroupVersion, "").GroupVersion()
		byName := func(a, b metav1.APIResource) int { return strings.Compare(a.Name, b.Name) }
		slices.SortFunc(list.APIResources, byName) // client-go takes them from a map.
		for _, resource := range list.APIResources {
			resources = append(resources, inVersion(resource, version))
		}
	}
	return resources, nil
}

// ResourceNamed resolves what a user calls a kind, in the steps of kubectl's resource builder.
func (c *Cluster) ResourceNamed(ctx context.Context, name string) (metav1.APIResource, error) {
	cached := memory.NewMemCacheClientWithContext(c.discovery)
	mapper := restmapper.NewShortcutExpanderWithContext(
		restmapper.NewDeferredDiscoveryRESTMapperWithContext(cached), cached, nil)
	versioned, unversioned := schema.ParseResourceArg(name)
	kind, err := mapper.KindForWithContext(ctx, ptr.Deref(versioned, unversioned.WithVersion("")))
	if err != nil && versioned != nil {
		kind, err = mapper.KindForWithContext(ctx, unversioned.WithVersion(""))
	}
	if meta.IsNoMatchError(err) {
		err = cmp.Or(ctx.Err(), fmt.Errorf("the cluster has no resource %q", name))
	}
	if err != nil {
		return metav1.APIResource{}, err
	}
	return c.Resource(ctx, kind)
}

// At returns the address of an object, or without a name of a collection. An object without a namespace is in
// "default", and a collection without one is that of all namespaces.
func (c *Cluster) At(resource metav1.APIResource, namespace, name string) kubeapi.Address {
	if !resource.Namespaced {
		namespace = ""
	} else if name != "" {
		namespace = cmp.Or(namespace, metav1.NamespaceDefault)
	}
	return kubeapi.Address{
		Server: c.Server,
		Resource: schema.GroupVersionResource{
			Group:    resource.Group,
			Version:  resource.Version,
			Resource: resource.Name,
		},
		Kind:      resource.Kind,
		Namespace: namespace,
		Name:      name,
	}
}

// Locate returns the address of what a Ref names.
func (c *Cluster) Locate(ctx context.Context, ref api.Ref) (kubeapi.Address, error) {
	faults := slices.Concat(rest.IsValidPathSegmentName(ref.Name), rest.IsValidPathSegmentName(ref.Namespace))
	if faults != nil {
		return kubeapi.Address{}, apierrors.NewBadRequest("the object's name or namespace " + faults[0])
	}
	resource, err := c.Resource(ctx, ref.GVK())
	return c.At(resource, ref.Namespace, ref.Name), err
}

// Get returns nil for an object that does not exist.
func (c *Cluster) Get(ctx context.Context, ref api.Ref) (api.Object, error) {
	at, err := c.Locate(ctx, ref)
	if err != nil {
		return nil, err
	}
	return at.Get(ctx)
}

// List yields the objects of a collection that match a label selector.
func (c *Cluster) List(ctx context.Context, ref api.Ref, labelSelector string) iter.Seq2[api.Object, error] {
	at, err := c.Locate(ctx, ref)
	if err != nil {
		return func(yield func(api.Object, error) bool) { yield(nil, err) }
	}
	return at.Each(ctx, kubeapi.Query{Labels: labelSelector})
}

// Discovery is what a cluster says of itself.
type Discovery struct {
	Version *version.Info
	// Lists are in the server's order.
	Lists []metav1.APIResourceList
	// Failed has the API versions that are listed, and could not be described.
	Failed []string
}

// Discover reads all versions of all groups, and remembers them.
func (c *Cluster) Discover(ctx context.Context) (found Discovery, err error) {
	var reading errgroup.Group
	reading.Go(func() (err error) {
		found.Version, err = c.discovery.ServerVersionWithContext(ctx)
		return err
	})
	groups, lists, err := c.discovery.ServerGroupsAndResourcesWithContext(ctx)
	if err := reading.Wait(); err != nil {
		return found, fmt.Errorf("reading the cluster's version: %w", err)
	}
	failures, isPartial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !isPartial {
		return found, fmt.Errorf("reading what the cluster serves: %w", err)
	}
	if len(lists) == 0 {
		return found, fmt.Errorf("reading what the cluster serves: %w", cmp.Or(err, kubeapi.ErrNoAPIAnswer))
	}
	for failed := range failures {
		found.Failed = append(found.Failed, failed.String())
	}
	slices.Sort(found.Failed)
	for _, list := range inOrderOf(groups, lists) {
		found.Lists = append(found.Lists, *list)
		c.served.Store(schema.FromAPIVersionAndKind(list.GroupVersion, "").GroupVersion(), list.APIResources)
	}
	return found, nil
}

// inOrderOf sorts lists as their groups are, each group's preferred version first. client-go takes them from a map.
func inOrderOf(groups []*metav1.APIGroup, lists []*metav1.APIResourceList) []*metav1.APIResourceList {
	var order []string
	for _, group := range groups {
		order = append(order, group.PreferredVersion.GroupVersion)
		for _, version := range group.Versions {
			order = append(order, version.GroupVersion)
		}
	}
	return slices.SortedFunc(slices.Values(lists), func(a, b *metav1.APIResourceList) int {
		return slices.Index(order, a.GroupVersion) - slices.Index(order, b.GroupVersion)
	})
}
