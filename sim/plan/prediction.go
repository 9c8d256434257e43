package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dryrun"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/journal"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/remedy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
)

// A Prediction is what a run would do to the cluster. It is finished and masked, so that it only needs printing.
type Prediction struct {
	// Changes have the net effect on each object that was written, or that went with another.
	Changes []Change
	Tally   Tally
	// StuckRollouts are certain failures. Risks are not, and the gravest come first.
	StuckRollouts []StuckRollout
	Risks         []Risk
	// Asides are lines about what is no one change, such as an object that came and went, or Helm's records.
	Asides []string
	// NotChecked has a line for each thing that the plan could not take into account.
	NotChecked []string
	// MissingRoles would grant the reads that were forbidden, if those have made the result unknown.
	MissingRoles []map[string]any
}

// NoContainerRan is the line of [Prediction.NotChecked] that no cluster and no option can remove.
const NoContainerRan = unchecked.NoContainerRan

// ErrUnknown is wrapped by the error beside a prediction that may be wrong, since it rests on something that was not
// read or is not simulated.
var ErrUnknown = errors.New("the plan cannot tell what would happen")

// A predictor turns the records of journals into a prediction.
type predictor struct {
	source   *readthrough.Source
	server   *dryrun.Asker
	examiner examiner
	options  ReportOptions
	secrets  *secret.Known
	// each, if set, takes the changes in place of the prediction.
	each func(Change)

	prediction Prediction
	steps      int
	// unreadMarkers has the objects whose markers unset nothing.
	unreadMarkers []string
	// replacedHooks has the hooks that are made anew, which is no risk.
	replacedHooks []string
	// stuck has a subject for each of the prediction's rollouts that cannot finish.
	stuck []*remedy.Subject
}

// examine returns the change for a record, which is yet to be finished. It is safe for concurrent use.
func (p *predictor) examine(ctx context.Context, record journal.Record) Change {
	change := p.examiner.examineRecord(ctx, record)
	change.config = api.Unwrap(record.Request.Object)
	change.Disagreements = p.server.Disagreements(record.Ref)
	return change
}

// finish masks a change and gives it its diff. It is safe for concurrent use.
func (p *predictor) finish(change Change) Change {
	change.subject = nil
	if !p.options.ShowSecrets {
		change = change.masked(api.Wrap(change.config), p.secrets)
	}
	return change.withDiff().ignoring(p.options.IgnoredPaths)
}

// addAll finishes the next changes, and takes them.
func (p *predictor) addAll(changes []Change) {
	finished, _ := parallel.Map(changes, func(change Change) (Change, error) { return p.finish(change), nil })
	for _, change := range finished {
		p.add(change)
	}
}

// add takes the next change that is finished.
func (p *predictor) add(change Change) {
	p.steps++
	change.Step = p.steps
	p.prediction.Tally.Add(change)
	for _, warning := range change.Warnings {
		p.addRisks([]Risk{{Classes: []RiskClass{WarningRisk}, Target: change.Target, Text: warning}})
	}
	if change.UnreadMarkers {
		p.unreadMarkers = append(p.unreadMarkers, change.Target.String())
	}
	if isReplacedHook(change.Outcome, change.Target, api.Unwrap(change.Object)) {
		p.replacedHooks = append(p.replacedHooks, change.Target.String())
	}
	if p.each != nil {
		p.each(change)
	} else {
		p.prediction.Changes = append(p.prediction.Changes, change)
	}
}

// judge says what the run has left open, before any trial reads more. It returns an error if the result may be wrong.
func (p *predictor) judge(clientFailed bool) error {
	p.prediction.NotChecked = p.source.NotChecked()
	p.prediction.MissingRoles = p.source.MissingRoles()
	reasons := p.source.Unknown(clientFailed)
	if reasons == nil {
		return nil
	}
	const mostReasons = 10
	if more := len(reasons) - mostReasons; more > 0 {
		reasons = append(reasons[:mostReasons], fmt.Errorf("and %d more", more))
	}
	return fmt.Errorf("%w: %w", ErrUnknown, errors.Join(reasons...))
}

func (p *predictor) close() Prediction {
	if p.unreadMarkers != nil {
		line := "markers that are stored as data or refused, in " + unchecked.Few(slices.Compact(p.unreadMarkers)) +
			": they need a server-side apply under ssa-sim exec, which --markers both plans"
		p.prediction.Asides = slices.Insert(p.prediction.Asides, 0, line)
	}
	if p.replacedHooks != nil {
		line := "hooks that are replaced, as at each deploy: " + unchecked.Few(p.replacedHooks)
		p.prediction.Asides = slices.Insert(p.prediction.Asides, 0, line)
	}
	slices.SortStableFunc(p.prediction.Risks, func(a, b Risk) int {
		return cmp.Compare(slices.Index(riskClasses, a.Classes[0]), slices.Index(riskClasses, b.Classes[0]))
	})
	return p.prediction
}
