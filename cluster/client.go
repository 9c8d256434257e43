package cluster

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/dump"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/internal/namespace"
	"github.com/ssa-sim/ssa-sim/sim"
)

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	cluster *kubeapi.Cluster
	// builtIn holds a simulator of the cluster's version, once one has been needed.
	builtIn atomic.Pointer[sim.Simulator]
}

// New returns a client. It sends no request yet. If the config has no timeout, reads get one of 30 seconds.
func New(config *rest.Config) (*Client, error) {
	if config == nil {
		return nil, errors.New("the rest.Config is nil")
	}
	cluster, err := kubeapi.NewCluster(config)
	if err != nil {
		return nil, err
	}
	return &Client{cluster: cluster}, nil
}

// usable refuses what would make a method panic.
func (c *Client) usable(ctx context.Context) error {
	if c == nil || c.cluster == nil {
		return errors.New("the Client must come from cluster.New")
	}
	if ctx == nil {
		return errors.New("the context is nil")
	}
	return nil
}

// Get returns an object with its managedFields. The kind is named as kubectl
// takes it: deployment, deploy or deployments.apps.
func (c *Client) Get(ctx context.Context, kind, namespace, name string) (*unstructured.Unstructured, error) {
	if err := c.usable(ctx); err != nil {
		return nil, err
	}
	resource, err := c.cluster.ResourceNamed(ctx, kind)
	if err != nil {
		return nil, err
	}
	if name == "" {
		return nil, errors.New("the name is missing")
	}
	answer, err := kubeapi.Send(ctx, c.cluster.At(resource, namespace, name).Request(http.MethodGet, ""))
	return api.Wrap(answer.Object), err
}

// KubernetesVersion returns the version of sim.KubernetesVersions that is nearest
// to the cluster's. The warning is empty if they are the same.
func (c *Client) KubernetesVersion(ctx context.Context) (version, warning string, err error) {
	if err := c.usable(ctx); err != nil {
		return "", "", err
	}
	actual, err := c.cluster.Version(ctx)
	if err != nil {
		return "", "", err
	}
	version, warning = dump.NearestVersion(actual, sim.KubernetesVersions())
	return version, warning, nil
}

// builtInKinds returns an empty simulator of the cluster's version, which knows the built-in kinds and their defaults.
func (c *Client) builtInKinds(ctx context.Context) (*sim.Simulator, error) {
	if known := c.builtIn.Load(); known != nil {
		return known, nil
	}
	version, _, err := c.KubernetesVersion(ctx)
	if err != nil {
		return nil, err
	}
	simulator, err := sim.New(sim.Options{KubernetesVersion: version})
	c.builtIn.Store(simulator)
	return simulator, err
}

// locate returns the address of the object that an object names.
func (c *Client) locate(ctx context.Context, named api.Object) (kubeapi.Address, error) {
	ref := api.RefTo(named)
	if err := ref.Validate(); err != nil {
		return kubeapi.Address{}, err
	}
	if err := namespace.Check(named); err != nil {
		return kubeapi.Address{}, apierrors.NewBadRequest(err.Error())
	}
	return c.cluster.Locate(ctx, ref)
}
