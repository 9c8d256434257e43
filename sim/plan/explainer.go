package plan

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
)

// An Explainer gives an account of applies that a real cluster has answered.
type Explainer struct {
	options ExplainerOptions
	secrets *secret.Known
	// simulated is made only for an object that fails or leaves fields behind, since it reads the cluster again.
	simulated func() (simulated, error)
	steps     int
	objects   int
}

// ExplainerOptions configure an [Explainer].
type ExplainerOptions struct {
	Syntax      escape.Syntax
	ShowSecrets bool
	Shell       Shell
	// Cluster returns the cluster in which causes and fixes are looked for.
	Cluster func() (*Cluster, error)
}

// NewExplainer returns an explainer for the applies of some objects, whose Secrets it masks.
func NewExplainer(configs []*unstructured.Unstructured, options ExplainerOptions) *Explainer {
	simulation := sync.OnceValues(func() (simulated, error) {
		cluster, err := options.Cluster()
		if err != nil {
			return simulated{}, err
		}
		return simulate(cluster, setting{})
	})
	secrets := secret.Know(mapped(configs, api.Unwrap)...)
	return &Explainer{options: options, secrets: secrets, simulated: simulation, objects: len(configs)}
}

// Explain returns the next change, masked and without a diff.
func (x *Explainer) Explain(ctx context.Context, report deploy.Report) Change {
	editor := marker.Editor{Syntax: x.options.Syntax, Type: report.Result.Type}
	change := explain(report.Request, report.Result.Result, report.Err, editor)
	isJudged := change.Outcome == sim.Conflict || apierrors.IsInvalid(report.Err) || apierrors.IsForbidden(report.Err)
	if report.Request.Verb == sim.Apply && (isJudged || change.LeftBehind != nil) {
		x.diagnose(ctx, report, &change)
	}
	if !x.options.ShowSecrets {
		change = change.masked(report.Request.Object, x.secrets)
	}
	x.steps++
	change.Step = x.steps
	return change
}

func (x *Explainer) diagnose(ctx context.Context, report deploy.Report, change *Change) {
	s, err := x.simulated()
	if err != nil {
		return
	}
	backend := deploy.Simulated{
		Simulator: s.backend.Simulator.Fork(),
		Markers:   MarkersByProtocol,
		Syntax:    x.options.Syntax,
	}
	request := report.Request
	result := report.Result
	if report.Err != nil {
		request.DryRun = true
		result, err = backend.Write(ctx, request)
		if result.Outcome != change.Outcome {
			return // A webhook or RBAC has refused it, so a fork would prove nothing.
		}
	}
	e := examiner{backend: backend, applied: !request.DryRun, shell: x.options.Shell, hasOtherObjects: x.objects > 1}
	examined := e.examine(ctx, request, result.Result, err)
	change.Causes = examined.Causes
	change.Fixes = examined.Fixes
	if report.Err == nil {
		change.LeftBehind = examined.LeftBehind
	}
}
