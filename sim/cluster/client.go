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
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/apiclient"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
)

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	cluster *apiclient.Cluster
	// builtIn holds a simulator of the cluster's version, once one has been needed.
	builtIn atomic.Pointer[sim.Simulator]
}

// New returns a client. It sends no request yet. If the config has no timeout, reads get one of 30 seconds.
func New(config *rest.Config) (*Client, error) {
	cluster, err := apiclient.NewCluster(config)
	if err != nil {
		return nil, err
	}
	return &Client{cluster: cluster}, nil
}

// Get returns an object with its managedFields. The kind is named as kubectl
// takes it: deployment, deploy or deployments.apps.
func (c *Client) Get(ctx context.Context, kind, namespace, name string) (*unstructured.Unstructured, error) {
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
	if err := api.CheckNamespace(named); err != nil {
		return kubeapi.Address{}, apierrors.NewBadRequest(err.Error())
	}
	return c.cluster.Locate(ctx, ref)
}
