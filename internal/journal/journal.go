// Package journal carries out the writes of a run on a simulator that reads through, and sums them up for each object.
package journal

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/deploy"
	"github.com/ssa-sim/ssa-sim/internal/dump"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/internal/readthrough"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/sim"
)

// A Journal is safe for concurrent use.
type Journal struct {
	backend deploy.Simulated
	source  *readthrough.Source

	mu      sync.Mutex
	entries map[api.Key]*entry
	// secrets are those that were sent, and the policies that may quote them.
	secrets []api.Object
	// newRecord is the latest of Helm's records that the run has created, or nil.
	newRecord api.Object
	// reusedStandIns is set if Helm has made a record with the values of one from a redacted dump.
	reusedStandIns bool
}

// An entry is what has been done to one object.
type entry struct {
	ref api.Ref
	// first is the object before the run, or nil.
	first api.Object
	// asStored is the object before the controllers gave it a status, or nil if the run wrote the status itself.
	asStored api.Object
	// last is the latest write that succeeded. Its Verb is empty if only controllers have written.
	last     sim.Request
	warnings []string
	notes    []string
	refusal  *refusal
}

// A refusal is the latest request for an object that failed.
type refusal struct {
	request sim.Request
	result  sim.Result
	err     error
	// then is the cluster at that moment.
	then *sim.Simulator
}

// New returns a journal for a simulator that reads from a source.
func New(backend deploy.Simulated, source *readthrough.Source) *Journal {
	return &Journal{backend: backend, source: source, entries: map[api.Key]*entry{}}
}

// Write is for server.Options.
func (j *Journal) Write(ctx context.Context, request sim.Request) (sim.Result, error) {
	whole := withBody(request)
	if request.Verb == sim.Apply && j.backend.UsesProtocol && whole.Body == nil {
		request = whole // The protocol works on objects.
	}
	j.readReservations(ctx, whole)
	result, err := j.write(ctx, request)
	j.source.CheckRefusal(whole.Object.Object, result)

	j.mu.Lock()
	defer j.mu.Unlock()
	if secret.IsKind(whole.Object.GetAPIVersion(), whole.Object.GetKind()) {
		j.secrets = append(j.secrets, secretsIn(whole, result)...)
	} else if dump.IsPolicy(api.RefTo(whole.Object.Object)) {
		j.secrets = append(j.secrets, api.Unwrap(result.Object))
	}
	result.Notes = j.source.Unchecked.TakeNotes(result)
	switch {
	case err != nil:
		j.addRefusal(whole, result, err)
	case !request.DryRun:
		j.addWrite(whole, result)
	}
	return result, err
}

// withBody returns a request whose Object is its body, if that is one and names the request's object.
func withBody(request sim.Request) sim.Request {
	isWhole := request.Verb == sim.Apply || request.Verb == sim.Create || request.Verb == sim.Update
	var body api.Object
	if !isWhole || kjson.Unmarshal(request.Body, &body) != nil {
		return request
	}
	named, sent := api.RefTo(request.Object.Object), api.RefTo(body)
	sent.Namespace = cmp.Or(sent.Namespace, named.Namespace)
	if sent.At(sent.Namespace, "") != named.At(cmp.Or(named.Namespace, sent.Namespace), "") {
		return request
	}
	if named.Name != "" && sent.Name != named.Name {
		return request
	}
	if named.Namespace == "" {
		body = jsonvalue.With(body, nil, "metadata", "namespace")
	} else {
		body = jsonvalue.With(body, named.Namespace, "metadata", "namespace")
	}
	request.Object = api.Wrap(body)
	request.Body = nil
	return request
}

// secretsIn also finds the values of a patch, whatever its form.
func secretsIn(request sim.Request, result sim.Result) []api.Object {
	found := []api.Object{request.Object.Object, api.Unwrap(result.Object)}
	var patch any
	if kjson.Unmarshal(request.Body, &patch) != nil {
		return found
	}
	if fields := jsonvalue.MapAt(patch); fields != nil {
		maps.Copy(fields, request.Object.Object)
		return append(found, fields)
	}
	for _, operation := range jsonvalue.ListAt(patch) {
		values := jsonvalue.MapAt(operation, "value")
		if values == nil {
			values = jsonvalue.MapAt(jsonvalue.With(nil, jsonvalue.At(operation, "value"), "value"))
		}
		found = append(found, jsonvalue.With(request.Object.Object, values, "data"))
	}
	return found
}

// write judges a claim's first write by its real status: only a bound one may grow, and the simulator binds them all.
func (j *Journal) write(ctx context.Context, request sim.Request) (sim.Result, error) {
	ref := api.RefTo(request.Object.Object)
	if ref.Kind == "PersistentVolumeClaim" && request.Verb != sim.Create && request.Verb != sim.Delete {
		live, _ := j.backend.Get(ctx, ref) // The write fails likewise.
		original := j.source.Original(ref)
		if original != nil && api.Metadata(live, "uid") == api.Metadata(original, "uid") {
			fork := j.backend.Fork()
			_, _ = fork.Simulator.Load(api.Wrap(jsonvalue.With(live, original["status"], "status")))
			if result, err := fork.Write(ctx, request); apierrors.IsInvalid(err) {
				return result.Result, err
			}
		}
	}
	result, err := j.backend.Write(ctx, request)
	return result.Result, err
}

// readReservations reads the other Services, if one asks for a node port or a cluster IP that it does not have yet.
func (j *Journal) readReservations(ctx context.Context, request sim.Request) {
	ref := api.RefTo(request.Object.Object)
	if ref.At("", "") != dump.AllServices || request.Verb == sim.Delete {
		return
	}
	wanted := request.Object.Object
	if request.Body != nil && kjson.Unmarshal(request.Body, new(api.Object)) == nil {
		wanted = nil
		_ = kjson.Unmarshal(request.Body, &wanted) // A merge patch has the form of its object.
	}
	if kinds.Reservations(wanted).Len() == 0 {
		return
	}
	live, _ := j.backend.Get(ctx, ref) // The write fails likewise.
	if !kinds.Reservations(live).IsSuperset(kinds.Reservations(wanted)) {
		// The source notes a failure.
		_, _ = j.backend.Simulator.ListContext(readthrough.Optional(ctx), ref.GVK(), "", metav1.ListOptions{})
	}
}

// entryFor returns the entry of an object that was as previous before this write.
func (j *Journal) entryFor(ref api.Ref, previous api.Object) *entry {
	if e := j.entries[ref.Key()]; e != nil {
		return e
	}
	if previous == nil {
		previous = j.source.Original(ref)
	}
	e := &entry{ref: ref, asStored: j.source.Original(ref)}
	if e.asStored != nil { // Otherwise previous comes from a concurrent write, which has yet to be entered.
		e.first = withStatusOf(previous, e.asStored)
	}
	j.entries[ref.Key()] = e
	return e
}

func (j *Journal) addWrite(request sim.Request, result sim.Result) {
	ref := api.RefTo(cmp.Or(result.Object, result.Previous, request.Object).Object)
	e := j.entryFor(ref, api.Unwrap(result.Previous))
	e.ref = ref
	if result.Outcome == sim.Created && helmrelease.IsRecord(result.Object.Object) {
		j.newRecord = result.Object.Object
		j.reusedStandIns = j.reusedStandIns || j.source.HasStandIns(j.newRecord)
	}
	if request.Subresource == "status" {
		e.asStored = nil
	} else if result.Previous == nil {
		e.asStored = api.Unwrap(result.Object)
	}
	if request.Subresource == "" || e.last.Verb == "" {
		e.last = request
	}
	e.warnings = appendNew(e.warnings, result.Warnings)
	e.notes = appendNew(e.notes, result.Notes)
	if e.refusal != nil && isRetried(e.refusal.err) {
		e.refusal = nil
	}
	for _, affected := range result.Affected {
		j.entryFor(api.RefTo(affected.Object), affected.Object)
	}
}

func appendNew(list, more []string) []string {
	for _, text := range more {
		if !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}

// isRetried reports a failure that clients expect, and answer with another request.
func isRetried(err error) bool {
	return api.IsOptimisticLockFailure(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}

func (j *Journal) addRefusal(request sim.Request, result sim.Result, err error) {
	ref := api.RefTo(request.Object.Object)
	// Helm creates a chart's CRDs and its namespace without looking, and deletes hooks likewise.
	isBlind := apierrors.IsAlreadyExists(err) && (ref.IsCRD() || ref.IsNamespace()) ||
		apierrors.IsNotFound(err) && request.Verb == sim.Delete
	if isBlind && isHelm(request) || errors.Is(err, readthrough.ErrUnknown) {
		return
	}
	e := j.entryFor(ref, api.Unwrap(result.Previous))
	result.Previous = api.Wrap(withStatusOf(api.Unwrap(result.Previous), e.asStored))
	e.refusal = &refusal{request: j.withManifest(request), result: result, err: err, then: j.backend.Simulator.Fork()}
}
