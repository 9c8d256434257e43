package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/internal/unchecked"
	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/typed"
)

// A Summary is the net effect of a run.
type Summary struct {
	Changes []plan.Change
	// Asides are a line for each object that came and went, and one for Helm's records.
	Asides []string
	// Unknown has the reasons why the run may have gone otherwise without a dump's stand-ins.
	Unknown []error
}

// Options say how to sum up.
type Options struct {
	// Failed says that the run did not overcome its refusals, so they are reported.
	Failed      bool
	ShowSecrets bool
	HelmValues  helmrelease.Values
	// Examiner lacks only its simulator.
	Examiner plan.Examiner
}

// Summarize returns a change for each object that was written. No write may be under way.
func (j *Journal) Summarize(ctx context.Context, options Options) (summary Summary, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	entries := j.inOrder()
	known := j.knownSecrets()
	changes, err := parallel.Map(entries, func(e *entry) ([]plan.Change, error) {
		return j.changesOf(ctx, e, options, known)
	})
	if err != nil {
		return summary, err
	}
	var records []string
	for i, e := range entries {
		if changes[i] == nil && e.last.Verb == sim.Delete && e.first == nil {
			summary.Asides = append(summary.Asides, "created and deleted again: "+e.ref.String())
		}
		for _, change := range changes[i] {
			if change.Err == nil && isHelm(e.last) && helmrelease.IsRecordName(e.ref.Kind, e.ref.Name) {
				records = append(records, fmt.Sprintf("%s %s", e.ref.Name, change.Outcome))
				continue
			}
			change.Step = len(summary.Changes) + 1
			summary.Changes = append(summary.Changes, change)
		}
	}
	if options.Failed {
		for _, change := range j.deadEnds(ctx, options.Examiner) {
			change.Step = len(summary.Changes) + 1
			summary.Changes = append(summary.Changes, change)
		}
	}
	summary.Unknown = j.restsOnStandIns(summary.Changes, options)
	if records != nil {
		summary.Asides = append(summary.Asides, "Helm's records: "+unchecked.Few(records))
	}
	return summary, nil
}

// inOrder sorts the entries by name, since tools write several objects at once, in an order that differs each time.
func (j *Journal) inOrder() []*entry {
	return slices.SortedFunc(maps.Values(j.entries), func(a, b *entry) int {
		return cmp.Or(
			strings.Compare(a.ref.Namespace, b.ref.Namespace),
			strings.Compare(a.ref.Kind, b.ref.Kind),
			strings.Compare(a.ref.Name, b.ref.Name),
			strings.Compare(a.ref.APIVersion, b.ref.APIVersion),
		)
	})
}

// changesOf returns two changes for an object that is refused, and changed by another request all the same.
func (j *Journal) changesOf(
	ctx context.Context, e *entry, options Options, known *secret.Known,
) (changes []plan.Change, err error) {
	examiner := options.Examiner
	if r := e.refusal; r != nil && options.Failed {
		examiner.Simulator = r.then
		changes = append(changes, examiner.Examine(ctx, r.request, r.result, r.err))
	}
	examiner.Simulator = j.backend.Simulator
	net, err := j.netChange(ctx, e, examiner)
	if err != nil {
		return nil, err
	}
	isNews := net.Outcome != sim.Unchanged || e.last.Verb != "" && changes == nil
	if net.Outcome != "" && isNews {
		changes = append(changes, net)
	}
	for i := 0; i < len(changes) && !options.ShowSecrets; i++ {
		config := e.last.Object
		if changes[i].Err != nil {
			config = e.refusal.request.Object
		}
		changes[i] = changes[i].Masked(config, known)
	}
	return changes, nil
}

// netChange has no outcome for an object that exists neither before the run nor after it.
func (j *Journal) netChange(ctx context.Context, e *entry, examiner plan.Examiner) (plan.Change, error) {
	if e.first == nil && e.last.Verb == "" {
		return plan.Change{}, nil
	}
	final, err := j.backend.Get(ctx, e.ref)
	if err != nil && !errors.Is(err, typed.ErrUnknownKind) { // Its CRD may have gone.
		return plan.Change{}, fmt.Errorf("%v: %w", e.ref, err)
	}
	final = withStatusOf(final, e.asStored)
	result := sim.Result{Outcome: outcomeOf(e.first, final), Warnings: e.warnings, Notes: e.notes}
	if hook := jsonvalue.TextAt(final, "metadata", "annotations", "helm.sh/hook"); hook != "" {
		result.Notes = append(slices.Clip(result.Notes), "It is a hook of Helm's: "+hook+".")
	}
	if result.Outcome == sim.Configured && j.source.HasStandIns(e.first) {
		const remark = "its secret values are stand-ins in the redacted dump, so they may only seem to change"
		result.Warnings = append(slices.Clip(result.Warnings), remark)
	}
	if result.Outcome == sim.Deleted || result.Outcome == "" {
		if e.last.Verb != sim.Delete {
			result.Notes = append(slices.Clip(result.Notes), "It goes with its owner, its CRD or its namespace.")
		}
		deletion := sim.Request{Verb: sim.Delete, Manager: e.last.Manager, Object: api.Wrap(e.ref.Stub())}
		return examiner.Examine(ctx, deletion, result, nil), nil
	}
	result.Previous = api.Wrap(e.first)
	result.Object = api.Wrap(final)
	request := e.last
	request.Object = cmp.Or(request.Object, api.Wrap(e.ref.Stub()))
	return examiner.Examine(ctx, request, result, nil), nil
}

func outcomeOf(first, final api.Object) sim.Outcome {
	isGoing := func(object api.Object) bool { return api.Metadata(object, "deletionTimestamp") != "" }
	switch {
	case first == nil && final == nil:
		return ""
	case first == nil:
		return sim.Created
	case final == nil || isGoing(final) && !isGoing(first):
		return sim.Deleted
	case api.Metadata(first, "uid") != api.Metadata(final, "uid"):
		return plan.Replaced
	case api.Unchanged(first, final):
		return sim.Unchanged
	}
	return sim.Configured
}

func (j *Journal) knownSecrets() *secret.Known {
	return secret.Know(slices.Concat(j.secrets, j.source.Originals())...)
}

// Mask hides the values of every Secret that the run has read or sent.
func (j *Journal) Mask(text string) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.knownSecrets().MaskOutput(text)
}
