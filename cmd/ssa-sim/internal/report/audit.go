package report

import (
	"fmt"
	"strings"

	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// An Audit writes findings: as JSON each at once, and as text the first few of each problem.
type Audit struct {
	Out    *Printer
	AsJSON bool

	counts   map[owners.Problem]int
	examples map[owners.Problem][]plan.Finding
}

// mostExamples keeps the text on one screen.
const mostExamples = 3

var problems = []struct {
	problem owners.Problem
	title   string
}{
	{owners.UnservedVersion, "Managers in a version that is no longer served, which can fail every apply"},
	{owners.EditedByHand, "Edits by hand that no apply will remove"},
	{owners.ClientSideLeftover,
		"Leftovers of client-side apply and other updates, which keep fields from being pruned"},
	{owners.SharedByAppliers, "Fields that two appliers share, so that neither can change them"},
	{owners.NearUpdaterCap, "Objects near the cap of ten updaters"},
}

// Add writes or counts a finding.
func (a *Audit) Add(f plan.Finding) {
	if a.counts == nil {
		a.counts = map[owners.Problem]int{}
		a.examples = map[owners.Problem][]plan.Finding{}
	}
	if a.AsJSON {
		writeJSON(a.Out, f)
	} else if a.counts[f.Problem] < mostExamples {
		a.examples[f.Problem] = append(a.examples[f.Problem], f)
	}
	a.counts[f.Problem]++
}

// MostShown returns how many findings of a problem are written and not only counted, or 0 for all.
func (a *Audit) MostShown() int {
	if a.AsJSON {
		return 0
	}
	return mostExamples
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

func (a *Audit) writeExample(f plan.Finding) {
	heading := fmt.Sprintf("%v, by %s", f.Target, f.Manager)
	if f.Fields != nil {
		heading += ": " + shorten(strings.Join(f.Fields, ", "), 160)
	}
	a.Out.line(plain, "  %s", heading)
	for _, command := range f.Commands {
		a.Out.line(cyan, "    %s", command)
	}
	switch {
	case len(f.Commands) == 0 && f.Applier == "":
		a.Out.line(faint, "    There is no command, since no manager is surely the current applier.")
	case len(f.Commands) == 0:
		a.Out.line(faint, "    There is no command that is known to be safe.")
	case !f.Tried:
		a.Out.line(yellow, "    This was not tried, since the kind could not be simulated.")
	}
	for _, effect := range f.Effects {
		a.Out.line(yellow, "    The next apply by %s then %s.", f.Applier, effect)
	}
}

// HasFindings reports whether anything has been added.
func (a *Audit) HasFindings() bool { return len(a.counts) > 0 }
