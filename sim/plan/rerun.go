package plan

import (
	"context"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/journal"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/remedy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
)

// This file runs a simulation's client again: to try fixes, and to find the values that it makes up.

// A Rerun says how a command differs from the user's.
type Rerun struct {
	// Force adds --force-conflicts.
	Force bool
	// WithoutFlag is left out, unless it is empty.
	WithoutFlag string
}

func (s *Simulation) endingOf(e end) (remedy.Ending, error) {
	ending := remedy.Ending{Records: e.summary.Records, Hooks: e.summary.Hooks, Failed: e.failed}
	return s.stage.endingOf(ending, e.problems, e.awaited)
}

func (s *Simulation) asRun(e end, options PredictionOptions) remedy.Run {
	requests := s.journal.Requests()
	run := remedy.Run{Flags: options.SuspectFlags, Manifests: s.journal.Chart()}
	run.First, _ = s.endingOf(e) // It is known.
	for _, request := range requests {
		if request.Verb != sim.Delete && request.Subresource == "" {
			run.Manifests = append(run.Manifests, request.Object.Object)
		}
	}
	run.Repeat = func(ctx context.Context, variant remedy.Variant) (remedy.Ending, error) {
		other, err := s.anew(variant)
		if err != nil {
			return remedy.Ending{}, err
		}
		prepared := variant.Prepare(ctx, other.stage.backend, other.stage.source)
		failed := true // The refusals of a replay count.
		if options.Again == nil {
			other.journal.Replay(ctx, requests, variant.Force)
		} else if failed, err = options.Again(ctx, other, Rerun{variant.Force, variant.WithoutFlag}); err != nil {
			return remedy.Ending{}, err
		}
		ending, err := other.endingOf(other.end(ctx, journal.Ending{Failed: failed, HelmValues: options.HelmValues}))
		ending.Prepared = prepared
		ending.IsPartial = options.Again == nil
		return ending, err
	}
	return run
}

// anew returns a simulation of the same cluster, in which nothing has been written.
func (s *Simulation) anew(variant remedy.Variant) (*Simulation, error) {
	options := s.options
	if variant.ReadsMarkers {
		underExec := s.stage.backend.UnderExec()
		options.Markers, options.Syntax = underExec.Markers, underExec.Syntax
	}
	other, err := Simulate(s.cluster, options)
	if err == nil {
		other.journal.Correcting(variant.Edits)
	}
	return other, err
}

// findGenerated runs an upgrade a second time, on top of the first, if something suggests that this will change more.
func (s *Simulation) findGenerated(ctx context.Context, changes []Change, options PredictionOptions) (risks []Risk) {
	if options.Failed || !options.Upgrades || options.Again == nil || s.options.ServerDryRun {
		return nil
	}
	isRandom := sync.OnceValue(s.journal.MayRenderAnew)
	if !slices.ContainsFunc(changes, func(c Change) bool { return mayBeGenerated(c, isRandom) }) {
		return nil
	}
	second := &Simulation{cluster: s.cluster, options: s.options, stage: s.stage}
	second.stage.backend.Simulator = s.stage.backend.Simulator.Fork()
	if second.serve() != nil {
		return nil
	}
	second.front.ContinueFrom(s.front)
	if failed, err := options.Again(ctx, second, Rerun{}); failed || err != nil {
		return nil
	}
	for _, record := range second.end(ctx, journal.Ending{}).summary.Records {
		t, err := second.stage.backend.Simulator.Type(record.Ref.GVK())
		if record.Result.Outcome != sim.Configured || err != nil {
			continue
		}
		before, after := api.Declared(record.Result.Previous.Object), api.Declared(record.Result.Object.Object)
		if paths := fieldset.Differences((*mergeschema.Type)(t).Root(), before, after); paths != nil {
			text := unchecked.Few(mapped(paths, fieldpath.Path.String)) + " is generated anew at each run"
			risks = append(risks, riskOf(GeneratedRisk, record.Ref, text))
		}
	}
	return risks
}

// mayBeGenerated reports a change to a Secret's values or to a certificate. In a chart that makes up values, it also
// reports a change to any text but a label or an image.
func mayBeGenerated(c Change, isRandom func() bool) bool {
	if c.Outcome != sim.Configured || c.schema == nil {
		return false
	}
	before, after := api.Declared(c.Previous.Object), api.Declared(c.Object.Object)
	for _, path := range fieldset.Differences((*mergeschema.Type)(c.schema).Root(), before, after) {
		was, _ := fieldset.Lookup(before, path)
		_, isText := was.(string)
		switch text := path.String(); {
		case !isText || strings.Contains(text, ".labels.") || strings.HasSuffix(text, ".image"):
		case secret.Is(before) || strings.HasSuffix(text, ".caBundle") || isRandom():
			return true
		}
	}
	return false
}
