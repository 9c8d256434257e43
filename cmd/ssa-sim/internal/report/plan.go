package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/printable"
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
	Tally      Tally

	// failures, deletions and others have a line for each object that is not left alone.
	failures, deletions, others []string
	failedSections, sections    []string
}

// Add writes or keeps one change.
func (p *Plan) Add(whole plan.Change) error {
	c := ignoring(whole, p.Ignored)
	p.Tally.Add(c)
	switch line := printable.Text(c.Target.String()); {
	case c.Conflicts != nil:
		p.failures = append(p.failures, fmt.Sprintf("conflict: %s, %s", line, printable.Text(conflictsInBrief(c.Conflicts))))
	case c.Err != nil:
		p.failures = append(p.failures, fmt.Sprintf("%s: %s: %s", c.Outcome, line, printable.Text(shorten(strings.Join(strings.Fields(c.Err.Error()), " "), 200))))
	case c.Outcome == sim.Deleted:
		p.deletions = append(p.deletions, p.Deleted+": "+line)
	case c.Outcome != sim.Unchanged:
		p.others = append(p.others, string(c.Outcome)+": "+line)
	}
	switch {
	case p.Format == "json":
		return p.writeJSON(whole, diffOf(c))
	case p.OnlySummary:
	case p.Format == "markdown":
		p.keepSection(c)
	default:
		p.write(p.Out, c)
	}
	return nil
}

func conflictsInBrief(conflicts []plan.Conflict) string {
	text := fmt.Sprintf("%s is owned by %s", conflicts[0].Path, conflicts[0].Manager)
	if len(conflicts) > 1 {
		text += fmt.Sprintf(", and %d more", len(conflicts)-1)
	}
	return shorten(text, 200)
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
	out.suggestsOwners = true
	if c.Previous == nil {
		c.Gained = nil // The diff shows them all.
	}
	out.details(c, "--force-conflicts", true)
	out.Gap(c.Outcome != sim.Unchanged && c.Outcome != sim.Deleted)
}

func (p *Plan) writeJSON(c plan.Change, rows []row) error {
	line, err := c.MarshalJSON()
	if err != nil {
		return err
	}
	if rows != nil {
		var diff strings.Builder
		for _, r := range rows {
			fmt.Fprintf(&diff, "%c %v\n", r.sign, r)
		}
		text, _ := json.Marshal(diff.String()) // Any string can be encoded.
		line = fmt.Appendf(line[:len(line)-1], `,"diff":%s}`, text)
	}
	p.Out.raw(printable.JSON(line))
	return nil
}

// closing returns the lines that end a plan, each safe to print.
func (p *Plan) closing() (lines []string) {
	lines = slices.Concat(p.failures, p.deletions)
	if p.OnlySummary {
		lines = append(lines, p.others...)
	}
	for _, what := range p.NotChecked {
		lines = append(lines, "not checked: "+printable.Text(what))
	}
	return lines
}

// Close writes the summary. JSON has a line for each object and no more, so its list of what was not checked goes to aside.
func (p *Plan) Close(aside io.Writer) {
	switch p.Format {
	case "json":
		for _, what := range p.NotChecked {
			_, _ = fmt.Fprintln(aside, "not checked:", printable.Text(what))
		}
	case "markdown":
		p.writeMarkdown()
	default:
		p.Out.Summary("Plan", &p.Tally, p.Deleted)
		for i, line := range p.closing() {
			p.Out.raw("  ", p.Out.paint(map[bool]style{true: red}[i < len(p.failures)+len(p.deletions)], line))
		}
	}
}
