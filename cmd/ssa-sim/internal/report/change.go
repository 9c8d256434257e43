package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/sim"
)

var outcomeStyles = map[sim.Outcome]style{
	sim.Created: green, sim.Configured: yellow, sim.Unchanged: faint, sim.Deleted: red, sim.Conflict: red, sim.Rejected: red, plan.Unknown: red,
}

var doing = map[sim.Verb]string{
	sim.Apply: "applies", sim.Create: "creates", sim.Update: "updates", sim.Patch: "patches", sim.Delete: "deletes", sim.Mutate: "mutates",
}

func (p *Printer) heading(title string, c plan.Change) {
	if c.Subresource != "" {
		title += " (" + c.Subresource + ")"
	}
	outcome := string(c.Outcome)
	if c.DryRun {
		outcome += " (dry run)"
	}
	p.raw(p.paint(bold, printable.Text(title)+":"), " ", p.paint(outcomeStyles[c.Outcome], outcome))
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

// Applied writes what became of one object on a cluster, with a remark on what was written.
func (p *Printer) Applied(c plan.Change, remark string) {
	if c.Outcome == sim.Deleted {
		c.Outcome = "pruned"
	}
	p.heading(c.Target.String(), c)
	c.Object, c.Gained = nil, nil
	p.details(c, "--force-conflicts", false)
	if remark != "" {
		p.line(yellow, "  %s", remark)
	}
}

func (p *Printer) details(c plan.Change, forceOption string, showNew bool) {
	switch {
	case c.Conflicts != nil:
		p.conflicts(c, forceOption)
	case c.Outcome == plan.Unknown:
		p.labelled(red, "cannot tell", c.Err.Error())
	case c.Err != nil:
		p.labelled(red, fmt.Sprintf("error %d", sim.StatusOf(c.Err).Code), c.Err.Error())
	}
	if c.Previous != nil || showNew {
		p.diff(c)
	}
	for _, disagreement := range c.Disagreements {
		p.labelled(red, "dry run", disagreement)
	}
	p.findings(c, forceOption)
	for _, warning := range c.Warnings {
		p.labelled(yellow, "warning", warning)
	}
	for _, note := range c.Notes {
		p.labelled(cyan, "note", note)
	}
}

// fragment spells the part of a manifest that holds a marker.
func fragment(marker map[string]any) string {
	return strings.TrimSuffix(strings.TrimPrefix(flow(marker), "{"), "}")
}

func (p *Printer) conflicts(c plan.Change, forceOption string) {
	for _, conflict := range c.Conflicts {
		owner := plan.Owner{Manager: conflict.Manager, Operation: conflict.Operation, Subresource: conflict.Subresource}
		p.raw("  ", p.paint(red, printable.Text(conflict.Path)), " is owned by ", p.paint(bold, printable.Text(owner.String())))
		if conflict.Live == nil && conflict.Wanted == nil {
			p.line(plain, "    (that is the field's path in %s)", conflict.APIVersion)
			p.line(plain, "    ways out: drop the field, match the live value, or take it with %s", forceOption)
			continue
		}
		live, wanted, drop, match := absence(conflict.Dropped), "unset", "drop the marker", ""
		if conflict.Wanted != nil {
			wanted, drop, match = brief(conflict.Wanted), "drop the field", "unset it too, to share the claim"
		}
		if conflict.Dropped {
			match = "set the same empty value, or unset it too, to share it"
		}
		if conflict.Live != nil {
			from := firstDifference(flow(conflict.Live), flow(conflict.Wanted))
			if live = cut(flow(conflict.Live), from); conflict.Wanted != nil {
				wanted = cut(flow(conflict.Wanted), from)
			}
			match = "match the value, " + live + ", to share it"
		}
		p.line(plain, "    live:     %s", live)
		p.line(plain, "    wanted:   %s", wanted)
		p.line(plain, "    ways out: %s, to leave it to %s", drop, conflict.Manager)
		p.line(plain, "              %s", match)
		p.line(plain, "              force it, with %s", forceOption)
		if conflict.Marker != nil {
			p.line(plain, "              unset it, by forcing  %s", fragment(conflict.Marker))
		}
	}
}

// mostListed is how many gained, shared or pruned fields are named before they are only counted.
const mostListed = 6

func (p *Printer) findings(c plan.Change, forceOption string) {
	manager := cmp.Or(c.Manager, "unknown")
	others := func(f plan.Field) string { return strings.Join(f.Managers, " and ") }
	for _, f := range c.Taken {
		p.line(plain, "  %s takes %s from %s", manager, f.Path, others(f))
	}
	for _, f := range c.Unset {
		p.line(plain, "  %s unsets %s, and owns its absence", manager, f.Path)
	}
	if len(c.Gained) > mostListed {
		p.line(plain, "  %s gains %s", manager, count(len(c.Gained), "field"))
	} else {
		for _, f := range c.Gained {
			p.line(plain, "  %s gains %s", manager, f.Path)
		}
	}
	if len(c.Shared) > mostListed {
		p.line(plain, "  %s shares %s with %s", manager, count(len(c.Shared), "field"), othersOf(c.Shared))
	} else {
		for _, f := range c.Shared {
			p.line(plain, "  %s shares %s with %s", manager, f.Path, others(f))
		}
	}
	told := map[string]bool{}
	for _, f := range slices.Concat(c.Pruned, c.LeftBehind) {
		told[f.Path] = true
	}
	for _, f := range c.GivenUp {
		if !told[f.Path] {
			p.line(plain, "  %s gives up %s", manager, f.Path)
		}
	}
	if len(c.Pruned) > mostListed {
		p.line(plain, "  %s gives up %s, which are pruned", manager, count(len(c.Pruned), "field"))
	} else {
		for _, f := range c.Pruned {
			p.line(plain, "  %s gives up %s, which is pruned", manager, f.Path)
		}
	}
	for _, f := range c.LeftBehind {
		p.line(yellow, "  %s gives up %s, which is left behind: %s still owns it", manager, f.Path, others(f))
		if f.Marker != nil {
			p.line(plain, "    to remove it, add this and use %s:  %s", forceOption, fragment(f.Marker))
		}
	}
	if i := slices.IndexFunc(slices.Concat(c.Shared, c.LeftBehind), func(f plan.Field) bool { return len(f.Managers) > 0 }); i >= 0 && p.suggestsOwners {
		from := slices.Concat(c.Shared, c.LeftBehind)[i].Managers[0]
		p.line(plain, "  if %s replaces %s, first run:  %s", manager, from, command(c.Target, plan.Reassignment{From: from, To: manager}))
	}
	for _, f := range c.Drift {
		if !told[f.Path] {
			p.line(yellow, "  drift: %s was set by %s, and stays", f.Path, others(f))
		}
	}
}

func othersOf(fields []plan.Field) string {
	managers := sets.New[string]()
	for _, f := range fields {
		managers.Insert(f.Managers...)
	}
	return strings.Join(sets.List(managers), " and ")
}
