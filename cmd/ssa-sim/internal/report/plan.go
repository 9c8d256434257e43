package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// A PlanView writes the changes of a plan as they come, and then what a reviewer must not miss.
type PlanView interface {
	Add(plan.Change)
	// Close may write to aside what the format has no place for.
	Close(ending Ending, aside io.Writer)
}

// PlanOptions configure a [PlanView].
type PlanOptions struct {
	// Format is "text", "json" or "markdown".
	Format string
	// OnlySummary leaves out the diffs.
	OnlySummary bool
	// Deleted is the word for objects that go.
	Deleted string
}

// NewPlanView returns the view for a format.
func NewPlanView(out *Printer, options PlanOptions) PlanView {
	switch options.Format {
	case "json":
		return jsonView{out}
	case "markdown":
		return &markdownView{out: out, summary: summary{options: options}}
	}
	return &textView{out: out, summary: summary{options: options}}
}

// An Ending is all that a plan says beside its changes.
type Ending struct {
	Prediction plan.Prediction
	// Unknown says why the plan may be wrong, or is nil.
	Unknown error
	// Failure says that a command failed. Output is the end of what it printed, which may quote values that no masking
	// knows of, so Markdown leaves it to the log.
	Failure string
	Output  string
}

// headline never reads as an all-clear for a command that failed, or whose result is unknown.
func (e Ending) headline(deleted string) string {
	title := "Plan"
	switch {
	case e.Unknown != nil:
		title = "Plan: unknown. So far"
	case e.Failure != "" && !e.Prediction.Tally.Failed():
		title = "Plan: the command fails. Until then"
	}
	return sentence(e.Prediction.Tally, title, deleted)
}

// alarms returns a line for each rollout that cannot finish, and then for each risk.
func (e Ending) alarms() (lines []string) {
	for _, stuck := range e.Prediction.StuckRollouts {
		line := fmt.Sprintf("cannot finish: %v: %s", stuck.Target, oneLine(stuck.Cause))
		if stuck.IsUndone {
			line += ". The command then undoes it"
		} else if stuck.Wanted > 0 {
			line += fmt.Sprintf(". %d of %d Pods would remain", stuck.Remaining, stuck.Wanted)
		}
		lines = append(lines, printable.Text(line))
	}
	for _, risk := range e.Prediction.Risks {
		lines = append(lines, printable.Text(fmt.Sprintf("risk: %v: %s", risk.Target, oneLine(risk.Text))))
	}
	return lines
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// remarks returns the lines that are about no one change.
func (e Ending) remarks() (lines []string) {
	for _, aside := range e.Prediction.Asides {
		lines = append(lines, printable.Text(aside))
	}
	for _, what := range e.Prediction.NotChecked {
		lines = append(lines, "not checked: "+printable.Text(what))
	}
	return lines
}

func (e Ending) failureLines() []string {
	if e.Failure == "" {
		return nil
	}
	return strings.Split(printable.Lines(e.Failure+":\n"+e.Output, "  "), "\n")
}

// A jsonView has a line for each object and no more.
type jsonView struct{ out *Printer }

func (v jsonView) Add(c plan.Change) { v.out.JSON(c) }

func (jsonView) Close(ending Ending, aside io.Writer) {
	for _, line := range slices.Concat(ending.alarms(), ending.failureLines(), ending.remarks()) {
		_, _ = fmt.Fprintln(aside, line)
	}
}

type textView struct {
	out     *Printer
	summary summary
}

func (v *textView) Add(c plan.Change) {
	v.summary.add(c)
	if !v.summary.options.OnlySummary {
		v.out.planned(c, v.summary.options.Deleted)
	}
}

func (v *textView) Close(ending Ending, _ io.Writer) {
	v.out.line(bold, "%s", ending.headline(v.summary.options.Deleted))
	urgent, others := v.summary.lines(ending)
	for _, line := range urgent {
		v.out.raw("  ", v.out.paint(red, line))
	}
	for _, line := range slices.Concat(others, ending.failureLines(), ending.remarks()) {
		v.out.raw("  ", line)
	}
}

// planned writes one change of a plan. deleted is the word for an object that goes.
func (p *Printer) planned(c plan.Change, deleted string) {
	if c.Outcome == sim.Deleted {
		p.raw(p.paint(bold, printable.Text(c.Target.String())+":"), " ", p.paint(red, deleted))
	} else {
		p.heading(c.Target.String(), c)
	}
	if c.Previous == nil {
		c.Gained = nil // The diff shows them all.
	}
	p.details(c, "--force-conflicts", true)
	p.gap(c.Outcome != sim.Unchanged && c.Outcome != sim.Deleted)
}
