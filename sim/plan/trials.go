package plan

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/remedy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/rights"
)

// tryFixes replaces the fixes of the changes that fail by those that work on the whole run, and finds those for the
// rollouts that cannot finish. run is called only if something fails.
func (p *predictor) tryFixes(ctx context.Context, changes []Change, run func() remedy.Run) {
	subjects := slices.Clone(p.stuck)
	for i, c := range changes {
		if c.Err == nil || c.Outcome == sim.Unknown || rights.IsRefusal(c.Err) {
			continue
		}
		changes[i].subject = cmp.Or(c.subject, &remedy.Subject{Ref: c.Target})
		subjects = append(subjects, changes[i].subject)
	}
	if subjects == nil {
		return
	}
	run().Try(ctx, subjects)
	e := p.examiner
	e.hasOtherObjects = false // The effects have them now.
	ofRollouts := map[api.Key][]Fix{}
	for i, subject := range p.stuck {
		fixes := e.fixesOf(subject, Change{})
		ofRollouts[subject.Ref.Key()] = fixes
		p.prediction.StuckRollouts[i].Fixes = p.maskedFixes(fixes)
	}
	for i, c := range changes {
		if c.Err != nil && c.subject != nil {
			untried := slices.DeleteFunc(c.Fixes, func(fix Fix) bool { return fix.Tried })
			changes[i].Fixes = append(e.fixesOf(c.subject, c), untried...)
		} else {
			changes[i].Fixes = slices.Concat(ofRollouts[c.Target.Key()], c.Fixes)
		}
	}
}

func (p *predictor) maskedFixes(fixes []Fix) []Fix {
	if p.options.ShowSecrets {
		return fixes
	}
	return mapped(fixes, func(fix Fix) Fix { return fix.masked(false, p.secrets) })
}

// endingOf completes the ending of a run. It fails if the run's result is unknown.
func (s simulated) endingOf(ending remedy.Ending, problems, awaited []sim.Problem) (remedy.Ending, error) {
	ending.Simulator = s.backend.Simulator
	ending.Source = s.source
	ending.Stuck = stuckAmong(problems, awaited)
	return ending, errors.Join(s.source.Unknown(false)...)
}
