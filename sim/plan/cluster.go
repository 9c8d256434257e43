package plan

import (
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
)

// Document is one object, as JSON, with the Place that errors name. It is decoded only when it is needed, because
// decoded objects take ten times the memory.
type Document = manifest.Document

// A Cluster is what a plan reads, and never writes. [FromDump] makes one of a dump, and cluster.Read of a real cluster.
type Cluster = readthrough.Cluster

// An Identity has the Context and the Server of a cluster, and no credentials.
type Identity = dump.Cluster

// ErrNoOwners is wrapped by the error for live objects of which none has managedFields.
var ErrNoOwners = api.ErrNoOwners

// FromDump returns the cluster that a dump was taken from. What a dump of ssa-sim lacks is unknown. What a dump of
// kubectl get lacks is new.
func FromDump(documents []Document) (*Cluster, error) { return readthrough.Open(documents) }

// A simulated is a simulator that reads through to a cluster.
type simulated struct {
	source  *readthrough.Source
	backend deploy.Simulated
}

// simulate takes an edit of the simulator's options, which may be nil.
func simulate(cluster *Cluster, options readthrough.Options, edit func(*sim.Options)) (s simulated, err error) {
	s.source, err = readthrough.NewSource(cluster, options)
	if err != nil {
		return s, err
	}
	simulatorOptions := s.source.SimulatorOptions()
	if edit != nil {
		edit(&simulatorOptions)
	}
	s.backend.Simulator, err = sim.New(simulatorOptions)
	return s, err
}
