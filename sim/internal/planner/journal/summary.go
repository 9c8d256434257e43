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
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/rights"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
	"github.com/ssa-sim/ssa-sim/typed"
)

// A Record is the net effect of a run on one object, or a refusal that the run did not overcome.
type Record struct {
	Ref api.Ref
	// Request is the write that counts.
	Request sim.Request
	// Result goes from the object before the run to the one after it. If Err is set, it is the request's own. Its
	// outcome is unknown if Err only says why.
	Result sim.Result
	Err    error
	// Adopted is the previous object with the ownership that an imitated tool gave it before its request, or nil.
	Adopted api.Object
	// Skipped is set if the request and its answer have nothing more to tell, or if none was made.
	Skipped bool
	// Then is the cluster as the request left it.
	Then deploy.Simulated
}

// A Summary is the net effect of a run.
type Summary struct {
	Records []Record
	// Asides are a line for each object that came and went, and one for Helm's records.
	Asides []string
	// Terminating has the objects that the run counts on, and that are being deleted already.
	Terminating []api.Ref
	// Hooks are those that the run has created, and Kept the objects that have left a release and stay.
	Hooks []api.Object
	Kept  []api.Ref
}

// An Ending says how a command ended. An imitated tool says so in its reports.
type Ending struct {
	// Failed says that the command did not overcome its refusals, so they are reported.
	Failed     bool
	HelmValues helmrelease.Values
}

// Summarize returns a record for each object that was written, and tells the source what makes the result unknown. No
// write may be under way.
func (j *Journal) Summarize(ctx context.Context, ending Ending) (summary Summary, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	var helms []string
	for _, e := range j.inOrder() {
		records, err := j.recordsOf(ctx, e, ending)
		if err != nil {
			return summary, err
		}
		if e.hook != nil {
			summary.Hooks = append(summary.Hooks, e.hook)
		} else if records == nil && e.last.Verb != "" && e.first == nil && e.report == nil {
			summary.Asides = append(summary.Asides, "created and deleted again: "+e.ref.String())
		}
		for _, r := range records {
			if r.Err == nil && e.isHelmsRecord() {
				helms = append(helms, fmt.Sprintf("%s %s", e.ref.Name, r.Result.Outcome))
			} else {
				summary.Records = append(summary.Records, r)
			}
		}
	}
	if ending.Failed {
		summary.Records = append(summary.Records, j.deadEnds()...)
	}
	if err := j.checkRelease(ending.Failed && summary.Records == nil, ending.HelmValues); err != nil {
		j.source.Fail(err)
	}
	summary.Terminating = j.findTerminating(summary.Records)
	if !ending.Failed && helms != nil {
		summary.Kept = j.findKept()
	}
	if helms != nil {
		summary.Asides = append(summary.Asides, "Helm's records: "+unchecked.Few(helms))
	}
	return summary, nil
}

func (e *entry) isHelmsRecord() bool {
	return e.report == nil && managers.IsHelm(e.last.Manager) && helmrelease.IsRecordName(e.ref.Kind, e.ref.Name)
}

// inOrder sorts the entries by name, since tools write several objects at once, in an order that differs each time. An
// imitated tool's own object comes before those that go with it.
func (j *Journal) inOrder() []*entry {
	entries := slices.SortedFunc(maps.Values(j.entries), func(a, b *entry) int { return byName(a.ref, b.ref) })
	if i := slices.IndexFunc(entries, func(e *entry) bool { return e.report != nil }); i > 0 {
		return slices.Concat(entries[i:i+1], entries[:i], entries[i+1:])
	}
	return entries
}

func byName(a, b api.Ref) int {
	return cmp.Or(
		strings.Compare(a.Namespace, b.Namespace),
		strings.Compare(a.Kind, b.Kind),
		strings.Compare(a.Name, b.Name),
		strings.Compare(a.APIVersion, b.APIVersion),
	)
}

// recordsOf returns two records for an object that a command fails on, and changes by another request all the same.
func (j *Journal) recordsOf(ctx context.Context, e *entry, ending Ending) (records []Record, err error) {
	if e.refusal != nil && (ending.Failed || e.report != nil) {
		records = append(records, j.judged(j.failureOf(e), e.refusal.doubt))
		if e.report != nil {
			return records, nil
		}
	}
	net, err := j.netEffect(ctx, e)
	if err != nil {
		return nil, err
	}
	isNews := net.Result.Outcome != sim.Unchanged || e.last.Verb != "" && records == nil
	if net.Result.Outcome != "" && isNews {
		records = append(records, j.judged(net, nil))
	}
	return records, nil
}

func (j *Journal) failureOf(e *entry) Record {
	r := e.refusal
	if e.report != nil {
		r.then = j.backend // An imitated tool's journal has only this one step.
	}
	isDenied := rights.IsRefusal(r.err)
	if isDenied {
		r.result.Notes = appendNew(r.result.Notes, api.Explanations(rights.Note))
	}
	return Record{
		Adopted: e.adopted(),
		Ref:     e.ref,
		Request: r.request,
		Result:  r.result,
		Err:     r.err,
		Skipped: isDenied || e.report != nil && e.report.Skipped,
		Then:    r.then,
	}
}

// judged makes a record unknown if it rests on something that was not read, and adds what is odd about its object.
func (j *Journal) judged(r Record, doubt error) Record {
	if r.Request.Verb != sim.Delete && r.Request.Verb != "" {
		r.Result.Warnings = appendNew(appendNew(nil, j.source.WarningsAbout(r.Ref)), r.Result.Warnings)
	}
	if errors.As(r.Err, new(*helmrelease.DeadEnd)) {
		return r
	}
	hidden := readthrough.ReasonOf(j.source.Hidden(r.Ref))
	reason := cmp.Or(hidden, readthrough.ReasonOf(r.Err), doubt, j.checkStandIns(r))
	if reason == nil {
		return r
	}
	if hidden == nil && doubt == nil && !errors.Is(r.Err, readthrough.ErrUnknown) { // The source knows of those.
		j.source.Fail(fmt.Errorf("%v: %w", r.Ref, reason))
	}
	if errors.As(reason, new(preventable)) {
		reason = fmt.Errorf("%w: %w", reason, r.Err)
	}
	r.Result = sim.Result{Outcome: sim.Unknown, Warnings: r.Result.Warnings}
	r.Err = reason
	r.Skipped = true
	return r
}

// netEffect has no outcome for an object that exists neither before the run nor after it.
func (j *Journal) netEffect(ctx context.Context, e *entry) (Record, error) {
	r := Record{Ref: e.ref, Request: e.last, Then: j.backend}
	r.Request.Object = cmp.Or(r.Request.Object, api.Wrap(e.ref.Stub()))
	if e.report != nil && e.report.Skipped && !e.report.WroteBeside {
		r.Result = e.report.Result.Result
		r.Skipped = true
		return r, nil
	}
	if e.last.Verb == "" && (e.first == nil || IsRoutine(e.first) || j.source.Original(e.ref) == nil) {
		return r, nil
	}
	final, err := j.backend.Get(ctx, e.ref)
	if err != nil && !errors.Is(err, typed.ErrUnknownKind) { // Its CRD may have gone.
		return r, fmt.Errorf("%v: %w", e.ref, err)
	}
	final = withoutControllers(final, e.asStored)
	r.Result = sim.Result{Outcome: outcomeOf(e.first, final), Warnings: e.warnings, Notes: e.notes}
	wasDeletedLast := e.last.Verb == sim.Delete || e.last.Subresource == "eviction"
	if r.Result.Outcome == sim.Replaced && wasDeletedLast { // A controller has made another.
		r.Result.Outcome = sim.Deleted
	}
	if r.Result.Outcome == sim.Deleted {
		return j.asDeletion(r), nil
	}
	if events := HookEvents(final); events != "" && e.hook != nil {
		r.Result.Notes = appendNew(r.Result.Notes, api.Explanations("It is a hook: "+events+"."))
	}
	if r.Result.Outcome == sim.Configured && j.source.HasStandIns(e.ref) {
		const remark = "its secret values are stand-ins in the redacted dump, so they may only seem to change"
		r.Result.Warnings = appendNew(r.Result.Warnings, []string{remark})
	}
	if r.Result.Outcome == sim.Configured && e.mutators != nil && !api.SameContent(e.first, final) {
		r.Result.Notes = appendNew(r.Result.Notes, mayUndo(e.mutators))
	}
	r.Adopted = e.adopted()
	r.Result.Previous = api.Wrap(e.first)
	r.Result.Object = api.Wrap(final)
	return r, nil
}

func (e *entry) adopted() api.Object {
	if e.report == nil || !e.report.WroteBeside {
		return nil
	}
	return api.Unwrap(e.report.Result.Previous)
}

func (j *Journal) asDeletion(r Record) Record {
	if r.Request.Verb == "" {
		r.Result.Notes = appendNew(r.Result.Notes,
			api.Explanations("A controller deletes it, in answer to another change."))
	}
	manager := r.Request.Manager
	isUninstall := managers.IsHelm(manager) && j.newRecord == nil && j.entries[r.Ref.Key()].report == nil
	if isUninstall {
		manager = "" // The ways out of an upgrade do not hold for it.
	}
	r.Request = sim.Request{Verb: sim.Delete, Manager: manager, Object: api.Wrap(r.Ref.Stub())}
	r.Result.Previous = api.Wrap(j.entries[r.Ref.Key()].first)
	r.Skipped = true
	return r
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
		return sim.Replaced
	case api.Unchanged(first, final):
		return sim.Unchanged
	}
	return sim.Configured
}
