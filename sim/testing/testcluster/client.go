package testcluster

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/apiclient"
)

// A Client makes ordinary requests in a namespace of its own, and fails the test if one is refused.
type Client struct {
	Namespace string

	t       testing.TB
	config  *rest.Config
	cluster *apiclient.Cluster
}

// NewClient creates a namespace, which no other test uses.
func NewClient(t testing.TB, config *rest.Config) *Client {
	t.Helper()
	cluster, err := apiclient.NewCluster(config)
	require.NoError(t, err)
	c := &Client{Namespace: uniqueName(), t: t, config: config, cluster: cluster}
	_, err = c.Send(api.NamespaceRef(c.Namespace).Stub(), api.Patch{Type: types.ApplyYAMLPatchType, Manager: "test"})
	require.NoError(t, err)
	return c
}

// On returns a client in the same namespace of another cluster.
func (c *Client) On(t testing.TB, config *rest.Config) *Client {
	t.Helper()
	cluster, err := apiclient.NewCluster(config)
	require.NoError(t, err)
	return &Client{Namespace: c.Namespace, t: t, config: config, cluster: cluster}
}

func uniqueName() string { return "test-" + strings.ToLower(cryptorand.Text()[:10]) }

// In returns an object in the client's namespace.
func (c *Client) In(object api.Object) api.Object { return api.InNamespace(object, c.Namespace) }

// Server returns where the object of a name is served.
func (c *Client) Server(named api.Object) kubeapi.Object {
	c.t.Helper()
	ref := api.RefTo(named)
	at, err := c.cluster.Locate(context.Background(), ref.At(cmp.Or(ref.Namespace, c.Namespace), ref.Name))
	require.NoError(c.t, err)
	return kubeapi.Object{Address: at, Schemas: &c.cluster.Schemas}
}

// Send sends an object as the body of a patch, and leaves its failure to the caller.
func (c *Client) Send(object api.Object, patch api.Patch) (api.Object, error) {
	c.t.Helper()
	patch.Body = object
	answer, err := c.Server(object).Patch(context.Background(), patch)
	return answer.Object, err
}

func (c *Client) must(object api.Object, patch api.Patch) api.Object {
	c.t.Helper()
	stored, err := c.Send(object, patch)
	require.NoError(c.t, err)
	return stored
}

// Apply is a forced server-side apply.
func (c *Client) Apply(manager string, object api.Object) api.Object {
	c.t.Helper()
	return c.must(object, api.Patch{Type: types.ApplyYAMLPatchType, Manager: manager, Force: true})
}

// Patch is a merge patch, of the object or of a subresource.
func (c *Client) Patch(manager string, object api.Object, subresource string) api.Object {
	c.t.Helper()
	return c.must(object, api.Patch{Type: types.MergePatchType, Manager: manager, Subresource: subresource})
}

// Create is a POST.
func (c *Client) Create(manager string, object api.Object) api.Object {
	c.t.Helper()
	collection := c.Server(object).Address
	collection.Name = ""
	body, err := json.Marshal(object)
	require.NoError(c.t, err)
	request := collection.Request(http.MethodPost, "").SetHeader("Content-Type", runtime.ContentTypeJSON)
	answer, err := kubeapi.Send(context.Background(), request.Param("fieldManager", manager).Body(body))
	require.NoError(c.t, err)
	return answer.Object
}

// Get returns nil for an object that does not exist.
func (c *Client) Get(named api.Object) api.Object {
	c.t.Helper()
	found, err := c.Server(named).Get(context.Background())
	require.NoError(c.t, err)
	return found
}

// List returns the objects of a kind in the client's namespace.
func (c *Client) List(apiVersion, kind string) (objects []api.Object) {
	c.t.Helper()
	collection := api.Ref{APIVersion: apiVersion, Kind: kind, Namespace: c.Namespace}
	for object, err := range c.cluster.List(context.Background(), collection, "") {
		require.NoError(c.t, err)
		objects = append(objects, object)
	}
	return objects
}

// Delete accepts an object that has gone already.
func (c *Client) Delete(named api.Object) {
	c.t.Helper()
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if _, err := c.Server(named).Address.Delete(context.Background(), options, "test"); !apierrors.IsNotFound(err) {
		require.NoError(c.t, err)
	}
}

// ManagersAt returns, in order, the managers that own a path, which is written as in conflicts.
func ManagersAt(object api.Object, path string) (managers []string) {
	entries := fieldset.StoredEntries(object)
	for _, entry := range entries {
		if slices.ContainsFunc(entry.Fields.Paths(), func(owned fieldpath.Path) bool {
			return owned.String() == path
		}) {
			managers = append(managers, entry.Manager)
		}
	}
	slices.Sort(managers)
	return managers
}
