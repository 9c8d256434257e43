package plan

import "github.com/ssa-sim/ssa-sim/sim"

// Tally counts changes. The zero value is ready to use.
type Tally struct {
	// Outcomes counts objects, and the others count fields.
	Outcomes                     map[sim.Outcome]int
	Conflicts, LeftBehind, Drift int
	// StuckRollouts and Hooks count those of a prediction. Risks counts those that no outcome stands for.
	StuckRollouts, Hooks, Risks int
}

// Add counts a change.
func (t *Tally) Add(c Change) {
	if t.Outcomes == nil {
		t.Outcomes = map[sim.Outcome]int{}
	}
	t.Outcomes[c.Outcome]++
	t.Conflicts += len(c.Conflicts)
	t.LeftBehind += len(c.LeftBehind)
	t.Drift += len(c.Drift)
}

// Failed reports whether any change was a conflict or a refusal, or a rollout cannot finish.
func (t *Tally) Failed() bool {
	return t.Outcomes[sim.Conflict]+t.Outcomes[sim.Rejected]+t.StuckRollouts > 0
}

// Changed reports whether anything is written or deleted, or a hook runs.
func (t *Tally) Changed() bool {
	written := t.Outcomes[sim.Created] + t.Outcomes[sim.Configured] + t.Outcomes[sim.Deleted] + t.Outcomes[sim.Replaced]
	return written+t.Hooks > 0
}
