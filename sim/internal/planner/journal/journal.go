// Package journal carries out the writes of a run on a simulator that reads through, and sums them up for each object.
// The writes come from a command or from an imitated tool.
package journal

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
)

// A Journal is a deploy.Backend. It is safe for concurrent use.
type Journal struct {
	backend deploy.Simulated
	source  *readthrough.Source

	mu      sync.Mutex
	entries map[api.Key]*entry
	// secrets are those that were sent, and the policies that may quote them.
	secrets []api.Object
	// firstRecord and newRecord are the first and the latest of Helm's records that the run has created, or nil.
	firstRecord, newRecord api.Object
	release                release
	// terminating has the namespaces that the run has deleted, and whose contents have yet to go.
	terminating []string
	// reusedStandIns is set if Helm has made a record with the values of one from a redacted dump.
	reusedStandIns bool
	// edits correct the requests for some objects.
	edits map[api.Key]deploy.Edit
	// requests are all writes, in order.
	requests []sim.Request
}

// An entry is what has been done to one object.
type entry struct {
	ref api.Ref
	// first is the object before the journal's first write, or nil.
	first api.Object
	// asStored is the object before the controllers gave it a status, or nil if the run wrote the status itself.
	asStored api.Object
	// last is the latest write that succeeded. Its Verb is empty if only controllers have written.
	last     sim.Request
	warnings []string
	notes    []sim.Note
	// hook is the object as it was created, if it is a hook.
	hook api.Object
	// mutators are the mutating webhooks that have matched a write.
	mutators []string
	refusal  *refusal
	// report is an imitated tool's own account of the object, or nil.
	report *deploy.Report
}

// A refusal is the latest request for an object that failed.
type refusal struct {
	request sim.Request
	result  sim.Result
	err     error
	// doubt is why the cluster might not refuse, or nil.
	doubt error
	// then is the cluster at that moment.
	then deploy.Simulated
}

// New returns a journal for a simulator that reads from a source.
func New(backend deploy.Simulated, source *readthrough.Source) *Journal {
	return &Journal{backend: backend, source: source, entries: map[api.Key]*entry{}}
}

// Correcting has the journal edit the requests for some objects, before it carries them out.
func (j *Journal) Correcting(edits map[api.Key]deploy.Edit) *Journal {
	j.edits = edits
	return j
}

// Detach gives the journal a fork of its simulator, so that it can be summed up while other writes go on.
func (j *Journal) Detach() { j.backend = j.backend.Fork() }

// Get returns nil for an object that does not exist.
func (j *Journal) Get(ctx context.Context, ref api.Ref) (api.Object, error) {
	if err := j.source.CheckNotAssumed(ctx, ref); err != nil {
		return nil, err
	}
	if err := j.judge().CheckObject(ctx, "get", ref, ""); err != nil {
		return nil, err
	}
	return j.backend.Get(ctx, ref)
}

// Write carries out a request, and enters it.
func (j *Journal) Write(ctx context.Context, request sim.Request) (deploy.Result, error) {
	whole := withBody(request)
	if edit := j.edits[api.RefTo(whole.Object.Object).Key()]; edit != nil {
		whole = j.backend.Edited(ctx, whole, edit)
		request = whole
	}
	if request.Verb == sim.Apply && j.backend.Markers == deploy.ByProtocol && whole.Body == nil {
		request = whole // The protocol works on objects.
	}
	ref := api.RefTo(whole.Object.Object)
	if err := cmp.Or(j.authorize(ctx, whole), j.source.CheckNotAssumed(ctx, ref)); err != nil {
		return deploy.Result{Result: sim.Result{Outcome: sim.Rejected}}, err
	}
	if request.Verb == sim.Delete && ref.IsCRD() && !j.source.HasDiscovery() {
		ctx = readthrough.Optional(ctx) // Such a dump need not have the CRD's objects.
	}
	j.readReservations(ctx, whole)
	result, err := j.backend.Write(ctx, request)
	doubt := cmp.Or(j.source.CheckRefusal(whole.Object.Object, result.Result), checkPreventable(ref, result.Notes, err))
	if doubt != nil {
		j.source.Fail(doubt)
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	if readthrough.MaySayWhatIsSecret(ref) {
		j.secrets = append(j.secrets, secretsIn(whole, result.Result)...)
	}
	j.requests = append(j.requests, whole)
	mutators := mutatorsIn(result.Notes)
	result.Notes = j.source.Unchecked.TakeNotes(result.Notes)
	switch {
	case err != nil:
		j.addRefusal(refusal{request: whole, result: result.Result, err: err, doubt: doubt})
	case !request.DryRun:
		e := j.addWrite(whole, result.Result)
		e.mutators = appendNew(e.mutators, mutators)
	}
	return result, err
}

// Do implements readthrough.Backend.
func (j *Journal) Do(ctx context.Context, request sim.Request) (sim.Result, error) {
	result, err := j.Write(ctx, request)
	return result.Result, err
}

// Enter adds an imitated tool's account of a step. It says which of the writes counts, and whether the tool failed.
func (j *Journal) Enter(report deploy.Report) {
	j.mu.Lock()
	defer j.mu.Unlock()
	e := j.entryFor(report.Ref, api.Unwrap(report.Result.Previous))
	e.report = &report
	e.warnings = appendNew(e.warnings, report.Result.Warnings)
	e.notes = appendNew(report.Result.Notes, e.notes)
	if report.Err == nil {
		e.last = report.Request
		e.refusal = nil
		return
	}
	failure := refusal{request: report.Request, result: report.Result.Result, err: report.Err}
	if e.refusal != nil && errors.Is(report.Err, e.refusal.err) {
		failure.doubt = e.refusal.doubt
	}
	failure.result.Previous = api.Wrap(e.first)
	e.refusal = &failure
}

// readReservations reads the other Services, if one asks for a node port or a cluster IP that it does not have yet.
func (j *Journal) readReservations(ctx context.Context, request sim.Request) {
	ref := api.RefTo(request.Object.Object)
	if ref.At("", "") != dump.AllServices || request.Verb == sim.Delete {
		return
	}
	wanted := kinds.Reservations(cmp.Or(request.Decoded, request.Object).Object) // A merge patch has the same form.
	if wanted.Len() == 0 {
		return
	}
	live, _ := j.backend.Get(ctx, ref) // The write fails likewise.
	if kinds.Reservations(live).IsSuperset(wanted) {
		return
	}
	_, err := j.backend.Simulator.List(readthrough.Optional(ctx), ref.GVK(), "", metav1.ListOptions{Limit: 1})
	if j.source.IsFromKubectl() {
		j.source.Unchecked.Add("that no Service outside the dump has the node ports or cluster IPs of", ref.String())
	} else if err != nil {
		j.source.Unchecked.Add("that no Service of another namespace has the node ports or cluster IPs of",
			ref.String())
	}
}

// entryFor returns the entry of an object that was as previous before this write.
func (j *Journal) entryFor(ref api.Ref, previous api.Object) *entry {
	if e := j.entries[ref.Key()]; e != nil {
		return e
	}
	e := &entry{ref: ref, asStored: j.source.Original(ref)}
	if api.Metadata(previous, "uid") != api.AssumedUID {
		e.first = withoutControllers(previous, e.asStored)
	}
	j.entries[ref.Key()] = e
	return e
}

func (j *Journal) addWrite(request sim.Request, result sim.Result) *entry {
	ref := api.RefTo(cmp.Or(result.Object, result.Previous, request.Object).Object)
	e := j.entryFor(ref, api.Unwrap(result.Previous))
	e.ref = ref
	if result.Previous == nil && e.last.Verb == "" && j.source.Original(ref) == nil {
		e.first = nil // A concurrent write has affected the new object, and was entered before this one.
	}
	if result.Outcome == sim.Created && helmrelease.IsRecord(result.Object.Object) {
		j.newRecord = result.Object.Object
		if j.firstRecord == nil {
			j.firstRecord = j.newRecord
		}
		j.reusedStandIns = j.reusedStandIns || j.source.IsRedacted() && secret.HasStandIns(j.newRecord)
	}
	if result.Outcome == sim.Created && HookEvents(result.Object.Object) != "" {
		e.hook = result.Object.Object
	}
	if request.Subresource == "status" {
		e.asStored = nil
	} else if result.Previous == nil && result.Object != nil {
		e.asStored = result.Object.Object
	}
	if request.Subresource == "" || e.last.Verb == "" {
		e.last = request
	}
	e.warnings = appendNew(e.warnings, result.Warnings)
	e.notes = appendNew(e.notes, result.Notes)
	if e.refusal != nil && isRetried(e.refusal.err) {
		e.refusal = nil
	}
	if ref.IsNamespace() && request.Verb == sim.Delete {
		j.terminating = append(j.terminating, ref.Name)
	}
	j.addAffected(result)
	return e
}

func (j *Journal) addAffected(result sim.Result) {
	for _, affected := range result.Affected {
		j.entryFor(api.RefTo(affected.Object), affected.Object)
	}
}

// EmptyNamespaces lets the contents of the namespaces go that the run has deleted. A cluster takes seconds for that, so
// it is for when the run waits, or has ended.
func (j *Journal) EmptyNamespaces(ctx context.Context) {
	j.mu.Lock()
	names := j.terminating
	j.terminating = nil
	j.mu.Unlock()
	if names == nil {
		return
	}
	result := j.backend.Simulator.EmptyNamespaces(ctx, names...)
	j.source.Unchecked.TakeNotes(result.Notes)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.addAffected(result)
}

func appendNew[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(slices.Clip(list), item)
		}
	}
	return list
}

// isRetried reports a failure that clients expect, and answer with another request.
func isRetried(err error) bool {
	return api.IsOptimisticLockFailure(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}

func (j *Journal) addRefusal(r refusal) {
	ref := api.RefTo(r.request.Object.Object)
	// Helm creates a chart's CRDs and its namespace without looking, and deletes hooks likewise.
	isBlind := apierrors.IsAlreadyExists(r.err) && (ref.IsCRD() || ref.IsNamespace()) ||
		apierrors.IsNotFound(r.err) && r.request.Verb == sim.Delete
	if isBlind && managers.IsHelm(r.request.Manager) {
		return
	}
	previous := api.Unwrap(r.result.Previous)
	if previous == nil {
		previous = j.source.Original(ref)
	}
	e := j.entryFor(ref, previous)
	r.result.Previous = api.Wrap(withoutControllers(api.Unwrap(r.result.Previous), e.asStored))
	r.request = j.withManifest(r.request)
	r.then = j.backend.Fork()
	e.refusal = &r
}

// Secrets returns the objects for secret.Know that the run has sent.
func (j *Journal) Secrets() []api.Object {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.secrets)
}
