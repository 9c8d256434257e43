package cluster

import (
	"context"

	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// These are the types of [Simulate], which package plan describes.
type (
	// Simulation stands in for a cluster.
	Simulation = plan.Simulation
	// SimulationOptions configure a simulation.
	SimulationOptions = plan.SimulationOptions
	// PredictionOptions say how to sum up a simulation.
	PredictionOptions = plan.PredictionOptions
)

// ReadOptions say how to read a cluster. Its Identity and the client's default Namespace are recorded in a dump.
// Planner is for a client that impersonates the deployer: what the plan needs for itself, and the deployer may not
// read, is then read as that user, or with no impersonation if it has no name.
type ReadOptions = readthrough.Connection

// Read returns a cluster for package plan, and reads its version and its discovery. The client that it uses can send
// nothing but gets and lists. Each answer is kept, so a later plan of the same Cluster sees no later change.
func Read(ctx context.Context, config *rest.Config, options ReadOptions) (*plan.Cluster, error) {
	return readthrough.Connect(ctx, config, options)
}

// Simulate returns a simulation that reads through to a cluster, and keeps every write in memory.
func Simulate(ctx context.Context, config *rest.Config, options SimulationOptions) (*Simulation, error) {
	cluster, err := Read(ctx, config, ReadOptions{})
	if err != nil {
		return nil, err
	}
	return plan.Simulate(cluster, options)
}
