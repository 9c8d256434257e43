package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/gate"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// A PlanView takes the changes of a plan as they come, and writes them when it is closed, after what a reviewer must
// not miss. Only JSON lines are written at once.
type PlanView interface {
	Add(plan.Change)
	// Close may write to aside what the format has no place for.
	Close(ending Ending, aside io.Writer)
}

// PlanOptions configure a [PlanView].
type PlanOptions struct {
	// Format is "text", "json", "markdown" or "document".
	Format string
	// OnlySummary has a line for each object in place of the diffs, and FullDiffs has each diff whole.
	OnlySummary, FullDiffs bool
	// Deleted is the word for objects that go.
	Deleted string
	Gate    gate.Gate
}

// NewPlanView returns the view for a format.
func NewPlanView(out *Printer, options PlanOptions) PlanView {
	top := &head{options: options}
	switch options.Format {
	case "json":
		return jsonView{out: out, head: top}
	case "document":
		return &documentView{out: out, head: top}
	case "markdown":
		return &markdownView{out: out, head: top, body: newBody(options, false)}
	}
	return textView{out: out, head: top, body: newBody(options, out.colour)}
}

// An Ending is all that a plan says beside its changes.
type Ending struct {
	Prediction plan.Prediction
	// Unknown says why the plan may be wrong, or is nil.
	Unknown error
	// Failure says that a command failed. Output is the end of what it printed, which may quote values that no masking
	// knows of, so Markdown and the document leave it to the log.
	Failure string
	Output  string
}

func (e Ending) failureLines() []string {
	if e.Failure == "" {
		return nil
	}
	return strings.Split(printable.Lines(e.Failure+":\n"+e.Output, "  "), "\n")
}

// roleLines returns the Roles that would let the plan read what it could not.
func (e Ending) roleLines() []string {
	text, err := manifest.Marshal(e.Prediction.MissingRoles...)
	if err != nil || e.Prediction.MissingRoles == nil {
		return nil
	}
	const title = "To grant all that was forbidden, bind these to the planner:\n"
	return strings.Split(printable.Lines(title+strings.TrimSpace(string(text)), ""), "\n")
}

func printLines(w io.Writer, lines ...[]string) {
	for _, line := range slices.Concat(lines...) {
		_, _ = fmt.Fprintln(w, line) // There is nowhere to report a failure.
	}
}

// A jsonView has a line for each object and no more.
type jsonView struct {
	out  *Printer
	head *head
}

func (v jsonView) Add(c plan.Change) { v.out.JSON(c) }

func (v jsonView) Close(ending Ending, aside io.Writer) {
	grave, others := v.head.lines(ending)
	printLines(aside, grave, others, ending.failureLines(), closingLines(ending), ending.roleLines())
}

type textView struct {
	out  *Printer
	head *head
	body *body
}

func (v textView) Add(c plan.Change) {
	v.head.add(c)
	v.body.add(c)
}

func (v textView) Close(ending Ending, _ io.Writer) {
	v.out.line(bold, "%s", v.head.verdict(ending))
	grave, others := v.head.lines(ending)
	for _, line := range grave {
		v.out.raw("  ", v.out.paint(red, line))
	}
	others = slices.Concat(others, v.head.rest(ending), ending.failureLines(), closingLines(ending))
	if v.head.options.OnlySummary {
		others = append(others, v.body.names...)
	}
	for _, line := range others {
		v.out.raw("  ", line)
	}
	for _, line := range ending.roleLines() {
		v.out.raw(line)
	}
	for section := range v.body.sections(ending) {
		v.out.raw("\n", strings.TrimSuffix(section.text, "\n"))
	}
}
