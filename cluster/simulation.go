package cluster

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/deploy"
	"github.com/ssa-sim/ssa-sim/internal/dump"
	"github.com/ssa-sim/ssa-sim/internal/inprocess"
	"github.com/ssa-sim/ssa-sim/internal/journal"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/internal/readthrough"
	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/sim"
)

// A Simulation stands in for a cluster. What a client or admission first asks for is read from the cluster, once.
// Writes go to a simulator only, and later reads and watches see them. Workloads become ready, Jobs complete and
// garbage is collected at once. It is safe for concurrent use.
type Simulation struct {
	options   SimulationOptions
	origin    readthrough.Origin
	source    *readthrough.Source
	simulator *sim.Simulator
	journal   *journal.Journal
	front     *readthrough.Front
	// reader is nil if the simulation reads a dump.
	reader *dump.Reader
}

// SimulationOptions configure a [Simulation].
type SimulationOptions struct {
	// UnderExec reads markers as ssa-sim exec and package transport do. Otherwise they are data, as on the cluster.
	UnderExec bool
	// Syntax is that of the markers.
	Syntax escape.Syntax
	// KubernetesVersion, if set, is simulated in place of the cluster's.
	KubernetesVersion string
	// Namespace is the client's default one, which a dump records.
	Namespace string
	// Cluster is what a dump says that it is of.
	Cluster Identity
	// DumpSecrets keeps the values of Secrets in a dump, which is otherwise redacted.
	DumpSecrets bool
}

// Simulate reads the cluster's version and discovery, and returns a simulation of it. The client that it uses for the
// cluster can send nothing but gets and lists.
func Simulate(ctx context.Context, config *rest.Config, options SimulationOptions) (*Simulation, error) {
	if ctx == nil || config == nil {
		return nil, errors.New("the context or the rest.Config is nil")
	}
	config, err := readthrough.ReadOnly(config)
	if err != nil {
		return nil, err
	}
	client, err := New(config)
	if err != nil {
		return nil, err
	}
	survey := dump.Survey{Cluster: options.Cluster, Namespace: options.Namespace}
	reader, err := client.newReader(ctx, survey)
	if err != nil {
		return nil, err
	}
	if err := reader.ReadDiscovery(ctx); err != nil {
		return nil, err
	}
	s := &Simulation{options: options, origin: reader, reader: reader}
	return s, s.start(client.cluster)
}

// SimulateDump returns a simulation of the cluster that a dump was taken from. What the dump lacks is unknown.
func SimulateDump(live []plan.Document, options SimulationOptions) (*Simulation, error) {
	indexed, err := dump.New(live)
	if err == nil {
		err = indexed.CheckOwners()
	}
	if err != nil {
		return nil, err
	}
	origin, err := readthrough.Offline(indexed, options.KubernetesVersion)
	if err != nil {
		return nil, err
	}
	s := &Simulation{options: options, origin: origin}
	return s, s.start(nil)
}

func (s *Simulation) start(live *kubeapi.Cluster) error {
	if !s.options.UnderExec {
		s.options.Syntax.Mode = escape.Off
	}
	s.source = readthrough.NewSource(s.origin)
	simulator, err := sim.New(sim.Options{
		KubernetesVersion:    cmp.Or(s.options.KubernetesVersion, s.origin.Survey().KubernetesVersion),
		Syntax:               s.options.Syntax,
		Source:               s.source,
		ShareResults:         true,
		RequireNamespaces:    true,
		AdmissionPlugins:     sim.OptionalAdmissionPlugins(),
		UnknownServiceRanges: true,
		GarbageCollection:    true,
		ReadyWorkloads:       true,
	})
	if err != nil {
		return err
	}
	backend := deploy.Simulated{Simulator: simulator, Syntax: s.options.Syntax, UsesProtocol: s.options.UnderExec}
	s.simulator = simulator
	s.journal = journal.New(backend, s.source)
	s.front = readthrough.NewFront(s.source, simulator, s.journal.Write, live)
	return nil
}

// Handler serves the simulated cluster to anybody, as an administrator.
func (s *Simulation) Handler() http.Handler { return s.front }

// Config returns the configuration of a client of the simulated cluster, which needs no socket.
func (s *Simulation) Config() *rest.Config {
	return &rest.Config{Host: "http://ssa-sim.invalid", Transport: inprocess.Transport{Handler: s.front}, QPS: -1}
}

// Namespace returns the default namespace that the options or the dump name, or "".
func (s *Simulation) Namespace() string {
	return cmp.Or(s.options.Namespace, s.origin.Survey().Namespace)
}

// Dump returns all that has been read from the cluster, for [SimulateDump].
func (s *Simulation) Dump() ([]plan.Document, error) {
	if s.reader == nil {
		return nil, errors.New("the simulation reads a dump already")
	}
	return documentsOf(s.reader, s.options.DumpSecrets)
}

// Mask hides, in some text, the values of the Secrets that have been read or written.
func (s *Simulation) Mask(text string) string { return s.journal.Mask(text) }

// Fork returns a simulator that starts as the simulated cluster is now, and goes on reading through to the real one.
func (s *Simulation) Fork() *sim.Simulator { return s.simulator.Fork() }
