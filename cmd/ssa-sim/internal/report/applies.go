package report

import (
	"errors"
	"fmt"

	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// Applies writes what became of each object on a cluster, as it happens.
type Applies struct {
	Out    *Printer
	AsJSON bool
	DryRun bool
	Tally  plan.Tally
}

var progressRemarks = map[cluster.Progress]string{
	cluster.NotWritten:     "It was not written.",
	cluster.Written:        "It was written.",
	cluster.PartlyWritten:  "It was partly written. Apply again to finish.",
	cluster.PerhapsWritten: "It was perhaps written. It is safe to apply again.",
}

// Add writes one object.
func (a *Applies) Add(change plan.Change, progress cluster.Progress) {
	a.Tally.Add(change)
	remark := ""
	if change.Err != nil {
		remark = progressRemarks[progress]
	}
	if a.AsJSON {
		if remark != "" {
			change.Notes = append(change.Notes, remark)
		}
		a.Out.JSON(change)
	} else {
		a.Out.applied(change, remark)
	}
	_ = a.Out.Flush() // Close returns the error.
}

// applied writes what became of one object, with a remark on what was written.
func (p *Printer) applied(c plan.Change, remark string) {
	if c.Outcome == sim.Deleted {
		c.Outcome = "pruned"
	}
	p.heading(c.Target.String(), c)
	c.Gained = nil
	p.details(c, "--force-conflicts", false)
	if remark != "" {
		p.line(yellow, "  %s", remark)
	}
}

// Close writes the summary. It returns the batch's failure, if there is one, as it is to be printed.
func (a *Applies) Close(failure error) error {
	title := "Applied"
	if a.DryRun {
		title = "Dry run"
	}
	if !a.AsJSON && a.Tally.Outcomes != nil {
		a.Out.Summary(title, a.Tally, "pruned")
	}
	failure = errors.Join(failure, a.Out.Flush())
	if failure != nil && a.Tally.Outcomes == nil {
		return fmt.Errorf("%w\nNothing was written", failure)
	}
	return failure
}
