package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// A summary has a line for each object that is not left alone.
type summary struct {
	options                     PlanOptions
	failures, deletions, others []string
}

// add returns the line for a change, which is safe to print.
func (s *summary) add(c plan.Change) string {
	outcome := string(c.Outcome)
	if c.Outcome == sim.Deleted {
		outcome = s.options.Deleted
	}
	line := outcome + ": " + c.Target.String()
	switch {
	case c.Conflicts != nil:
		line += ", " + shorten(conflictsInBrief(c.Conflicts), longestCause)
	case c.Err != nil:
		line += ": " + shorten(oneLine(c.Err.Error()), longestCause)
	}
	line = printable.Text(line)
	switch {
	case c.Err != nil:
		s.failures = append(s.failures, line)
	case c.Destroys():
		s.deletions = append(s.deletions, line)
	case c.Outcome != sim.Unchanged && s.options.OnlySummary:
		s.others = append(s.others, line)
	}
	return line
}

// lines returns those that end a plan. The urgent ones must stand out.
func (s *summary) lines(ending Ending) (urgent, others []string) {
	return slices.Concat(s.failures, ending.alarms(), s.deletions), s.others
}

// longestCause bounds the cause in a summary's line.
const longestCause = 200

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
