package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/plan/diff"
)

var outcomeStyles = map[sim.Outcome]style{
	sim.Created:    green,
	sim.Configured: yellow,
	sim.Unchanged:  faint,
	sim.Deleted:    red,
	sim.Conflict:   red,
	sim.Rejected:   red,
	sim.Replaced:   red,
	sim.Unknown:    red,
}

var doing = map[sim.Verb]string{
	sim.Apply:  "applies",
	sim.Create: "creates",
	sim.Update: "updates",
	sim.Patch:  "patches",
	sim.Delete: "deletes",
	sim.Mutate: "mutates",
}

func (p *Printer) heading(title string, c plan.Change) {
	if c.Subresource != "" {
		title += " (" + c.Subresource + ")"
	}
	outcome := string(c.Outcome)
	if c.DryRun {
		outcome += " (dry run)"
	}
	p.title(title, outcomeStyles[c.Outcome], outcome)
}

func (p *Printer) title(subject string, s style, outcome string) {
	p.raw(p.paint(bold, printable.Text(subject)+":"), " ", p.paint(s, outcome))
}

// Step writes one request of a scenario, under the name of its step.
func (p *Printer) Step(c plan.Change, name string, unmet []string) {
	if name != "" {
		p.line(cyan, "# %s", name)
	}
	p.heading(fmt.Sprintf("%d. %s %s %v", c.Step, cmp.Or(c.Manager, "somebody"), doing[c.Verb], c.Target), c)
	p.details(c, "force: true", false)
	for _, fault := range unmet {
		p.labelled(red, "expectation failed", fault)
	}
	p.raw()
}

func (p *Printer) details(c plan.Change, forceOption string, showNew bool) {
	switch {
	case c.Conflicts != nil:
		for _, conflict := range c.Conflicts {
			p.conflict(conflict, forceOption, c.Causes == nil)
		}
	case c.Outcome == sim.Unknown:
		p.labelled(red, "cannot tell", c.Err.Error())
	case c.Err != nil:
		p.labelled(red, fmt.Sprintf("error %d", sim.StatusOf(c.Err).Code), c.Err.Error())
	}
	if c.Previous != nil || showNew {
		p.rows(c.Diff)
	}
	for _, disagreement := range c.Disagreements {
		p.labelled(red, "dry run", disagreement)
	}
	p.findings(c, forceOption)
	p.causes(c)
	p.fixes(c.Fixes)
	for _, warning := range c.Warnings {
		p.labelled(yellow, "warning", warning)
	}
	for _, note := range c.Notes {
		p.labelled(cyan, "note", note)
	}
}

var signStyles = map[byte]style{'+': green, '-': red, '~': yellow, ' ': faint}

func (p *Printer) rows(rows []diff.Row) {
	for _, row := range rows {
		p.line(signStyles[row.Sign], "  %c %v", row.Sign, row)
	}
}

// fragment returns, on one line, the part of a manifest that holds a marker.
func fragment(marker map[string]any) string {
	return strings.TrimSuffix(strings.TrimPrefix(diff.Flow(marker), "{"), "}")
}

// conflict names the usual ways out if it is to advise, which is when none have been tried.
func (p *Printer) conflict(c plan.Conflict, forceOption string, advise bool) {
	owner := owners.Owner{Manager: c.Manager, Operation: c.Operation, Subresource: c.Subresource}
	p.raw("  ", p.paint(red, printable.Text(c.Path)), " is owned by ", p.paint(bold, printable.Text(owner.String())))
	if c.Live == nil && c.Wanted == nil {
		p.line(plain, "    (that is the field's path in %s)", c.APIVersion)
		if advise {
			p.line(plain, "    ways out: drop the field, match the live value, or take it with %s", forceOption)
		}
		return
	}
	live, wanted := bothValues(c)
	drop := "drop the field"
	if c.Wanted == nil {
		drop = "drop the marker"
	}
	match := "unset it too, to share the claim"
	if c.Live != nil {
		match = "match the value, " + live + ", to share it"
	} else if c.Dropped {
		match = "set the same empty value, or unset it too, to share it"
	}
	p.line(plain, "    live:     %s", live)
	p.line(plain, "    wanted:   %s", wanted)
	if !advise {
		return
	}
	p.line(plain, "    ways out: %s, to leave it to %s", drop, c.Manager)
	p.line(plain, "              %s", match)
	p.line(plain, "              force it, with %s", forceOption)
	if c.Marker != nil {
		p.line(plain, "              unset it, by forcing  %s", fragment(c.Marker))
	}
}

// bothValues returns the two sides of a conflict, cut around where they differ.
func bothValues(c plan.Conflict) (live, wanted string) {
	if c.Live == nil {
		return absence(c.Dropped), diff.Brief(c.Wanted)
	}
	if c.Wanted == nil {
		return diff.Brief(c.Live), "unset"
	}
	return diff.Contrast(c.Live, c.Wanted)
}
