package report

import (
	"fmt"
	"strings"

	"github.com/ssa-sim/ssa-sim/plan"
)

// An Audit writes findings: as JSON each at once, and as text the first few of each problem.
type Audit struct {
	Out    *Printer
	AsJSON bool

	counts   map[plan.Problem]int
	examples map[plan.Problem][]plan.AuditFinding
}

// mostExamples keeps the text on one screen.
const mostExamples = 3

var problems = []struct {
	problem plan.Problem
	title   string
}{
	{plan.UnservedVersion, "Managers in a version that is no longer served, which can fail every apply"},
	{plan.EditedByHand, "Edits by hand that no apply will remove"},
	{plan.ClientSideLeftover, "Leftovers of client-side apply, which keep fields from being pruned"},
	{plan.SharedByAppliers, "Fields that two appliers share, so that neither can change them"},
	{plan.NearUpdaterCap, "Objects near the cap of ten updaters"},
}

func commands(f plan.AuditFinding) (spelled []string) {
	for _, mend := range f.Mends {
		spelled = append(spelled, command(f.Target, mend))
	}
	return spelled
}

// Add writes or counts a finding.
func (a *Audit) Add(f plan.AuditFinding) {
	if a.AsJSON {
		writeJSON(a.Out, struct {
			plan.AuditFinding
			Mend []string `json:"mend"`
		}{f, commands(f)})
		return
	}
	if a.counts == nil {
		a.counts, a.examples = map[plan.Problem]int{}, map[plan.Problem][]plan.AuditFinding{}
	}
	if a.counts[f.Problem]++; a.counts[f.Problem] <= mostExamples {
		a.examples[f.Problem] = append(a.examples[f.Problem], f)
	}
}

// Close writes the text.
func (a *Audit) Close() error {
	for _, p := range problems {
		if a.counts[p.problem] > 0 {
			a.Out.line(bold, "%s: %d", p.title, a.counts[p.problem])
		}
		for _, f := range a.examples[p.problem] {
			a.Out.line(plain, "  %s", strings.TrimSuffix(fmt.Sprintf("%v, by %s: %s", f.Target, f.Manager, shorten(strings.Join(f.Fields, ", "), 160)), ": "))
			if a.Out.line(cyan, "    %s", commands(f)[0]); len(f.Mends) > 1 {
				a.Out.line(faint, "    and likewise for %s", count(len(f.Mends)-1, "more field"))
			}
		}
		if more := a.counts[p.problem] - mostExamples; more > 0 {
			a.Out.line(faint, "  and %d more, which -o json lists", more)
		}
	}
	return a.Out.Flush()
}
