package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy/applyset"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/journal"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/remedy"
	"github.com/ssa-sim/ssa-sim/typed"
)

// stepsPerCore bounds how many decoded objects are in memory at once, all of which each collection must scan.
const stepsPerCore = 16

// A job examines a step that has been done, or does the step first. Jobs run concurrently.
type job func() (examined, error)

// examined is what a journal shows.
type examined struct {
	summary journal.Summary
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
		for batch := range slices.Chunk(steps, stepsPerCore*runtime.GOMAXPROCS(0)) {
			jobs := make([]job, len(batch))
			for i, step := range batch {
				if jobs[i] = early[step.Manifest]; jobs[i] == nil {
					jobs[i] = r.start(ctx, step, order.affectsOthers(ctx, step))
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
		if !m.Ref.IsCRD() || step.Role != deploy.Member {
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

func (r *run) newJournal(backend deploy.Simulated) *journal.Journal {
	return journal.New(backend, r.source).Correcting(ptr.Deref(r.variant, remedy.Variant{}).Edits)
}

func nothingToExamine() (examined, error) { return examined{}, nil }

// start does a step now if later steps must meet its result. Otherwise the job does it, on a fork.
func (r *run) start(ctx context.Context, step deploy.Step, affectsOthers bool) job {
	switch step.Role {
	case deploy.WidenedParent, deploy.NarrowedParent:
		r.parent = cmp.Or(r.parent, r.newJournal(r.backend))
		r.parent.Enter(step.Do(ctx, r.parent))
		return nothingToExamine
	case deploy.Hook:
		r.hooks = cmp.Or(r.hooks, r.newJournal(r.backend))
		r.hooks.Enter(step.Do(ctx, r.hooks))
		return nothingToExamine
	case deploy.Rehearsal:
		return r.rehearse(ctx, step, affectsOthers)
	default:
	}
	if !affectsOthers {
		j := r.newJournal(r.backend.Fork())
		return func() (examined, error) {
			defer r.source.Forget(step.Manifest.Ref)
			j.Enter(step.Do(ctx, j))
			return r.examine(ctx, j)
		}
	}
	j := r.newJournal(r.backend)
	j.Enter(step.Do(ctx, j))
	j.EmptyNamespaces(ctx)
	j.Detach()
	return func() (examined, error) { return r.examine(ctx, j) }
}

func (r *run) rehearse(ctx context.Context, step deploy.Step, affectsOthers bool) job {
	if affectsOthers {
		_, _ = r.backend.Get(readthrough.Trial(ctx), step.Manifest.Ref) // Each fork would read its schema again.
	}
	j := r.newJournal(r.backend.Fork())
	return func() (examined, error) {
		step.Do(ctx, j)
		if !affectsOthers {
			r.source.Forget(step.Manifest.Ref)
		}
		return nothingToExamine()
	}
}

// examine returns the changes for what a journal has.
func (r *run) examine(ctx context.Context, j *journal.Journal) (found examined, err error) {
	found.summary, err = j.Summarize(ctx, journal.Ending{})
	if r.variant != nil {
		return found, cmp.Or(ctx.Err(), err)
	}
	for _, record := range found.summary.Records {
		change := r.predictor.examine(ctx, record)
		if warning := r.misplaced[record.Ref.Key()]; warning != "" {
			change.Warnings = slices.Concat([]string{warning}, change.Warnings)
		}
		if !record.Skipped && r.inputs[record.Ref.Key()] != nil {
			change.Warnings = slices.Concat(r.warningsOfOtherTools(ctx, record), change.Warnings)
		}
		found.changes = append(found.changes, change)
	}
	found.risks = r.predictor.risksOf(ctx, found.summary, found.changes)
	return found, cmp.Or(ctx.Err(), err)
}

func (r *run) collect(jobs []job) error {
	results, err := parallel.Map(jobs, func(do job) (examined, error) { return do() })
	if err != nil {
		return err
	}
	for _, result := range results {
		r.take(result)
	}
	if !r.isSmall {
		r.predictor.addAll(r.held)
		r.held = nil
	}
	return nil
}

func (r *run) take(result examined) {
	r.predictor.addRisks(result.risks)
	if r.isSmall {
		r.ending.Records = append(r.ending.Records, result.summary.Records...)
		r.ending.Hooks = append(r.ending.Hooks, result.summary.Hooks...)
	}
	for _, change := range result.changes {
		m := r.inputs[change.Target.Key()]
		if r.unknownKind == nil && m != nil && errors.Is(change.Err, typed.ErrUnknownKind) {
			r.unknownKind = fmt.Errorf("%s: %w", m.Place, change.Err)
		}
		if r.parent != nil && change.Verb == sim.Delete {
			r.pruned = append(r.pruned, change)
		} else {
			r.held = append(r.held, change)
		}
	}
}

// finish adds the hooks, an ApplySet's parent and what is pruned. It turns the ways in which a run with an ApplySet
// ends early into changes.
func (r *run) finish(ctx context.Context, ending error) error {
	var notes []string
	var unusable *deploy.ParentError
	switch {
	case errors.As(ending, &unusable):
		r.held = append(r.held, Change{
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
	for _, j := range []*journal.Journal{r.hooks, r.parent} {
		if j == nil {
			continue
		}
		found, err := r.examine(ctx, j)
		if err != nil {
			return err
		}
		if j == r.parent && found.changes != nil {
			found.changes[0].Notes = append(found.changes[0].Notes, notes...)
		}
		r.take(found)
	}
	r.held = append(r.held, r.pruned...)
	return nil
}
