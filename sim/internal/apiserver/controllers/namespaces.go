package controllers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/handlers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// emptyNamespaces does the work of the namespace controller.
func (r *round) emptyNamespaces(commit storage.Commit) {
	switch {
	case commit.Key.Resource == handlers.Namespaces && isDeleted(r.store.Peek(commit.Key)):
		if r.Workloads != nil && r.Server.ReadsThrough() {
			return // On a cluster that takes seconds, in which Helm still writes its record. See EmptyNamespaces.
		}
		r.deleteAllIn(commit.Key.Name)
		r.finalizeNamespace(commit.Key.Name)
	case commit.Key.Namespace != "" && commit.After == nil:
		r.finalizeNamespace(commit.Key.Namespace)
	}
}

// EmptyNamespaces deletes the contents of the namespaces that are being deleted, and returns the commits.
func (c *Controllers) EmptyNamespaces(ctx context.Context, names []string) (caused []storage.Commit, notes []api.Note) {
	r := c.newRound(ctx)
	for _, name := range names {
		if isDeleted(r.store.Peek(storage.Key{Resource: handlers.Namespaces, Name: name})) {
			r.deleteAllIn(name)
			r.followAll()
			r.finalizeNamespace(name)
		}
	}
	return r.settle(0)
}

func (r *round) deleteAllIn(namespace string) {
	snapshot := r.store.Latest()
	for resource := range snapshot.Resources {
		for record := range snapshot.List(resource, namespace) {
			r.delete(record, metav1.DeletePropagationBackground)
		}
	}
}

// finalizeNamespace lets a deleted namespace go once it is empty.
func (r *round) finalizeNamespace(name string) {
	key := storage.Key{Resource: handlers.Namespaces, Name: name}
	if !isDeleted(r.store.Peek(key)) {
		return
	}
	snapshot := r.store.Latest()
	for resource := range snapshot.Resources {
		if snapshot.Has(resource, name) {
			return
		}
	}
	r.update(key, "finalize", func(record *storage.Record) api.Object {
		return without(record.Content, string(corev1.FinalizerKubernetes), "spec", "finalizers")
	})
}
