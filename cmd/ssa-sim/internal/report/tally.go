package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/sim"
)

// Tally counts changes for a summary. The zero value is ready to use.
type Tally struct {
	outcomes                     map[sim.Outcome]int
	conflicts, leftBehind, drift int
}

// Add counts a change.
func (t *Tally) Add(c plan.Change) {
	if t.outcomes == nil {
		t.outcomes = map[sim.Outcome]int{}
	}
	t.outcomes[c.Outcome]++
	t.conflicts += len(c.Conflicts)
	t.leftBehind += len(c.LeftBehind)
	t.drift += len(c.Drift)
}

// Failed reports whether any change was a conflict or a refusal.
func (t *Tally) Failed() bool { return t.outcomes[sim.Conflict]+t.outcomes[sim.Rejected] > 0 }

// Changed reports whether anything is written or deleted.
func (t *Tally) Changed() bool {
	return t.outcomes[sim.Created]+t.outcomes[sim.Configured]+t.outcomes[sim.Deleted]+t.outcomes[plan.Replaced] > 0
}

// sentence has no text of a user's. deleted is the word for objects that go.
func (t *Tally) sentence(title, deleted string) string {
	var parts []string
	add := func(n int, text string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, text))
		}
	}
	for _, outcome := range []sim.Outcome{sim.Created, sim.Configured, sim.Unchanged} {
		add(t.outcomes[outcome], string(outcome))
	}
	add(t.outcomes[plan.Replaced], "replaced")
	add(t.outcomes[sim.Deleted], deleted)
	add(t.outcomes[sim.Conflict], "in conflict ("+count(t.conflicts, "field")+")")
	add(t.outcomes[sim.Rejected], "rejected")
	add(t.outcomes[plan.Unknown], "unknown")
	if t.leftBehind > 0 {
		parts = append(parts, count(t.leftBehind, "field")+" left behind")
	}
	if t.drift > 0 {
		parts = append(parts, count(t.drift, "field")+" of drift")
	}
	return fmt.Sprintf("%s: %s.", title, cmp.Or(strings.Join(parts, ", "), "nothing to do"))
}

// Summary writes a tally on one line. deleted is the word for objects that go.
func (p *Printer) Summary(title string, t *Tally, deleted string) {
	p.line(bold, "%s", t.sentence(title, deleted))
}
