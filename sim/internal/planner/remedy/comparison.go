package remedy

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/journal"
)

// A comparison is that of a run with fixes to the one without.
type comparison struct {
	first, ending   Ending
	before, records map[api.Key]journal.Record
	// isUnknown is set if the run with fixes has not ended in a verdict.
	isUnknown bool
	// beyond has the effects on all but the subjects.
	beyond []string
}

func (r Run) compare(ending Ending, err error, subjects []*Subject) comparison {
	c := comparison{
		first:     r.First,
		ending:    ending,
		before:    r.First.byKey(),
		records:   ending.byKey(),
		isUnknown: err != nil,
	}
	if c.isUnknown {
		c.beyond = []string{"was tried on this object alone: it is not known how the deploy then ends"}
		return c
	}
	isSubject := sets.New[api.Key]()
	for _, s := range subjects {
		isSubject.Insert(s.Ref.Key())
	}
	for _, record := range ending.Records {
		if key := record.Ref.Key(); !isSubject.Has(key) && !ending.Prepared.Has(key) {
			c.beyond = append(c.beyond, c.effectsOn(record)...)
		}
	}
	for _, hook := range ending.Hooks {
		ref := api.RefTo(hook)
		hasRun := slices.ContainsFunc(r.First.Hooks, func(other api.Object) bool { return api.RefTo(other) == ref })
		if !hasRun && sim.IsWorkload(ref.GVK()) {
			c.beyond = append(c.beyond, fmt.Sprintf("lets the deploy go on, which then runs the hook %v", ref))
		}
	}
	c.beyond = bounded(append(c.beyond, c.otherFailures(isSubject)...))
	return c
}

// effectsOn says what becomes of an object, unless the plan itself shows the same.
func (c comparison) effectsOn(record journal.Record) (effects []string) {
	before, wasReached := c.before[record.Ref.Key()]
	live, final := c.ending.Source.Original(record.Ref), api.Unwrap(record.Result.Object)
	const then = "lets the deploy go on, which then "
	switch outcome := record.Result.Outcome; {
	case record.Err != nil && before.Err == nil:
		return []string{fmt.Sprintf(then+"fails on %v", record.Ref)}
	case record.Err != nil || outcome == sim.Unchanged || journal.HookEvents(final) != "":
		return nil
	case wasReached && before.Result.Outcome == outcome && (final == nil || live == nil):
		return nil
	case outcome == sim.Created:
		return []string{fmt.Sprintf(then+"creates %v", record.Ref)}
	case outcome != sim.Configured:
		return []string{then + deletionOf(record.Ref)}
	}
	t, err := c.ending.Simulator.Type(record.Ref.GVK())
	if err != nil {
		return nil
	}
	root := (*mergeschema.Type)(t).Root()
	var shown fieldset.Set
	if wasReached && before.Result.Object != nil {
		shown = fieldset.OfPaths(differences(root, live, before.Result.Object.Object))
	}
	if news := fieldset.Without(fieldset.OfPaths(differences(root, live, final)), shown); news != nil {
		effects = append(effects, fmt.Sprintf(then+"changes %s of %v", few(news.Paths()), record.Ref))
	}
	if kinds.RestartsPods(live, final) && !kinds.RestartsPods(live, api.Unwrap(before.Result.Object)) {
		effects = append(effects, fmt.Sprintf(then+"restarts the Pods of %v", record.Ref))
	}
	return effects
}

func (c comparison) otherFailures(isSubject sets.Set[api.Key]) (effects []string) {
	for _, problem := range c.ending.Stuck {
		if !isSubject.Has(problem.Workload.Key()) && c.first.problemOf(problem.Workload) == nil {
			effects = append(effects,
				fmt.Sprintf("leaves a rollout of %v that cannot finish: %v", problem.Workload, problem.Cause))
		}
	}
	hasCause := c.ending.Stuck != nil || slices.ContainsFunc(c.ending.Records, func(r journal.Record) bool {
		return r.Err != nil
	})
	switch {
	case c.ending.IsPartial:
		effects = append(effects, "was tried with the same requests: the command may then make others")
	case c.ending.Failed && !hasCause:
		effects = append(effects, "is not enough: the command then fails for another reason")
	}
	return effects
}

// judge returns a fix with its effects on its own subject.
func (c comparison) judge(s *Subject, fix Fix) (_ Fix, works bool) {
	if c.isUnknown {
		return fix, s.Case != nil
	}
	record, wasReached := c.records[s.Ref.Key()]
	problem := c.ending.problemOf(s.Ref)
	if record.Err != nil || s.Problem != nil && problem != nil {
		return fix, false
	}
	if !wasReached && c.ending.Failed && c.ending.Records == nil {
		return fix, false
	}
	final := api.Unwrap(record.Result.Object)
	switch {
	case s.Case == nil:
		fix.Effects = fix.known
	case final != nil && record.Ref == s.Case.ref():
		fix.Effects = s.Case.effects(fix, final)
	}
	if problem != nil {
		fix.Effects = append(slices.Clip(fix.Effects),
			fmt.Sprintf("leaves a rollout that cannot finish: %v", problem.Cause))
		fix.withholds = true
	}
	return fix, true
}

// takenElsewhere says what a force takes in the objects that have no such fix of their own.
func (c comparison) takenElsewhere(subjects []*Subject) []string {
	var whole Fix
	for _, record := range c.ending.Records {
		before, wasReached := c.before[record.Ref.Key()]
		isSubject := slices.ContainsFunc(subjects, func(s *Subject) bool { return s.Ref.Key() == record.Ref.Key() })
		isNew := !wasReached || before.Result.Outcome == sim.Unchanged || isSubject
		if !isNew || record.Result.Outcome != sim.Configured {
			continue
		}
		object := Case{Request: record.Request, Live: c.ending.Source.Original(record.Ref)}
		final := record.Result.Object.Object
		if taken := object.ownershipEffects(final); taken != nil {
			whole.join(Fix{Effects: append(object.podEffects(final), taken...)}, record.Ref)
		}
	}
	return whole.Effects
}
