// Package controllers does what a cluster does in answer to a write. The
// controllers follow the commits of a request, write through the handlers, and are
// done before the request returns, so that runs repeat.
package controllers

import (
	"context"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/handlers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/workloads"
)

// Controllers are those of one simulator.
type Controllers struct {
	Server *handlers.Server
	// GarbageCollection is off unless it is asked for. The controllers of CRDs always run.
	GarbageCollection bool
	// Workloads is nil unless they are asked for.
	Workloads *workloads.Controllers
	// OtherFinalizers removes the finalizers of controllers that the simulator lacks.
	OtherFinalizers bool

	// naming keeps two CRDs from being given one name.
	naming sync.Mutex
}

// For returns the same controllers for a fork, with or without those of workloads.
func (c *Controllers) For(fork *handlers.Server, withWorkloads bool) *Controllers {
	forked := &Controllers{Server: fork, GarbageCollection: c.GarbageCollection, OtherFinalizers: c.OtherFinalizers}
	if c.Workloads != nil && withWorkloads {
		forked.Workloads = c.Workloads.For(fork)
	}
	return forked
}

// A round settles one request.
type round struct {
	*Controllers
	ctx   context.Context
	store *storage.Store
	// queue has the commits so far, of which some have been followed. byWorkloads has those of package workloads.
	queue       []storage.Commit
	followed    int
	byWorkloads sets.Set[storage.Commit]
	notes       []api.Note
}

// Settle follows the commits of a request, and those that they cause, until there are no more. It returns the ones that
// were caused, but for the routine ones of the controllers of workloads.
func (c *Controllers) Settle(
	ctx context.Context, request handlers.Request, result handlers.Result,
) (caused []storage.Commit, notes []api.Note) {
	r := c.newRound(ctx)
	r.enqueue(request, result)
	if result.Commits == nil && !request.DryRun {
		r.noticeInterest(result.Object)
	}
	return r.settle(len(r.queue))
}

// NoticeRead takes an object that a client has read, and so may be about to wait for.
func (c *Controllers) NoticeRead(ctx context.Context, object api.Object) {
	if c.Workloads != nil && c.Server.ReadsThrough() {
		r := c.newRound(ctx)
		r.noticeInterest(object)
		r.settle(0)
	}
}

func (c *Controllers) newRound(ctx context.Context) *round {
	return &round{Controllers: c, ctx: context.WithoutCancel(ctx), store: c.Server.StoreOutsideTurn()}
}

func (r *round) noticeInterest(object api.Object) {
	if r.Workloads == nil || object == nil {
		return
	}
	if record, _ := r.Server.Lookup(r.ctx, api.RefTo(object), true); record != nil { // The request has read it.
		r.Workloads.NoticeInterest(record)
	}
}

// settle leaves some commits at the head of the queue out of its result.
func (r *round) settle(own int) (caused []storage.Commit, notes []api.Note) {
	r.followAll()
	if r.Workloads != nil {
		r.byWorkloads = sets.New[storage.Commit]()
		notes = r.Workloads.Settle(r.ctx, func(commit storage.Commit) {
			r.byWorkloads.Insert(commit)
			r.queue = append(r.queue, commit)
			r.followAll()
		})
	}
	return slices.DeleteFunc(r.queue[own:], r.byWorkloads.Has), append(r.notes, notes...)
}

func (r *round) followAll() {
	for ; r.followed < len(r.queue); r.followed++ {
		r.follow(r.queue[r.followed])
	}
}

// enqueue adds a request's commits. The deletion of what is being deleted already changes nothing, and is followed as a
// commit whose two sides are the same, once.
func (r *round) enqueue(request handlers.Request, result handlers.Result) {
	r.queue = append(r.queue, result.Commits...)
	isRepeated := request.Verb == handlers.Delete && api.Metadata(result.Previous, "deletionTimestamp") != ""
	if !isRepeated || request.DryRun || result.Object == nil || !r.OtherFinalizers {
		return
	}
	record, _ := r.Server.Lookup(r.ctx, api.RefTo(result.Object), true) // The request has read it.
	if record == nil {
		return
	}
	if repeat := (storage.Commit{Key: record.Key, Before: record, After: record}); !slices.Contains(r.queue, repeat) {
		r.queue = append(r.queue, repeat)
	}
}

func (r *round) follow(commit storage.Commit) {
	if r.OtherFinalizers {
		r.finalizeForOthers(commit)
	}
	r.followCRDs(commit)
	if r.GarbageCollection {
		r.collectGarbage(commit)
		r.releaseVolumes(commit)
		r.deleteTokens(commit)
		r.emptyNamespaces(commit)
	}
	if r.Workloads != nil && !r.byWorkloads.Has(commit) {
		r.Workloads.NoticeWrite(commit)
		r.reportReady(commit)
		r.stopPod(commit)
	}
}

// do makes a write as the server itself. A controller leaves a failure for the next commit to fix.
func (r *round) do(request handlers.Request) error {
	request.User = handlers.Self
	request.Manager = handlers.SelfManager
	request.FieldValidation = metav1.FieldValidationIgnore
	result, err := r.Server.Do(r.ctx, request)
	r.enqueue(request, result)
	return err
}

// requestFor returns a request that names a stored object, in its stored version even if that is not served.
func (r *round) requestFor(verb handlers.Verb, record *storage.Record) handlers.Request {
	kind := api.RefTo(record.Content).GVK()
	request := handlers.Request{Verb: verb, Kind: kind, Namespace: record.Key.Namespace, Name: record.Key.Name}
	if definition := r.Server.Kinds().Definition(kind.GroupKind()); definition != nil {
		request.Unserved = definition.Versions[kind.Version]
	}
	return request
}

// delete gives no grace period, since no kubelet would end it.
func (r *round) delete(record *storage.Record, policy metav1.DeletionPropagation) {
	request := r.requestFor(handlers.Delete, record)
	request.Deletion = metav1.DeleteOptions{
		PropagationPolicy:  &policy,
		GracePeriodSeconds: new(int64),
		Preconditions:      metav1.NewUIDPreconditions(record.Metadata("uid")),
	}
	_ = r.do(request) // An object that stays holds up whatever waits for it.
}

// update writes an object as edit returns it, and starts again if another write came first.
// edit returns nil to leave the object alone.
func (r *round) update(key storage.Key, subresource string, edit func(*storage.Record) api.Object) {
	for {
		record := r.store.Peek(key)
		if record == nil {
			return
		}
		request := r.requestFor(handlers.Update, record)
		request.Subresource = subresource
		request.Content = edit(record)
		if request.Content == nil {
			return
		}
		wasOvertaken := apierrors.IsConflict(r.do(request)) && r.store.Peek(key) != record
		if !wasOvertaken {
			return
		}
	}
}

// removeFinalizer takes one from an object's metadata.
func (r *round) removeFinalizer(key storage.Key, name string) {
	r.update(key, "", func(record *storage.Record) api.Object {
		return without(record.Content, name, "metadata", "finalizers")
	})
}

// without returns an object without one text of a list, or nil if the list lacks it.
func without(object api.Object, text string, path ...string) api.Object {
	list := jsonvalue.ListAt(object, path...)
	rest := slices.DeleteFunc(slices.Clone(list), func(item any) bool { return item == text })
	if len(rest) == len(list) {
		return nil
	}
	return jsonvalue.With(object, rest, path...)
}

func hasFinalizer(record *storage.Record, name string) bool {
	return record != nil && slices.Contains(jsonvalue.ListAt(record.Content, "metadata", "finalizers"), any(name))
}

func isDeleted(record *storage.Record) bool { return record.Metadata("deletionTimestamp") != "" }

// waitsFor reports an object that has been deleted, and that a finalizer still holds.
func waitsFor(record *storage.Record, finalizer string) bool {
	return isDeleted(record) && hasFinalizer(record, finalizer)
}
