package plan

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
)

// A Prediction is what a run would do to the cluster. It is finished and masked, so that it only needs printing.
type Prediction struct {
	// Changes have the net effect on each object that was written, or that went with another.
	Changes []Change
	Tally   Tally
	// StuckRollouts are certain failures, and Risks are not.
	StuckRollouts []StuckRollout
	Risks         []Risk
	// Asides are lines about what is no one change, such as an object that came and went, or Helm's records.
	Asides []string
	// NotChecked has a line for each thing that the plan could not take into account.
	NotChecked []string
}

// ErrUnknown is wrapped by the error beside a prediction that may be wrong, since it rests on something that was not
// read or is not simulated.
var ErrUnknown = errors.New("the plan cannot tell what would happen")

// A predictor turns the records of journals into a prediction.
type predictor struct {
	source   *readthrough.Source
	examiner examiner
	options  ReportOptions
	secrets  *secret.Known
	// each, if set, takes the changes in place of the prediction.
	each func(Change)

	prediction Prediction
	steps      int
	// unreadMarkers has the objects whose markers unset nothing.
	unreadMarkers []string
}

// finish masks a change and gives it its diff. It is safe for concurrent use.
func (p *predictor) finish(change Change, config *unstructured.Unstructured) Change {
	if !p.options.ShowSecrets {
		change = change.masked(config, p.secrets)
	}
	return change.withDiff().ignoring(p.options.IgnoredPaths)
}

// add takes the next change that is finished.
func (p *predictor) add(change Change) {
	p.steps++
	change.Step = p.steps
	p.prediction.Tally.Add(change)
	if change.UnreadMarkers {
		p.unreadMarkers = append(p.unreadMarkers, change.Target.String())
	}
	if p.each != nil {
		p.each(change)
	} else {
		p.prediction.Changes = append(p.prediction.Changes, change)
	}
}

// close returns the prediction, and an error if it may be wrong.
func (p *predictor) close(clientFailed bool) (Prediction, error) {
	if p.unreadMarkers != nil {
		line := "markers that are stored as data or refused, in " + unchecked.Few(slices.Compact(p.unreadMarkers)) +
			": they need a server-side apply under ssa-sim exec, which --markers both plans"
		p.prediction.Asides = slices.Insert(p.prediction.Asides, 0, line)
	}
	p.prediction.NotChecked = p.source.NotChecked()
	reasons := p.source.Unknown(clientFailed)
	if reasons == nil {
		return p.prediction, nil
	}
	const mostReasons = 10
	if more := len(reasons) - mostReasons; more > 0 {
		reasons = append(reasons[:mostReasons], fmt.Errorf("and %d more", more))
	}
	return p.prediction, fmt.Errorf("%w: %w", ErrUnknown, errors.Join(reasons...))
}
