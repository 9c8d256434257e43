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

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/handlers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// Controllers are those of one simulator.
type Controllers struct {
	Server *handlers.Server
	// These are off unless they are asked for. The controllers of CRDs always run.
	GarbageCollection bool
	ReadyWorkloads    bool
	// OtherFinalizers removes the finalizers of controllers that the simulator lacks.
	OtherFinalizers bool

	// naming keeps two CRDs from being given one name.
	naming sync.Mutex
}

// For returns the same controllers for a fork.
func (c *Controllers) For(fork *handlers.Server) *Controllers {
	return &Controllers{
		Server:            fork,
		GarbageCollection: c.GarbageCollection,
		ReadyWorkloads:    c.ReadyWorkloads,
		OtherFinalizers:   c.OtherFinalizers,
	}
}

// A round settles one request.
type round struct {
	*Controllers
	ctx   context.Context
	store *storage.Store
	queue []storage.Commit
	notes []api.Note
}

// Settle follows the commits of a request, and those that they cause, until there are no more. It returns the ones that
// were caused.
func (c *Controllers) Settle(
	ctx context.Context, request handlers.Request, result handlers.Result,
) (caused []storage.Commit, notes []api.Note) {
	r := &round{Controllers: c, ctx: context.WithoutCancel(ctx), store: c.Server.StoreOutsideTurn()}
	r.enqueue(request, result)
	own := len(r.queue)
	for i := 0; i < len(r.queue); i++ {
		r.follow(r.queue[i])
	}
	return r.queue[own:], r.notes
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
		r.emptyNamespaces(commit)
	}
	if r.ReadyWorkloads {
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
