package plan

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/applyset"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/internal/survey"
	"github.com/ssa-sim/ssa-sim/plan/internal/tools"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/typed"
)

// batchSize bounds how many decoded objects are in memory at once.
const batchSize = 256

// A run is one call of Run.
type run struct {
	Options
	dump *dump
	// base has the CRDs and what admission reads. Each object is planned on a fork of it, unless it takes its turn on base itself.
	base *sim.Simulator
	// parameters has the kinds that policies read.
	parameters map[schema.GroupKind]bool
	// unscoped says of each served kind whether it has no namespace.
	unscoped map[schema.GroupKind]bool
	tool     tools.Tool
	helm     *helmRun
	parent   *applyset.Parent
	// strangers has a warning for each input that the dump suggests is planned against the wrong objects.
	strangers map[*entry]string
	gaps      gaps
	emit      func(Change) error
	steps     int
	failed    bool
	// unjudged is the error of the first object that could not be planned.
	unjudged error
}

// Run plans an apply of manifests to the objects in live, on all cores, and
// hands report a Change for each, in order. Conflicts and refusals are Changes.
// The error is for input that cannot be planned. If it wraps [typed.ErrUnknownKind]
// or [ErrUnknown], the other objects have been reported.
func Run(manifests, live []Document, options Options, report func(Change) error) error {
	if report == nil {
		return errors.New("the function that takes the changes is nil")
	}
	r := &run{Options: options, emit: report}
	inputs, err := r.read(manifests, live)
	if err != nil {
		return err
	}
	r.strangers = r.dump.strangers(inputs, r.Untracked || r.dump.survey != nil)
	switch {
	case r.ApplySet != "":
		err = r.applySet(inputs)
	case r.helm != nil:
		err = r.upgrade(inputs)
	default:
		err = r.applyAll(inputs)
	}
	if err != nil {
		return err
	}
	if r.NotChecked != nil {
		for _, what := range r.notChecked(inputs) {
			r.NotChecked(what)
		}
	}
	return r.unjudged
}

// A job is a manifest with the simulator that it is planned on.
type job struct {
	input     *entry
	simulator *sim.Simulator
	// done is set for one that has had its turn.
	done *Change
}

func (r *run) applyAll(inputs []*entry) error {
	count := map[key]int{}
	for _, input := range inputs {
		count[input.key()]++
	}
	definitions := sync.OnceValues(func() (*sim.Simulator, error) { return r.newSimulator(nil, nil) })
	turns := map[key]bool{}
	for batch := range slices.Chunk(inputs, batchSize) {
		jobs := make([]job, len(batch))
		for i, input := range batch {
			k, simulator, err := input.key(), r.base, error(nil)
			if input.isDefinition() { // base has it already, to describe the others.
				if simulator, err = definitions(); err != nil {
					return err
				}
			}
			if count[k] == 1 && !r.affectsOthers(input) {
				jobs[i] = job{input: input, simulator: simulator.Fork()}
				continue
			}
			change, err := r.apply(input, simulator, turns[k])
			if err != nil {
				return err
			}
			jobs[i], turns[k] = job{input: input, done: &change}, true
		}
		changes, err := parallel.Map(jobs, func(j job) (Change, error) {
			if j.done != nil {
				return *j.done, nil
			}
			return r.apply(j.input, j.simulator, false)
		})
		for i := 0; err == nil && i < len(batch); i++ {
			if failure := changes[i].Err; r.unjudged == nil && errors.Is(failure, typed.ErrUnknownKind) {
				r.unjudged = fmt.Errorf("%s: %w", batch[i].Place, failure)
			}
			err = r.report(changes[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// affectsOthers reports an object that later ones must meet: one that admission reads, or that uses up a quota.
func (r *run) affectsOthers(input *entry) bool {
	k := input.key()
	return survey.AdmissionReads(k.GroupKind) || r.parameters[k.GroupKind] || r.dump.limited[input.Metadata.Namespace]
}

func (r *run) report(change Change) error {
	r.steps++
	change.Step, r.failed = r.steps, r.failed || change.Err != nil
	if change.Outcome == Unknown && r.unjudged == nil {
		r.unjudged = fmt.Errorf("%v: %w", change.Target, ErrUnknown)
	}
	change.Notes = r.gaps.takeWebhooks(change.Notes, r.NotChecked != nil)
	return r.emit(change)
}
