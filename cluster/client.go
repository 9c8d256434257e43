package cluster

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/transport"
)

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	base      *url.URL
	http      *http.Client
	server    kubeapi.Server
	discovery *discovery.DiscoveryClient
	schemas   kubeapi.Schemas
	// served maps a group and version to its resources, and marked a syntax to the server as package transport shows it.
	served, marked sync.Map
}

// New returns a client. It sends no request yet. A config without a timeout has none.
func New(config *rest.Config) (*Client, error) {
	if config == nil {
		return nil, errors.New("the rest.Config is nil")
	}
	config = rest.CopyConfig(config)
	config.UserAgent = cmp.Or(config.UserAgent, rest.DefaultKubernetesUserAgent())
	config.WarningHandler, config.WarningHandlerWithContext = rest.NoWarnings{}, nil // They go into each Result.
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	c := &Client{base: base}
	if c.http, err = rest.HTTPClientFor(config); err != nil {
		return nil, err
	}
	if c.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, c.http); err != nil {
		return nil, err
	}
	c.server = kubeapi.NewServer(base, c.http).WithRateLimiter(c.discovery.RESTClient().GetRateLimiter())
	return c, nil
}

var errNoClient = errors.New("the Client must come from cluster.New")

// usable refuses what would make a method panic.
func (c *Client) usable(ctx context.Context) error {
	if c == nil || c.http == nil {
		return errNoClient
	}
	if ctx == nil {
		return errors.New("the context is nil")
	}
	return nil
}

// readingMarkers returns the server as if it read markers.
func (c *Client) readingMarkers(syntax escape.Syntax) kubeapi.Server {
	known, ok := c.marked.Load(syntax)
	if !ok {
		wrapped := &http.Client{Transport: transport.Wrapper(transport.Options{Syntax: syntax})(eachRequest{c.http})}
		known, _ = c.marked.LoadOrStore(syntax, kubeapi.NewServer(c.base, wrapped).WithRateLimiter(c.discovery.RESTClient().GetRateLimiter()))
	}
	return known.(kubeapi.Server)
}

// eachRequest gives each of an apply's requests the client's whole timeout.
type eachRequest struct{ client *http.Client }

func (e eachRequest) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := e.client.Do(r)
	if failure := (*url.Error)(nil); errors.As(err, &failure) {
		err = failure.Err // The caller's client names the request again.
	}
	return response, err
}

// Get returns an object with its managedFields. The kind is named as kubectl
// takes it: deployment, deploy or deployments.apps.
func (c *Client) Get(ctx context.Context, kind, namespace, name string) (*unstructured.Unstructured, error) {
	if err := c.usable(ctx); err != nil {
		return nil, err
	}
	resource, err := c.resourceNamed(kind)
	if err != nil {
		return nil, err
	}
	if name == "" {
		return nil, errors.New("the name is missing")
	}
	answer, err := kubeapi.Send(ctx, c.at(resource, namespace, name).Request(http.MethodGet, ""))
	return wrap(answer.Object), err
}

type object = map[string]any

func wrap(o object) *unstructured.Unstructured {
	if o == nil {
		return nil
	}
	return &unstructured.Unstructured{Object: o}
}
