package plan

import (
	"errors"
	"fmt"

	"github.com/ssa-sim/ssa-sim/internal/deploy"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/typed"
)

// planned is the plan of one step.
type planned struct {
	change Change
	role   deploy.Role
}

// output numbers the changes and hands them on. It gives an ApplySet's parent one change for its two writes, between
// the members and what is pruned.
type output struct {
	emit  func(Change) error
	steps int
	// unjudged is the error of the first object that could not be planned.
	unjudged error

	parent *Change
	pruned []Change
}

func (o *output) addPlanned(p planned, place string) error {
	if o.unjudged == nil && errors.Is(p.change.Err, typed.ErrUnknownKind) {
		o.unjudged = fmt.Errorf("%s: %w", place, p.change.Err)
	}
	switch {
	case p.role != deploy.Member:
		o.parent = &p.change
	case o.parent != nil && p.change.Verb == sim.Delete:
		o.pruned = append(o.pruned, p.change)
	default:
		return o.add(p.change)
	}
	return nil
}

func (o *output) add(change Change) error {
	o.steps++
	change.Step = o.steps
	if change.Outcome == Unknown && o.unjudged == nil {
		o.unjudged = fmt.Errorf("%v: %w", change.Target, ErrUnknown)
	}
	return o.emit(change)
}

// close hands on what was held back, with some notes for the parent.
func (o *output) close(notes ...string) error {
	if o.parent == nil {
		return nil
	}
	o.parent.Notes = append(o.parent.Notes, notes...)
	for _, change := range append([]Change{*o.parent}, o.pruned...) {
		if err := o.add(change); err != nil {
			return err
		}
	}
	return nil
}
