package testplan

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/internal/testcluster"
	"github.com/ssa-sim/ssa-sim/plan"
)

// A Simulation is the run of a client against a simulation of the world's cluster.
type Simulation struct {
	// Client is in the world's namespace.
	Client     *testcluster.Client
	Simulation *cluster.Simulation
	t          *testing.T
}

// Simulate returns a simulation that reads through to the world's cluster.
func (w *World) Simulate(options cluster.SimulationOptions) Simulation {
	w.t.Helper()
	simulation, err := cluster.Simulate(w.t.Context(), w.Config, options)
	require.NoError(w.t, err)
	return Simulation{w.Stock.On(w.t, simulation.Config()), simulation, w.t}
}

// Offline returns a simulation of what this one has read.
func (s Simulation) Offline() Simulation {
	s.t.Helper()
	live, err := s.Simulation.Dump()
	require.NoError(s.t, err)
	return SimulateDump(s.t, s.Client.Namespace, live)
}

// SimulateDump returns a simulation of a dump, with a client in a namespace.
func SimulateDump(t *testing.T, namespace string, live []plan.Document) Simulation {
	t.Helper()
	simulation, err := cluster.SimulateDump(live, cluster.SimulationOptions{})
	require.NoError(t, err)
	client := (&testcluster.Client{Namespace: namespace}).On(t, simulation.Config())
	return Simulation{client, simulation, t}
}

// Predict sums up the run. Its asides are among what was not checked.
func (s Simulation) Predict(failed bool) Planned {
	prediction, err := s.Simulation.Predict(s.t.Context(), cluster.PredictionOptions{Failed: failed})
	lines := slices.Concat(prediction.Asides, prediction.NotChecked)
	return Planned{Changes: prediction.Changes, NotChecked: strings.Join(lines, "\n"), Err: err}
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
