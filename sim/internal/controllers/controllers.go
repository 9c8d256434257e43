// Package controllers does what a cluster does in answer to a write. The
// controllers follow the commits of a request, write through the handlers, and are
// done before the request returns, so that runs repeat.
package controllers

import (
	"cmp"
	"context"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/handlers"
	"github.com/ssa-sim/ssa-sim/sim/internal/storage"
)

// Controllers are those of one simulator.
type Controllers struct {
	Server *handlers.Server
	// These are off unless they are asked for. The controllers of CRDs always run.
	GarbageCollection, ReadyWorkloads bool
	// naming keeps two CRDs from being given one name.
	naming sync.Mutex
}

// For returns the same controllers for a fork.
func (c *Controllers) For(fork *handlers.Server) *Controllers {
	return &Controllers{Server: fork, GarbageCollection: c.GarbageCollection, ReadyWorkloads: c.ReadyWorkloads}
}

// A round settles one request.
type round struct {
	*Controllers
	ctx   context.Context
	queue []storage.Commit
}

// Settle follows commits, and those that it causes, until there are no more.
func (c *Controllers) Settle(ctx context.Context, commits []storage.Commit) {
	r := &round{Controllers: c, ctx: context.WithoutCancel(ctx), queue: slices.Clip(commits)}
	for i := 0; i < len(r.queue); i++ {
		commit := r.queue[i]
		r.followDefinitions(commit)
		if c.GarbageCollection {
			r.collectGarbage(commit)
			r.emptyNamespaces(commit)
		}
		if c.ReadyWorkloads {
			r.reportReady(commit)
		}
	}
}

// do makes a write as the server itself. A controller leaves a failure for the next commit to mend.
func (r *round) do(request handlers.Request) error {
	request.User, request.Manager, request.FieldValidation = handlers.Self, cmp.Or(request.Manager, handlers.SelfManager), metav1.FieldValidationIgnore
	result, err := r.Server.Do(r.ctx, request)
	r.queue = append(r.queue, result.Commits...)
	return err
}

func view(record *storage.Record) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: record.Content}
}

// requestFor returns a request that names a stored object, in its stored version even if that is not served.
func (r *round) requestFor(verb handlers.Verb, record *storage.Record) handlers.Request {
	request := handlers.Request{Verb: verb, Kind: view(record).GroupVersionKind(), Namespace: record.Key.Namespace, Name: record.Key.Name}
	if definition := r.Server.Kinds().Definition(request.Kind.GroupKind()); definition != nil {
		request.Through = definition.Versions[request.Kind.Version]
	}
	return request
}

// delete gives no grace period, since no kubelet would end it.
func (r *round) delete(record *storage.Record, policy metav1.DeletionPropagation) {
	request := r.requestFor(handlers.Delete, record)
	request.Deletion = metav1.DeleteOptions{PropagationPolicy: &policy, GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(record.Metadata("uid"))}
	_ = r.do(request) // An object that stays holds up whatever waits for it.
}

// update writes an object as edit returns it, and starts again if another write came first.
// edit returns nil to leave the object alone.
func (r *round) update(key storage.Key, subresource string, edit func(*storage.Record) map[string]any) {
	for {
		record := r.Server.Store().Get(key)
		if record == nil {
			return
		}
		request := r.requestFor(handlers.Update, record)
		request.Subresource, request.Content = subresource, edit(record)
		if request.Content == nil || !apierrors.IsConflict(r.do(request)) || r.Server.Store().Get(key) == record {
			return
		}
	}
}

// removeFinalizer takes one from an object's metadata.
func (r *round) removeFinalizer(key storage.Key, name string) {
	r.update(key, "", func(record *storage.Record) map[string]any {
		if !hasFinalizer(record, name) {
			return nil
		}
		rest := slices.DeleteFunc(slices.Clone(jsonvalue.ListAt(record.Content, "metadata", "finalizers")), func(other any) bool { return other == name })
		return jsonvalue.With(record.Content, rest, "metadata", "finalizers")
	})
}

func hasFinalizer(record *storage.Record, name string) bool {
	return slices.Contains(jsonvalue.ListAt(record.Content, "metadata", "finalizers"), any(name))
}

func isDeleted(record *storage.Record) bool { return record.Metadata("deletionTimestamp") != "" }
