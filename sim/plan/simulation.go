package plan

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/apihttp"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/journal"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/waits"
)

// A Simulation stands in for a cluster. What a client or admission first asks for is read from the cluster, once.
// Writes go to a simulator only, and later reads and watches see them. Controllers make Pods and collect garbage
// at once. It is safe for concurrent use.
type Simulation struct {
	source    *readthrough.Source
	journal   *journal.Journal
	front     *readthrough.Front
	waits     *waits.Guard
	simulator *sim.Simulator
}

// SimulationOptions configure a [Simulation].
type SimulationOptions struct {
	Markers Markers
	Syntax  escape.Syntax
	// KubernetesVersion, if set, is simulated in place of the cluster's.
	KubernetesVersion string
}

// Simulate returns a simulation of a cluster.
func Simulate(cluster *Cluster, options SimulationOptions) (*Simulation, error) {
	s, err := simulate(cluster, readthrough.Options{KubernetesVersion: options.KubernetesVersion},
		func(o *sim.Options) { o.ReadyWorkloads = true })
	if err != nil {
		return nil, err
	}
	s.backend.Markers = options.Markers
	s.backend.Syntax = options.Syntax
	s.source.Unchecked.Add(unchecked.NoContainerRan, "")
	s.source.Unchecked.Add("that you have the permission to write", "")

	simulation := &Simulation{source: s.source, simulator: s.backend.Simulator, journal: journal.New(s.backend, s.source)}
	write := func(ctx context.Context, request sim.Request) (sim.Result, error) {
		result, err := simulation.journal.Write(ctx, request)
		return result.Result, err
	}
	simulation.front, err = readthrough.NewFront(s.source, s.backend.Simulator, write)
	simulation.waits = waits.New(simulation.front, s.backend.Simulator, simulation.journal.EmptyNamespaces)
	return simulation, err
}

// Handler serves the simulated cluster to anybody, as an administrator.
func (s *Simulation) Handler() http.Handler { return s.waits }

// Stalled is closed once a client has gone on waiting, for some seconds, for a workload that will never be ready. The
// caller may stop the client then, and predict a failure.
func (s *Simulation) Stalled() <-chan struct{} { return s.waits.Stalled() }

// Config returns the configuration of a client of the simulated cluster, which needs no socket.
func (s *Simulation) Config() *rest.Config {
	return &rest.Config{Host: "http://ssa-sim.invalid", Transport: apihttp.InProcess{Handler: s.waits}, QPS: -1}
}

// Mask hides, in what a client has printed, the values of the Secrets that have been read or written.
func (s *Simulation) Mask(text string) string { return s.secrets().MaskOutput(text) }

func (s *Simulation) secrets() *secret.Known {
	return secret.Know(slices.Concat(s.source.Secrets(), s.journal.Secrets())...)
}

// PredictionOptions say how to sum up a [Simulation].
type PredictionOptions struct {
	// Failed says that the client gave up. Its refused requests are then among the changes.
	Failed bool
	// Tool names the client in notes.
	Tool string
	// HelmValues says where a Helm upgrade takes its values from, which matters if the dump is redacted.
	HelmValues helmrelease.Values
	Report     ReportOptions
}

// ErrNotContacted is the error for a simulation that has had no request, and so proves nothing.
var ErrNotContacted = errors.New("nothing has contacted the simulated cluster")

// Predict sums up what has been written so far. If its error wraps [ErrUnknown], some answer may not have been the
// cluster's, and the prediction has only what was done in spite of that.
func (s *Simulation) Predict(ctx context.Context, options PredictionOptions) (Prediction, error) {
	if !s.front.Contacted() {
		return Prediction{}, ErrNotContacted
	}
	s.journal.EmptyNamespaces(ctx)
	problems := s.simulator.Problems() // That may read Secrets, which must be known for masking.
	summary, err := s.journal.Summarize(ctx, journal.Ending{Failed: options.Failed, HelmValues: options.HelmValues})
	if err != nil {
		s.source.Fail(err)
	}
	p := &predictor{
		source:     s.source,
		examiner:   examiner{tool: cmp.Or(options.Tool, "the client"), shell: options.Report.Shell},
		options:    options.Report,
		secrets:    s.secrets(),
		prediction: Prediction{Asides: summary.Asides},
	}
	changes, err := parallel.Map(summary.Records, func(r journal.Record) (Change, error) {
		return p.finish(p.examiner.examineRecord(ctx, r), r.Request.Object), ctx.Err()
	})
	if err != nil {
		return Prediction{}, err
	}
	for _, change := range changes {
		p.add(change)
	}
	p.addRisks(p.risksOf(ctx, summary))
	var awaited []sim.Problem
	if options.Failed {
		awaited = s.waits.Awaited()
	}
	p.addProblems(problems, awaited)
	return p.close(options.Failed)
}
