package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/journal"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/remedy"
)

// A run is one call of Run. Its backend has the cluster as the steps so far have left it, but for those on forks.
type run struct {
	simulated
	options Options
	cluster *Cluster
	deploy  *deploy.Run
	// isSmall is set if all steps are done in turn, and their changes are kept until the end.
	isSmall bool
	// inputs are the manifests that the tool sends, the last for each object.
	inputs map[api.Key]*deploy.Manifest
	// misplaced has a warning for each input that the dump suggests is planned against the wrong objects.
	misplaced map[api.Key]string
	// skipsManifests is set if the tool has hooks, or other manifests, that the imitation does not send.
	skipsManifests bool
	predictor      *predictor
	// variant is nil unless the run is the trial of some fixes.
	variant *remedy.Variant

	// parent has both writes of an ApplySet's parent. Its change stands between the members and those that are pruned.
	parent *journal.Journal
	pruned []Change
	// hooks has all writes of those.
	hooks *journal.Journal
	// held has the changes that are not finished yet, and ending the records of a small run.
	held   []Change
	ending remedy.Ending
	// unknownKind is the error of the first object that has no schema.
	unknownKind error
}

// Run plans an apply of manifests to a cluster, on all cores. Conflicts and refusals are changes. The error is for
// input that cannot be planned. If it wraps [typed.ErrUnknownKind] or [ErrUnknown], the prediction has the rest.
func Run(ctx context.Context, manifests []Document, cluster *Cluster, options Options) (Prediction, error) {
	r, err := newRun(ctx, manifests, cluster, options)
	if err != nil {
		return Prediction{}, err
	}
	r.held = r.checkHelmsRecords(ctx)
	if err := r.finish(ctx, r.planStages(ctx)); err != nil {
		return Prediction{}, err
	}
	p, problems := r.predictor, r.problems()
	p.addProblems(problems, nil)
	p.addRisks(slices.Concat(mapped(r.deploy.MayPrune, pruneRisk), hookRisks(r.deploy.SkippedHooks)))
	unknown := cmp.Or(p.judge(false), r.unknownKind)
	if r.isSmall && unknown == nil {
		p.tryFixes(ctx, r.held, func() remedy.Run {
			first, _ := r.endingOf(r.ending, problems, nil) // It is known.
			repeat := func(ctx context.Context, v remedy.Variant) (remedy.Ending, error) {
				return repeatRun(ctx, manifests, cluster, options, v)
			}
			return remedy.Run{First: first, Repeat: repeat, Manifests: mapped(r.deploy.Manifests, r.deploy.Config)}
		})
	}
	p.addAll(r.held)
	return p.close(), cmp.Or(ctx.Err(), unknown)
}

// repeatRun is Run with some fixes, and with nothing examined.
func repeatRun(
	ctx context.Context, manifests []Document, cluster *Cluster, options Options, variant remedy.Variant,
) (remedy.Ending, error) {
	options.Force = options.Force || variant.Force
	if variant.ReadsMarkers {
		underExec := options.backend().UnderExec()
		options.Markers, options.Syntax = underExec.Markers, underExec.Syntax
	}
	r, err := newRun(ctx, manifests, cluster, options)
	if err != nil {
		return remedy.Ending{}, err
	}
	r.variant = &variant
	r.ending.Prepared = variant.Prepare(ctx, r.backend, r.source)
	if err := r.finish(ctx, r.planStages(ctx)); err != nil {
		return remedy.Ending{}, err
	}
	return r.endingOf(r.ending, r.problems(), nil)
}

// problems takes an absent object for a risk if a hook may be that object, or make it.
func (r *run) problems() []sim.Problem {
	problems := r.backend.Simulator.Problems()
	for i, problem := range problems {
		if r.skipsManifests && problem.IsCertain && problem.IsAbsence && !problem.IsUntouched {
			problems[i].IsCertain = false
			problems[i].Cause = fmt.Errorf("%w, unless a hook makes it", problem.Cause)
		}
	}
	return problems
}
