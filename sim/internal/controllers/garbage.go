package controllers

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/storage"
)

// collectGarbage does the work of the garbage collector.
func (r *round) collectGarbage(commit storage.Commit) {
	store := r.Server.Store()
	if current := store.Get(commit.Key); current != nil {
		r.collect(current)
		r.release(current)
	}
	if commit.Before == nil {
		return
	}
	if commit.After == nil {
		for dependent := range store.Latest().Dependents(commit.Before.Metadata("uid")) {
			r.collect(dependent)
		}
	}
	for _, reference := range view(commit.Before).GetOwnerReferences() {
		if owner, _ := r.owner(commit.Before, reference); owner != nil && hasFinalizer(owner, metav1.FinalizerDeleteDependents) {
			r.finishForeground(owner)
		}
	}
}

// owner returns nil for an owner that is gone. known is false if that cannot be told.
func (r *round) owner(dependent *storage.Record, reference metav1.OwnerReference) (owner *storage.Record, known bool) {
	kind, err := r.Server.StoredKind(schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind))
	if err != nil || kind.Resource.Namespaced && dependent.Key.Namespace == "" {
		return nil, false
	}
	if found := r.Server.Store().Get(kind.Key(dependent.Key.Namespace, reference.Name)); found.Metadata("uid") == string(reference.UID) {
		return found, true
	}
	return nil, true
}

// collect deletes an object whose owners are all gone or waiting for it, or else drops those from its references.
func (r *round) collect(dependent *storage.Record) {
	references, policy := view(dependent).GetOwnerReferences(), metav1.DeletePropagationBackground
	var lost []types.UID
	for _, reference := range references {
		switch owner, known := r.owner(dependent, reference); {
		case owner == nil && known:
			lost = append(lost, reference.UID)
		case owner != nil && isDeleted(owner) && hasFinalizer(owner, metav1.FinalizerDeleteDependents):
			lost, policy = append(lost, reference.UID), metav1.DeletePropagationForeground
		}
	}
	switch {
	case lost == nil || isDeleted(dependent):
	case len(lost) == len(references):
		r.delete(dependent, policy)
	default:
		r.dropOwners(dependent.Key, lost...)
	}
}

func (r *round) dropOwners(key storage.Key, uids ...types.UID) {
	r.update(key, "", func(record *storage.Record) map[string]any {
		rest := slices.DeleteFunc(slices.Clone(jsonvalue.ListAt(record.Content, "metadata", "ownerReferences")), func(reference any) bool {
			return slices.Contains(uids, types.UID(jsonvalue.TextAt(reference, "uid")))
		})
		if len(rest) == 0 {
			return jsonvalue.With(record.Content, nil, "metadata", "ownerReferences")
		}
		return jsonvalue.With(record.Content, rest, "metadata", "ownerReferences")
	})
}

// release does what the finalizer of a deleted owner waits for.
func (r *round) release(owner *storage.Record) {
	uid := owner.Metadata("uid")
	switch {
	case !isDeleted(owner):
	case hasFinalizer(owner, metav1.FinalizerOrphanDependents):
		for dependent := range r.Server.Store().Latest().Dependents(uid) {
			r.dropOwners(dependent.Key, types.UID(uid))
		}
		r.removeFinalizer(owner.Key, metav1.FinalizerOrphanDependents)
	case hasFinalizer(owner, metav1.FinalizerDeleteDependents):
		for dependent := range r.Server.Store().Latest().Dependents(uid) {
			r.collect(dependent)
		}
		r.finishForeground(owner)
	}
}

func (r *round) finishForeground(owner *storage.Record) {
	uid := owner.Metadata("uid")
	for dependent := range r.Server.Store().Latest().Dependents(uid) {
		if slices.ContainsFunc(view(dependent).GetOwnerReferences(), func(reference metav1.OwnerReference) bool {
			return string(reference.UID) == uid && ptr.Deref(reference.BlockOwnerDeletion, false)
		}) {
			return
		}
	}
	if isDeleted(owner) {
		r.removeFinalizer(owner.Key, metav1.FinalizerDeleteDependents)
	}
}
