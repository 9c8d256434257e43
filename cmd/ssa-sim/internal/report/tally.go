package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// sentence has no text of a user's. deleted is the word for objects that go.
func sentence(t plan.Tally, title, deleted string) string {
	var parts []string
	add := func(n int, text string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, text))
		}
	}
	for _, outcome := range []sim.Outcome{sim.Created, sim.Configured, sim.Unchanged} {
		add(t.Outcomes[outcome], string(outcome))
	}
	add(t.Outcomes[sim.Replaced], "replaced")
	add(t.Outcomes[sim.Deleted], deleted)
	add(t.Outcomes[sim.Conflict], "in conflict ("+count(t.Conflicts, "field")+")")
	add(t.Outcomes[sim.Rejected], "rejected")
	add(t.Outcomes[sim.Unknown], "unknown")
	if t.StuckRollouts > 0 {
		parts = append(parts, count(t.StuckRollouts, "rollout")+" that cannot finish")
	}
	if t.Hooks > 0 {
		parts = append(parts, count(t.Hooks, "hook"))
	}
	if t.Risks > 0 {
		parts = append(parts, count(t.Risks, "risk"))
	}
	if t.LeftBehind > 0 {
		parts = append(parts, count(t.LeftBehind, "field")+" left behind")
	}
	if t.Drift > 0 {
		parts = append(parts, count(t.Drift, "field")+" of drift")
	}
	return fmt.Sprintf("%s: %s.", title, cmp.Or(strings.Join(parts, ", "), "nothing to do"))
}

// Summary writes a tally on one line. deleted is the word for objects that go.
func (p *Printer) Summary(title string, t plan.Tally, deleted string) {
	p.line(bold, "%s", sentence(t, title, deleted))
}
