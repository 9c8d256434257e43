package controllers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/storage"
)

var namespaces = corev1.Resource("namespaces")

// emptyNamespaces does the work of the namespace controller.
func (r *round) emptyNamespaces(commit storage.Commit) {
	store, key := r.Server.Store(), commit.Key
	if key.Resource != namespaces {
		key = storage.Key{Resource: namespaces, Name: key.Namespace}
	}
	if !isDeleted(store.Get(key)) || key != commit.Key && commit.After != nil {
		return
	}
	for resource := range store.Latest().Resources {
		for record := range store.Latest().List(resource, key.Name) {
			if key != commit.Key {
				return // It waits for another object's finalizers.
			}
			r.delete(record, metav1.DeletePropagationBackground)
		}
	}
	for resource := range store.Latest().Resources {
		if store.Has(resource, key.Name) {
			return
		}
	}
	r.update(key, "finalize", func(record *storage.Record) map[string]any {
		finalizers := jsonvalue.ListAt(record.Content, "spec", "finalizers")
		i := slices.Index(finalizers, any(string(corev1.FinalizerKubernetes)))
		if i < 0 {
			return nil
		}
		return jsonvalue.With(record.Content, slices.Delete(slices.Clone(finalizers), i, i+1), "spec", "finalizers")
	})
}
