package plan

import (
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dryrun"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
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
	// server is nil unless the real one makes dry runs.
	server *dryrun.Asker
}

// A setting says how to simulate a cluster.
type setting struct {
	source readthrough.Options
	// backend has no simulator yet.
	backend      deploy.Simulated
	followsPods  func(*readthrough.Source) bool
	serverDryRun bool
}

func simulate(cluster *Cluster, how setting) (s simulated, err error) {
	s.backend = how.backend
	how.source.KnowsDeployer = how.backend.User.Username != ""
	s.source, err = readthrough.NewSource(cluster, how.source)
	if err != nil {
		return s, err
	}
	options := s.source.SimulatorOptions()
	options.ReadyWorkloads = how.followsPods != nil && how.followsPods(s.source)
	if how.serverDryRun {
		if s.server, err = dryrun.New(cluster, s.source); err != nil {
			return s, err
		}
		options.Judge = s.server.Judge
	}
	s.backend.Simulator, err = sim.New(options)
	return s, err
}

// newPredictor returns one for a deploy.
func (s simulated) newPredictor(e examiner, options ReportOptions, secrets *secret.Known) *predictor {
	if s.backend.User.Username == "" {
		s.source.Unchecked.Add(unchecked.NoDeployer, "")
	}
	e.shell = options.Shell
	e.backend = s.backend
	return &predictor{source: s.source, server: s.server, examiner: e, options: options, secrets: secrets}
}
