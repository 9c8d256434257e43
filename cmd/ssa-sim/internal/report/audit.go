package report

import (
	"fmt"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/plan"
)

// An Audit writes findings: as JSON each at once, and as text the first few of each problem.
type Audit struct {
	Out    *Printer
	AsJSON bool

	counts   map[owners.Problem]int
	examples map[owners.Problem][]auditLine
}

// mostExamples keeps the text on one screen.
const mostExamples = 3

var problems = []struct {
	problem owners.Problem
	title   string
}{
	{owners.UnservedVersion, "Managers in a version that is no longer served, which can fail every apply"},
	{owners.EditedByHand, "Edits by hand that no apply will remove"},
	{owners.ClientSideLeftover, "Leftovers of client-side apply, which keep fields from being pruned"},
	{owners.SharedByAppliers, "Fields that two appliers share, so that neither can change them"},
	{owners.NearUpdaterCap, "Objects near the cap of ten updaters"},
}

type auditLine struct {
	Problem  owners.Problem `json:"problem"`
	Target   plan.Target    `json:"target"`
	Manager  string         `json:"manager"`
	Fields   []string       `json:"fields,omitempty"`
	Commands []string       `json:"mend"`
}

// Add writes or counts a finding.
func (a *Audit) Add(object api.Ref, f owners.Finding) {
	line := auditLine{Problem: f.Problem, Target: plan.Target(object), Manager: f.Manager, Fields: f.Fields}
	for _, fix := range f.Fixes {
		line.Commands = append(line.Commands, a.Out.reassignCommand(line.Target, fix))
	}
	if a.counts == nil {
		a.counts = map[owners.Problem]int{}
		a.examples = map[owners.Problem][]auditLine{}
	}
	a.counts[f.Problem]++
	if a.AsJSON {
		writeJSON(a.Out, line)
	} else if a.counts[f.Problem] <= mostExamples {
		a.examples[f.Problem] = append(a.examples[f.Problem], line)
	}
}

// Close writes the text.
func (a *Audit) Close() error {
	for _, p := range problems {
		if a.examples[p.problem] == nil {
			continue
		}
		a.Out.line(bold, "%s: %d", p.title, a.counts[p.problem])
		for _, example := range a.examples[p.problem] {
			a.writeExample(example)
		}
		if more := a.counts[p.problem] - mostExamples; more > 0 {
			a.Out.line(faint, "  and %d more, which -o json lists", more)
		}
	}
	return a.Out.Flush()
}

func (a *Audit) writeExample(f auditLine) {
	heading := fmt.Sprintf("%v, by %s", f.Target, f.Manager)
	if f.Fields != nil {
		heading += ": " + shorten(strings.Join(f.Fields, ", "), 160)
	}
	a.Out.line(plain, "  %s", heading)
	a.Out.line(cyan, "    %s", f.Commands[0])
	if len(f.Commands) > 1 {
		a.Out.line(faint, "    and likewise for %s", count(len(f.Commands)-1, "more field"))
	}
}
