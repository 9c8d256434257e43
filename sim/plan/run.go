package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy/applyset"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/journal"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
	"github.com/ssa-sim/ssa-sim/typed"
)

// A run is one call of Run.
type run struct {
	options Options
	cluster *Cluster
	source  *readthrough.Source
	deploy  *deploy.Run
	// shared has the cluster as the steps so far have left it, but for those that were done on forks.
	shared deploy.Simulated
	// inputs are the manifests that the tool sends, the last for each object.
	inputs map[api.Key]*deploy.Manifest
	// misplaced has a warning for each input that the dump suggests is planned against the wrong objects.
	misplaced map[api.Key]string
	// skipsManifests is set if the tool has hooks, or other manifests, that the imitation does not send.
	skipsManifests bool
	predictor      predictor

	// parent has both writes of an ApplySet's parent. Its change stands between the members and those that are pruned.
	parent *journal.Journal
	pruned []Change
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
	if err := r.finish(ctx, r.planStages(ctx)); err != nil {
		return Prediction{}, err
	}
	r.predictor.addProblems(r.problems(), nil)
	prediction, err := r.predictor.close(false)
	return prediction, cmp.Or(err, r.unknownKind)
}

// problems takes an absent object for a risk if a hook may be that object, or make it.
func (r *run) problems() []sim.Problem {
	problems := r.shared.Simulator.Problems()
	for i, problem := range problems {
		if r.skipsManifests && problem.IsCertain && problem.IsAbsence && !problem.IsUntouched {
			problems[i].IsCertain = false
			problems[i].Cause = fmt.Errorf("%w, unless a hook makes it", problem.Cause)
		}
	}
	return problems
}

// batchSize bounds how many decoded objects are in memory at once.
const batchSize = 256

// A job examines a step that has been done, or does the step first. Jobs run concurrently.
type job func() (examined, error)

// examined is what a journal shows.
type examined struct {
	changes []Change
	risks   []Risk
}

func (r *run) planStages(ctx context.Context) error {
	order := newOrder(r.source, r.deploy.Manifests)
	for steps, err := range r.deploy.Stages(ctx) {
		if err != nil {
			return err
		}
		early := r.defineKinds(ctx, steps)
		for batch := range slices.Chunk(steps, batchSize) {
			jobs := make([]job, len(batch))
			for i, step := range batch {
				if jobs[i] = early[step.Manifest]; jobs[i] == nil {
					jobs[i] = r.start(ctx, step, order.affectsOthers(ctx, step.Manifest))
				}
			}
			if err := r.collect(jobs); err != nil {
				return err
			}
		}
	}
	return nil
}

// defineKinds does first the steps for new CRDs that come after their own objects, since they describe those.
func (r *run) defineKinds(ctx context.Context, steps []deploy.Step) map[*deploy.Manifest]job {
	jobs := map[*deploy.Manifest]job{}
	met := map[schema.GroupKind]schema.GroupVersionKind{}
	for _, step := range steps {
		m := step.Manifest
		met[m.Ref.GroupKind()] = m.Ref.GVK()
		if !m.Ref.IsCRD() {
			continue
		}
		if kind, isMet := met[mergeschema.DefinedKind(m.Decode())]; isMet {
			if isServed, known := r.source.HasVersion(kind); !isServed || !known {
				jobs[m] = r.start(ctx, step, true)
			}
		}
	}
	return jobs
}

// start does a step now if later steps must meet its result. Otherwise the job does it, on a fork.
func (r *run) start(ctx context.Context, step deploy.Step, affectsOthers bool) job {
	if step.Role != deploy.Member {
		r.parent = cmp.Or(r.parent, journal.New(r.shared, r.source))
		r.parent.Enter(step.Do(ctx, r.parent))
		return func() (examined, error) { return examined{}, nil }
	}
	if !affectsOthers {
		j := journal.New(r.shared.Fork(), r.source)
		return func() (examined, error) {
			defer r.source.Forget(step.Manifest.Ref)
			j.Enter(step.Do(ctx, j))
			return r.examine(ctx, j)
		}
	}
	j := journal.New(r.shared, r.source)
	j.Enter(step.Do(ctx, j))
	j.EmptyNamespaces(ctx)
	j.Detach()
	return func() (examined, error) { return r.examine(ctx, j) }
}

// examine returns the finished changes for what a journal has.
func (r *run) examine(ctx context.Context, j *journal.Journal) (found examined, err error) {
	summary, err := j.Summarize(ctx, journal.Ending{})
	for _, record := range summary.Records {
		change := r.predictor.examiner.examineRecord(ctx, record)
		if warning := r.misplaced[record.Ref.Key()]; warning != "" {
			change.Warnings = slices.Concat([]string{warning}, change.Warnings)
		}
		if !record.Skipped && r.inputs[record.Ref.Key()] != nil {
			change.Warnings = slices.Concat(r.warningsOfOtherTools(ctx, record), change.Warnings)
			change = r.askServer(record, change)
		}
		found.changes = append(found.changes, r.predictor.finish(change, record.Request.Object))
	}
	found.risks = r.predictor.risksOf(ctx, summary)
	return found, cmp.Or(ctx.Err(), err)
}

func (r *run) collect(jobs []job) error {
	results, err := parallel.Map(jobs, func(do job) (examined, error) { return do() })
	if err != nil {
		return err
	}
	var changes []Change
	for _, result := range results {
		changes = append(changes, result.changes...)
		r.predictor.addRisks(result.risks)
	}
	for _, change := range changes {
		m := r.inputs[change.Target.Key()]
		if r.unknownKind == nil && m != nil && errors.Is(change.Err, typed.ErrUnknownKind) {
			r.unknownKind = fmt.Errorf("%s: %w", m.Place, change.Err)
		}
		if r.parent != nil && change.Verb == sim.Delete {
			r.pruned = append(r.pruned, change)
		} else {
			r.predictor.add(change)
		}
	}
	return nil
}

// finish adds an ApplySet's parent and what is pruned. It turns the ways in which such a run ends early into changes.
func (r *run) finish(ctx context.Context, ending error) error {
	var notes []string
	var unusable *deploy.ParentError
	switch {
	case errors.As(ending, &unusable):
		r.predictor.add(Change{
			Verb:    sim.Apply,
			Manager: applyset.Manager,
			Target:  unusable.Parent,
			Outcome: sim.Rejected,
			Err:     apierrors.NewBadRequest("kubectl would refuse this ApplySet parent:\n" + unusable.Faults.Error()),
		})
	case errors.Is(ending, deploy.ErrParentFailed):
		notes = []string{"No member is applied, because the parent fails."}
	case errors.Is(ending, deploy.ErrMemberFailed):
		notes = []string{"Nothing is pruned, because a member failed."}
	case ending != nil:
		return ending
	}
	if r.parent == nil {
		return nil
	}
	parent, err := r.examine(ctx, r.parent)
	if err != nil {
		return err
	}
	changes := parent.changes
	changes[0].Notes = append(changes[0].Notes, notes...)
	if whole := changes[0].whole; whole != nil {
		whole.Notes = changes[0].Notes
	}
	for _, change := range append(changes, r.pruned...) {
		r.predictor.add(change)
	}
	return nil
}
