package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/internal/unchecked"
	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/sim"
)

// A Plan writes the changes of a plan as they come, and then what a reviewer must not miss.
type Plan struct {
	Out *Printer
	// Format is "text", "json" or "markdown".
	Format string
	// OnlySummary leaves out the diffs.
	OnlySummary bool
	// Ignored are paths that are noise.
	Ignored []string
	// Deleted is the word for objects that go.
	Deleted    string
	NotChecked []string
	// Asides are lines about what a command wrote and is no change.
	Asides []string
	// Failure says that a command failed. Output is the end of what it printed, which may quote values that no masking
	// knows of, so Markdown leaves it to the log.
	Failure string
	Output  string
	// Unknown says why the plan may be wrong.
	Unknown error
	Tally   Tally

	// failures, deletions and others have a line for each object that is not left alone.
	failures, deletions, others []string
	sections                    []section
	// unreadMarkers has the objects whose markers unset nothing.
	unreadMarkers []string
}

// Add writes or keeps one change.
func (p *Plan) Add(whole plan.Change) {
	c := ignoring(whole, p.Ignored)
	p.Tally.Add(c)
	line := p.summaryOf(c)
	if c.UnreadMarkers {
		p.unreadMarkers = append(p.unreadMarkers, c.Target.String())
	}
	switch {
	case c.Err != nil:
		p.failures = append(p.failures, line)
	case destroys(c):
		p.deletions = append(p.deletions, line)
	case c.Outcome != sim.Unchanged:
		p.others = append(p.others, line)
	}
	switch {
	case p.Format == "json":
		p.writeJSON(whole, diffOf(c))
	case p.OnlySummary:
	case p.Format == "markdown":
		p.keepSection(c, line)
	default:
		p.write(p.Out, c)
	}
}

func destroys(c plan.Change) bool { return c.Outcome == sim.Deleted || c.Outcome == plan.Replaced }

// longestCause bounds the cause in a summary's line.
const longestCause = 200

// summaryOf returns a change as one line that is safe to print.
func (p *Plan) summaryOf(c plan.Change) string {
	outcome := string(c.Outcome)
	if c.Outcome == sim.Deleted {
		outcome = p.Deleted
	}
	line := outcome + ": " + c.Target.String()
	switch {
	case c.Conflicts != nil:
		line += ", " + shorten(conflictsInBrief(c.Conflicts), longestCause)
	case c.Err != nil:
		line += ": " + shorten(strings.Join(strings.Fields(c.Err.Error()), " "), longestCause)
	}
	return printable.Text(line)
}

func conflictsInBrief(conflicts []plan.Conflict) string {
	text := fmt.Sprintf("%s is owned by %s", conflicts[0].Path, conflicts[0].Manager)
	if len(conflicts) > 1 {
		text += fmt.Sprintf(", and %d more", len(conflicts)-1)
	}
	return text
}

func shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

func (p *Plan) write(out *Printer, c plan.Change) {
	if c.Outcome == sim.Deleted {
		out.raw(out.paint(bold, printable.Text(c.Target.String())+":"), " ", out.paint(red, p.Deleted))
	} else {
		out.heading(c.Target.String(), c)
	}
	if c.Previous == nil {
		c.Gained = nil // The diff shows them all.
	}
	out.details(c, "--force-conflicts", true)
	out.gap(c.Outcome != sim.Unchanged && c.Outcome != sim.Deleted)
}

func (p *Plan) writeJSON(c plan.Change, rows []row) {
	var diff strings.Builder
	for _, r := range rows {
		fmt.Fprintf(&diff, "%c %v\n", r.sign, r)
	}
	c.Diff = diff.String()
	p.Out.JSON(c)
}

// outcomeLines returns the lines that end a plan. The first ones, which are counted, must stand out.
func (p *Plan) outcomeLines() (lines []string, urgent int) {
	lines = slices.Concat(p.failures, p.deletions)
	urgent = len(lines)
	if p.OnlySummary {
		lines = append(lines, p.others...)
	}
	return lines, urgent
}

// headline never reads as an all-clear for a command that failed, or whose result is unknown.
func (p *Plan) headline() string {
	switch {
	case p.Unknown != nil:
		return p.Tally.sentence("Plan: unknown. So far", p.Deleted)
	case p.Failure != "" && !p.Tally.Failed():
		return p.Tally.sentence("Plan: the command fails. Until then", p.Deleted)
	}
	return p.Tally.sentence("Plan", p.Deleted)
}

// closingLines returns the lines that are about no one change.
func (p *Plan) closingLines() (lines []string) {
	if p.Failure != "" && p.Format == "markdown" {
		lines = []string{printable.Text(p.Failure) + ". Its output is in the log of the job, on standard error."}
	} else if p.Failure != "" {
		lines = p.failureLines()
	}
	if p.unreadMarkers != nil {
		lines = append(lines, "markers that are stored as data or refused, in "+
			printable.Text(unchecked.Few(slices.Compact(p.unreadMarkers)))+
			": they need a server-side apply under ssa-sim exec, which --markers both plans")
	}
	for _, aside := range p.Asides {
		lines = append(lines, printable.Text(aside))
	}
	for _, what := range p.NotChecked {
		lines = append(lines, "not checked: "+printable.Text(what))
	}
	return lines
}

func (p *Plan) failureLines() []string {
	return strings.Split(printable.Lines(p.Failure+":\n"+p.Output, "  "), "\n")
}

// Close writes the summary. JSON has a line for each object and no more, so what was not checked goes to aside.
func (p *Plan) Close(aside io.Writer) {
	switch p.Format {
	case "json":
		for _, line := range p.closingLines() {
			_, _ = fmt.Fprintln(aside, line)
		}
	case "markdown":
		p.writeMarkdown()
		if p.Failure != "" {
			_, _ = fmt.Fprintln(aside, strings.Join(p.failureLines(), "\n"))
		}
	default:
		p.Out.line(bold, "%s", p.headline())
		lines, urgent := p.outcomeLines()
		for i, line := range append(lines, p.closingLines()...) {
			if i < urgent {
				line = p.Out.paint(red, line)
			}
			p.Out.raw("  ", line)
		}
	}
}
