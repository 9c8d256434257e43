package report

import (
	"fmt"
	"strings"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/audit"
	"github.com/ssa-sim/ssa-sim/internal/remedy"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/plan"
)

// An Audit writes findings: as JSON each at once, and as text the first few of each problem.
type Audit struct {
	Out    *Printer
	AsJSON bool
	// CommandLine makes a line for a shell that goes to the audited cluster.
	CommandLine func(words ...string) string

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
	{owners.ClientSideLeftover,
		"Leftovers of client-side apply and other updates, which keep fields from being pruned"},
	{owners.SharedByAppliers, "Fields that two appliers share, so that neither can change them"},
	{owners.NearUpdaterCap, "Objects near the cap of ten updaters"},
}

type auditLine struct {
	Problem  owners.Problem `json:"problem"`
	Target   plan.Target    `json:"target"`
	Manager  string         `json:"manager"`
	Fields   []string       `json:"fields,omitempty"`
	Commands []string       `json:"mend"`
	Applier  string         `json:"applier,omitempty"`
	Tried    bool           `json:"tried"`
	Effects  []string       `json:"effects,omitempty"`
}

// Add writes or counts a finding.
func (a *Audit) Add(found audit.Finding) {
	f := found.Finding
	line := auditLine{
		Problem:  f.Problem,
		Target:   plan.Target(found.Object),
		Manager:  f.Manager,
		Fields:   f.Fields,
		Commands: []string{},
		Applier:  f.Applier,
		Tried:    found.Tried,
		Effects:  found.Effects,
	}
	for _, fix := range f.Fixes {
		line.Commands = append(line.Commands, a.CommandLine(remedy.Words(found.Object, fix)...))
	}
	if a.counts == nil {
		a.counts = map[owners.Problem]int{}
		a.examples = map[owners.Problem][]auditLine{}
	}
	if a.AsJSON {
		writeJSON(a.Out, line)
	} else if a.ShowsNext(f.Problem) {
		a.examples[f.Problem] = append(a.examples[f.Problem], line)
	}
	a.counts[f.Problem]++
}

// ShowsNext reports whether the next finding of a problem will be written, and not only counted.
func (a *Audit) ShowsNext(problem owners.Problem) bool {
	return a.AsJSON || a.counts[problem] < mostExamples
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
