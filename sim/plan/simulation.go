package plan

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/apihttp"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/journal"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/remedy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/waits"
)

// A Simulation stands in for a cluster. What a client or admission first asks for is read from the cluster, once.
// Writes go to a simulator only, and later reads and watches see them. Controllers make Pods and collect garbage
// at once. It is safe for concurrent use.
type Simulation struct {
	cluster *Cluster
	options SimulationOptions
	stage   simulated
	journal *journal.Journal
	front   *readthrough.Front
	waits   *waits.Guard
}

// SimulationOptions configure a [Simulation].
type SimulationOptions struct {
	Markers Markers
	Syntax  escape.Syntax
	// KubernetesVersion, if set, is simulated in place of the cluster's.
	KubernetesVersion string
	// Deployer is who the client's requests are taken to come from.
	Deployer Deployer
	// ServerDryRun also sends each write to the real server, as a dry run.
	ServerDryRun bool
}

// Simulate returns a simulation of a cluster.
func Simulate(cluster *Cluster, options SimulationOptions) (*Simulation, error) {
	stage, err := simulate(cluster, setting{
		source: readthrough.Options{KubernetesVersion: options.KubernetesVersion},
		backend: deploy.Simulated{
			Markers: options.Markers,
			Syntax:  options.Syntax,
			User:    options.Deployer.UserInfo(),
		},
		followsPods:  func(*readthrough.Source) bool { return true },
		serverDryRun: options.ServerDryRun,
	})
	if err != nil {
		return nil, err
	}
	stage.source.Unchecked.Add(unchecked.NoContainerRan, "")
	s := &Simulation{cluster: cluster, options: options, stage: stage}
	return s, s.serve()
}

func (s *Simulation) serve() (err error) {
	simulator := s.stage.backend.Simulator
	s.journal = journal.New(s.stage.backend, s.stage.source)
	s.front, err = readthrough.NewFront(s.stage.source, simulator, s.journal)
	s.waits = waits.New(s.front, simulator, s.journal.EmptyNamespaces)
	return err
}

// ReadAhead starts to read what admission needs, and the objects that the client is expected to ask for. That only
// saves time. Those without a namespace are taken to be in the given one.
func (s *Simulation) ReadAhead(ctx context.Context, namespace string, objects ...Target) {
	s.stage.source.ReadAhead(ctx, namespace, objects...)
}

// Handler serves the simulated cluster to anybody, as the deployer.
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
	return secret.Know(slices.Concat(s.stage.source.Secrets(), s.journal.Secrets())...)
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
	// Output is the end of what a client that failed has printed.
	Output string
	// Again, if set, runs the client once more against another simulation, and reports whether it failed. Without it,
	// fixes are tried by sending the same requests.
	Again func(context.Context, *Simulation, Rerun) (failed bool, err error)
	// SuspectFlags are those of the client's command that may be the cause of a failure. They need Again.
	SuspectFlags []string
	// Upgrades says that the client can be run again after it has succeeded, as helm upgrade can.
	Upgrades bool
}

// ErrNotContacted is the error for a simulation that has had no request, and so proves nothing.
var ErrNotContacted = errors.New("nothing has contacted the simulated cluster")

// Predict sums up what has been written so far. If its error wraps [ErrUnknown], some answer may not have been the
// cluster's, and the prediction has only what was done in spite of that.
func (s *Simulation) Predict(ctx context.Context, options PredictionOptions) (Prediction, error) {
	if !s.front.Contacted() {
		return Prediction{}, ErrNotContacted
	}
	end := s.end(ctx, journal.Ending{Failed: options.Failed, HelmValues: options.HelmValues})
	p := s.stage.newPredictor(examiner{
		tool:            cmp.Or(options.Tool, "the client"),
		hasOtherObjects: len(end.summary.Records) > 1,
		previous:        sync.OnceValue(s.journal.PreviousManifests),
	}, options.Report, s.secrets())
	p.prediction.Asides = end.summary.Asides
	changes, err := parallel.Map(end.summary.Records, func(r journal.Record) (Change, error) {
		return p.examine(ctx, r), ctx.Err()
	})
	if err != nil {
		return Prediction{}, err
	}
	if len(changes) == 0 && unknownToSchema.MatchString(options.Output) {
		p.prediction.Asides = append(p.prediction.Asides, olderCRD(managers.IsHelm(options.Tool)))
	}
	p.addRisks(p.risksOf(ctx, end.summary, changes))
	p.addProblems(end.problems, end.awaited)
	unknown := p.judge(options.Failed)
	if unknown == nil {
		p.tryFixes(ctx, changes, func() remedy.Run { return s.asRun(end, options) })
		p.addRisks(s.findGenerated(ctx, changes, options))
	}
	p.addAll(changes)
	return p.close(), cmp.Or(ctx.Err(), unknown)
}

// An end is the state in which a client has left a simulation.
type end struct {
	summary           journal.Summary
	failed            bool
	problems, awaited []sim.Problem
}

func (s *Simulation) end(ctx context.Context, ending journal.Ending) end {
	s.journal.EmptyNamespaces(ctx)
	e := end{failed: ending.Failed}
	e.problems = s.stage.backend.Simulator.Problems() // That may read Secrets, which must be known for masking.
	if ending.Failed {
		e.awaited = s.waits.Awaited()
	}
	var err error
	if e.summary, err = s.journal.Summarize(ctx, ending); err != nil {
		s.stage.source.Fail(err)
	}
	return e
}
