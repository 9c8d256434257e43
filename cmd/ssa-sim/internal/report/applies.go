package report

import (
	"errors"
	"fmt"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/sim"
)

// Applies writes what became of each object on a cluster, as it happens.
type Applies struct {
	Out         *Printer
	AsJSON      bool
	ShowSecrets bool
	DryRun      bool
	Syntax      escape.Syntax
	// Secrets are those of the input.
	Secrets *secret.Known
	// Diagnose, if set, adds causes and fixes to a change.
	Diagnose func(cluster.Report, *plan.Change)
	Tally    Tally

	steps int
}

var progressRemarks = map[cluster.Progress]string{
	cluster.NotWritten:     "It was not written.",
	cluster.Written:        "It was written.",
	cluster.PartlyWritten:  "It was partly written. Apply again to finish.",
	cluster.PerhapsWritten: "It was perhaps written. It is safe to apply again.",
}

// Add writes one object.
func (a *Applies) Add(r cluster.Report) {
	change := plan.Explain(r.Request, r.Result.Result, r.Err, marker.Editor{Syntax: a.Syntax, Type: r.Type})
	if a.Diagnose != nil {
		a.Diagnose(r, &change)
	}
	if !a.ShowSecrets {
		change = change.Masked(r.Request.Object, a.Secrets)
	}
	a.steps++
	change.Step = a.steps
	a.Tally.Add(change)
	remark := ""
	if r.Err != nil {
		remark = progressRemarks[r.Progress]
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
	c.Object = nil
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
	if !a.AsJSON && a.steps > 0 {
		a.Out.Summary(title, &a.Tally, "pruned")
	}
	failure = errors.Join(failure, a.Out.Flush())
	if failure != nil && a.steps == 0 {
		return fmt.Errorf("%w\nNothing was written", failure)
	}
	return failure
}
