package remedy

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/journal"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
)

// A Run is a whole deploy that has failed, and can be made again from the start.
type Run struct {
	First  Ending
	Repeat func(context.Context, Variant) (Ending, error)
	// Flags are those of the command that may be the cause.
	Flags []string
	// Manifests are the deploy's, as far as they are known.
	Manifests []api.Object
}

// A Variant is a deploy with some fixes.
type Variant struct {
	steps []Step
	Edits map[api.Key]deploy.Edit
	Force bool
	// WithoutFlag is left out of the command, unless it is empty.
	WithoutFlag  string
	ReadsMarkers bool
}

func (v *Variant) add(fix Fix) {
	v.steps = append(v.steps, fix.Steps...)
	v.ReadsMarkers = v.ReadsMarkers || fix.Kind == Marker
	v.Edits = composed(v.Edits, fix.edits)
}

// composed returns the edits that make the first, and then the second.
func composed(first, second map[api.Key]deploy.Edit) map[api.Key]deploy.Edit {
	all := maps.Collect(maps.All(first))
	for key, later := range second {
		all[key] = later
		if earlier := first[key]; earlier != nil {
			all[key] = func(manifest api.Object) api.Object { return later(earlier(manifest)) }
		}
	}
	return all
}

// Prepare does the steps that come before the deploy. It returns the objects that they have affected.
func (v Variant) Prepare(ctx context.Context, backend deploy.Simulated, source *readthrough.Source) sets.Set[api.Key] {
	j := journal.New(backend, source)
	for _, step := range v.steps {
		_ = step.do(ctx, j) // The deploy then fails as before.
	}
	summary, _ := j.Summarize(ctx, journal.Ending{}) // What is missed is listed as an effect of the deploy.
	affected := sets.New[api.Key]()
	for _, record := range summary.Records {
		affected.Insert(record.Ref.Key())
	}
	return affected
}

// An Ending is how a deploy has ended.
type Ending struct {
	Records []journal.Record
	Hooks   []api.Object
	// Stuck has the rollouts that cannot finish.
	Stuck     []sim.Problem
	Simulator *sim.Simulator
	Source    *readthrough.Source
	// Prepared is what [Variant.Prepare] has returned.
	Prepared sets.Set[api.Key]
	// Failed is set if the command has failed. IsPartial is set if only the first run's requests were sent again.
	Failed, IsPartial bool
}

// byKey returns the record of each object, which is its failure if it has one.
func (e Ending) byKey() map[api.Key]journal.Record {
	records := map[api.Key]journal.Record{}
	for _, record := range e.Records {
		if records[record.Ref.Key()].Err == nil {
			records[record.Ref.Key()] = record
		}
	}
	return records
}

func (e Ending) problemOf(ref api.Ref) *sim.Problem {
	for i, problem := range e.Stuck {
		if problem.Workload.Key() == ref.Key() {
			return &e.Stuck[i]
		}
	}
	return nil
}

// A Subject is an object that fails, or a workload whose rollout cannot finish.
type Subject struct {
	Ref api.Ref
	// Case is nil for a rollout, and for a failure that has no cause in the object.
	Case    *Case
	Problem *sim.Problem
	// Fixes are those of a [Diagnosis]. [Run.Try] replaces them.
	Fixes []Fix

	// apart has the fixes that are the subject's alone, and tried those that have worked.
	apart, tried []Fix
}

// Try gives each subject the fixes that work on the whole run. It tries the first fixes of all subjects together, then
// their second ones and so on, so that the number of runs does not grow with the number of subjects.
func (r Run) Try(ctx context.Context, subjects []*Subject) {
	rounds := 0
	for _, s := range subjects {
		s.apart = slices.DeleteFunc(slices.Clone(s.Fixes), func(fix Fix) bool { return fix.Kind == Force })
	}
	r.proposeForRollouts(ctx, subjects)
	for _, s := range subjects {
		rounds = max(rounds, len(s.apart))
	}
	for round := range rounds {
		r.tryRound(ctx, subjects, round)
	}
	r.tryForce(ctx, subjects)
	for _, flag := range r.Flags {
		r.tryWithout(ctx, subjects, flag)
	}
	for _, s := range subjects {
		s.Fixes = inOrder(s.tried)
	}
}

// variantFor has each subject's fix of a round. One that has fewer gets its first, so that the deploy goes on.
func variantFor(subjects []*Subject, round int) (v Variant) {
	for _, s := range subjects {
		if round < len(s.apart) {
			v.add(s.apart[round])
		} else if len(s.apart) > 0 {
			v.add(s.apart[0])
		}
	}
	return v
}

// mostCauses is how many obstacles of one rollout are removed, one after the other.
const mostCauses = 3

func (r Run) tryRound(ctx context.Context, subjects []*Subject, round int) {
	ending, err := r.Repeat(ctx, variantFor(subjects, round))
	for causes := 1; err == nil && causes < mostCauses && r.extend(subjects, round, ending); causes++ {
		ending, err = r.Repeat(ctx, variantFor(subjects, round))
	}
	c := r.compare(ending, err, subjects)
	for _, s := range subjects {
		if round >= len(s.apart) {
			continue
		}
		if fix, works := c.judge(s, s.apart[round]); works {
			fix.Effects = append(fix.Effects, c.beyond...)
			s.tried = append(s.tried, fix)
		}
	}
}

// mostSteps bounds the commands that stand for a force, where the user's own command cannot be printed.
const mostSteps = 50

// tryForce gives the objects in conflict one and the same fix, with all that it takes from any of them.
func (r Run) tryForce(ctx context.Context, subjects []*Subject) {
	isForce := func(fix Fix) bool { return fix.Kind == Force }
	var forced, others []*Subject
	for _, s := range subjects {
		if slices.ContainsFunc(s.Fixes, isForce) {
			forced = append(forced, s)
		} else {
			others = append(others, s)
		}
	}
	if forced == nil {
		return
	}
	variant := variantFor(others, 0)
	variant.Force = true
	ending, err := r.Repeat(ctx, variant)
	c := r.compare(ending, err, subjects)
	var whole Fix
	forced = slices.DeleteFunc(forced, func(s *Subject) bool {
		fix, works := c.judge(s, s.Fixes[slices.IndexFunc(s.Fixes, isForce)])
		whole.join(fix, s.Ref)
		whole.Steps = append(whole.Steps, fix.Steps...)
		return !works
	})
	if len(whole.Steps) > mostSteps {
		whole.Steps = nil
	}
	whole.Effects = bounded(slices.Concat(whole.Effects, c.takenElsewhere(others), c.beyond))
	for _, s := range forced {
		s.tried = append(s.tried, whole)
	}
}

// join adds what a fix for the whole run does to one object.
func (f *Fix) join(part Fix, target api.Ref) {
	f.Kind = part.Kind
	f.Flag = part.Flag
	f.Description = part.Description
	f.withholds = f.withholds || part.withholds
	for _, effect := range part.Effects {
		f.Effects = append(f.Effects, fmt.Sprintf("%s, in %v", effect, target))
	}
}

// bounded keeps a fix that every entry repeats from growing with the square of their number.
func bounded(effects []string) []string {
	const most = 200
	if len(effects) <= most {
		return effects
	}
	return append(effects[:most], fmt.Sprintf("has %d more effects, which the other entries show", len(effects)-most))
}

func (r Run) tryWithout(ctx context.Context, subjects []*Subject, flag string) {
	ending, err := r.Repeat(ctx, Variant{WithoutFlag: flag})
	if err != nil {
		return
	}
	c := r.compare(ending, nil, subjects)
	var whole Fix
	helped := slices.DeleteFunc(slices.Clone(subjects), func(s *Subject) bool {
		fix, works := c.judge(s, Fix{Kind: Flag, Flag: flag, Description: "Leave out " + flag + "."})
		if works {
			whole.join(fix, s.Ref)
		}
		return !works
	})
	whole.Effects = bounded(append(whole.Effects, c.beyond...))
	for _, s := range helped {
		s.tried = append(s.tried, whole)
	}
}
