// Package harness gives the tests of package sim, and of its parts, a simulator that fails the test on a surprise.
package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
)

// A Harness is a simulator in a test.
type Harness struct {
	Simulator *sim.Simulator

	t testing.TB
}

// Start returns a new simulator.
func Start(t testing.TB, options sim.Options) Harness {
	t.Helper()
	simulator, err := sim.New(options)
	require.NoError(t, err)
	return Harness{simulator, t}
}

// EachVersion runs a test with each version of Kubernetes.
func EachVersion(t *testing.T, options sim.Options, test func(*testing.T, Harness)) {
	for _, version := range sim.KubernetesVersions() {
		t.Run(version, func(t *testing.T) {
			options.KubernetesVersion = version
			test(t, Start(t, options))
		})
	}
}

// Fork returns a harness for a fork.
func (h Harness) Fork() Harness { return Harness{h.Simulator.Fork(), h.t} }

// Send makes a request for an object, as the manager test unless it names another.
func (h Harness) Send(request sim.Request, object api.Object) (sim.Result, error) {
	request.Object = api.Wrap(object)
	request.Manager = cmp.Or(request.Manager, "test")
	return h.Simulator.Do(context.Background(), request)
}

// Try is Send for a verb alone.
func (h Harness) Try(verb sim.Verb, object api.Object) (sim.Result, error) {
	return h.Send(sim.Request{Verb: verb}, object)
}

// Must returns the object after a request that succeeds.
func (h Harness) Must(verb sim.Verb, object api.Object) api.Object {
	h.t.Helper()
	result, err := h.Try(verb, object)
	require.NoError(h.t, err)
	return api.Unwrap(result.Object)
}

// Create creates objects.
func (h Harness) Create(objects ...api.Object) {
	h.t.Helper()
	for _, object := range objects {
		h.Must(sim.Create, object)
	}
}

// Fails requires a request to fail with a text in its error.
func (h Harness) Fails(verb sim.Verb, object api.Object, text string) sim.Result {
	h.t.Helper()
	result, err := h.Try(verb, object)
	require.ErrorContains(h.t, err, text)
	return result
}

// SetStatus patches an object's status.
func (h Harness) SetStatus(named api.Object, status string) {
	h.t.Helper()
	patch := fixture.Merged(api.RefTo(named).Stub(), "status: {"+status+"}")
	_, err := h.Send(sim.Request{Verb: sim.Patch, Subresource: "status"}, patch)
	require.NoError(h.t, err)
}

// Post sends a body to a subresource, such as an Eviction or a Binding.
func (h Harness) Post(named api.Object, subresource string, body api.Object) (sim.Result, error) {
	encoded, err := json.Marshal(body)
	require.NoError(h.t, err)
	return h.Send(sim.Request{Verb: sim.Create, Subresource: subresource, Body: encoded}, named)
}

// Get returns nil for an object that does not exist.
func (h Harness) Get(named api.Object) api.Object {
	h.t.Helper()
	ref := api.RefTo(named)
	found, err := h.Simulator.Get(context.Background(), ref.GVK(), ref.Namespace, ref.Name, sim.GetOptions{})
	if !apierrors.IsNotFound(err) {
		require.NoError(h.t, err)
	}
	return api.Unwrap(found)
}

// EveryKind returns, of each built-in kind that the simulator has, an object that a server accepts.
func (h Harness) EveryKind() (objects []api.Object) {
	for _, object := range fixture.Objects(string(fixture.File("sim/conformance/testdata/kinds.yaml"))) {
		if _, err := h.Simulator.Type(object.GroupVersionKind()); err == nil {
			objects = append(objects, object.Object)
		}
	}
	return objects
}

// List returns the names of the objects of a kind that some options select.
func (h Harness) List(like api.Object, options metav1.ListOptions) (names []string) {
	h.t.Helper()
	list, err := h.Simulator.List(context.Background(), api.RefTo(like).GVK(), "", options)
	require.NoError(h.t, err)
	for _, item := range list.Items {
		names = append(names, item.GetName())
	}
	return names
}

// Apply returns the object after a manager's apply that succeeds.
func (h Harness) Apply(manager string, object api.Object) api.Object {
	h.t.Helper()
	result, err := h.Send(sim.Request{Verb: sim.Apply, Manager: manager}, object)
	require.NoError(h.t, err)
	return result.Object.Object
}
