package testplan

import (
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

// A Simulation is the run of a client against a simulation of the world's cluster.
type Simulation struct {
	// Client is in the world's namespace.
	Client     *testcluster.Client
	Simulation *cluster.Simulation
	// Cluster is what the simulation reads.
	Cluster *plan.Cluster
	t       *testing.T
}

// Simulate returns a simulation that reads through to the world's cluster.
func (w *World) Simulate(options cluster.SimulationOptions) Simulation {
	w.t.Helper()
	live := w.Read()
	simulation, err := plan.Simulate(live, options)
	require.NoError(w.t, err)
	return Simulation{w.Stock.On(w.t, simulation.Config()), simulation, live, w.t}
}

// Offline returns a simulation of what this one has read, as it is dumped by default.
func (s Simulation) Offline() Simulation {
	s.t.Helper()
	live, err := s.Cluster.Dump(plan.DumpOptions{})
	require.NotNil(s.t, live, err)
	return SimulateDump(s.t, s.Client.Namespace, live)
}

// SimulateDump returns a simulation of a dump, with a client in a namespace.
func SimulateDump(t *testing.T, namespace string, live []plan.Document) Simulation {
	t.Helper()
	dumped, err := plan.FromDump(live)
	require.NoError(t, err)
	simulation, err := plan.Simulate(dumped, plan.SimulationOptions{})
	require.NoError(t, err)
	client := (&testcluster.Client{Namespace: namespace}).On(t, simulation.Config())
	return Simulation{client, simulation, dumped, t}
}

// Predict sums up the run.
func (s Simulation) Predict(failed bool) Planned {
	return plannedOf(s.Simulation.Predict(s.t.Context(), plan.PredictionOptions{Failed: failed}))
}

// Get sends a GET for a path, and returns the answer or the error as text.
func (s Simulation) Get(path string) string {
	client, err := rest.HTTPClientFor(s.Simulation.Config())
	require.NoError(s.t, err)
	response, err := client.Get(s.Simulation.Config().Host + path)
	require.NoError(s.t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, errors.Join(err, response.Body.Close()))
	return string(body)
}
