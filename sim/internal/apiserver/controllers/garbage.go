package controllers

import (
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// collectGarbage does the work of the garbage collector.
func (r *round) collectGarbage(commit storage.Commit) {
	// Looking for dependents lists every kind, which is not worth it for the Pods of a rollout, or for a volume.
	mayOwn := !r.byWorkloads.Has(commit) && commit.Key.Resource != persistentVolumes
	if mayOwn && commit.Before != nil && (commit.After == nil || isDeleted(commit.After)) {
		r.Server.ReadDependents(r.ctx, commit.Before)
	}
	if current := r.store.Peek(commit.Key); current != nil && !r.byWorkloads.Has(commit) {
		r.collect(current)
		r.release(current)
	}
	if commit.Before == nil {
		return
	}
	if commit.After == nil {
		for dependent := range r.dependents(commit.Before) {
			r.collect(dependent)
		}
	}
	for _, reference := range ownersOf(commit.Before) {
		if owner, _ := r.owner(commit.Before, reference); waitsFor(owner, metav1.FinalizerDeleteDependents) {
			r.finishForeground(owner)
		}
	}
}

func ownersOf(record *storage.Record) []metav1.OwnerReference {
	return api.Wrap(record.Content).GetOwnerReferences()
}

func (r *round) dependents(owner *storage.Record) iter.Seq[*storage.Record] {
	return r.store.Dependents(owner.Metadata("uid"))
}

// owner returns nil for an owner that is gone. known is false if that cannot be told.
func (r *round) owner(dependent *storage.Record, reference metav1.OwnerReference) (owner *storage.Record, known bool) {
	ref := api.Ref{APIVersion: reference.APIVersion, Kind: reference.Kind}.At(dependent.Key.Namespace, reference.Name)
	kind, err := r.Server.StoredKind(r.ctx, ref.GVK())
	if err != nil || kind.Resource.Namespaced && ref.Namespace == "" {
		return nil, false
	}
	found, err := r.Server.Lookup(r.ctx, ref, true)
	if found.Metadata("uid") == api.AssumedUID {
		return nil, false
	}
	if found.Metadata("uid") != string(reference.UID) {
		return nil, err == nil
	}
	return found, true
}

// collect mirrors upstream's attemptToDeleteItem. It deletes an object whose owners are all gone or waiting for it, or
// else drops those owners from its references.
func (r *round) collect(dependent *storage.Record) {
	if isDeleted(dependent) {
		return
	}
	references := ownersOf(dependent)
	var lost []types.UID
	isAwaited := false
	for _, reference := range references {
		owner, known := r.owner(dependent, reference)
		waits := waitsFor(owner, metav1.FinalizerDeleteDependents)
		if waits || owner == nil && known {
			lost = append(lost, reference.UID)
		}
		isAwaited = isAwaited || waits
	}
	switch {
	case lost == nil:
	case len(lost) < len(references):
		r.dropOwners(dependent.Key, lost...)
	case isAwaited:
		r.breakCycle(dependent)
		r.delete(dependent, metav1.DeletePropagationForeground)
	default:
		r.delete(dependent, metav1.DeletePropagationBackground)
	}
}

// breakCycle stops an object from blocking its owners, if one of its own dependents is waiting too. That dependent may
// be waiting for this very object.
func (r *round) breakCycle(object *storage.Record) {
	waits := func(dependent *storage.Record) bool { return waitsFor(dependent, metav1.FinalizerDeleteDependents) }
	if !slices.ContainsFunc(slices.Collect(r.dependents(object)), waits) {
		return
	}
	r.editOwners(object.Key, func(references []metav1.OwnerReference) []metav1.OwnerReference {
		for i := range references {
			references[i].BlockOwnerDeletion = new(false)
		}
		return references
	})
}

func (r *round) dropOwners(key storage.Key, uids ...types.UID) {
	r.editOwners(key, func(references []metav1.OwnerReference) []metav1.OwnerReference {
		return slices.DeleteFunc(references, func(o metav1.OwnerReference) bool { return slices.Contains(uids, o.UID) })
	})
}

func (r *round) editOwners(key storage.Key, edit func([]metav1.OwnerReference) []metav1.OwnerReference) {
	r.update(key, "", func(record *storage.Record) api.Object {
		edited := &unstructured.Unstructured{}
		if references := edit(ownersOf(record)); len(references) > 0 {
			edited.SetOwnerReferences(references)
		}
		path := []string{"metadata", "ownerReferences"}
		return jsonvalue.With(record.Content, jsonvalue.At(edited.Object, path...), path...)
	})
}

// release does what the finalizer of a deleted owner waits for.
func (r *round) release(owner *storage.Record) {
	switch {
	case waitsFor(owner, metav1.FinalizerOrphanDependents):
		for dependent := range r.dependents(owner) {
			r.dropOwners(dependent.Key, types.UID(owner.Metadata("uid")))
		}
		r.removeFinalizer(owner.Key, metav1.FinalizerOrphanDependents)
	case waitsFor(owner, metav1.FinalizerDeleteDependents):
		for dependent := range r.dependents(owner) {
			r.collect(dependent)
		}
		r.finishForeground(owner)
	}
}

func (r *round) finishForeground(owner *storage.Record) {
	blocks := func(reference metav1.OwnerReference) bool {
		return string(reference.UID) == owner.Metadata("uid") && ptr.Deref(reference.BlockOwnerDeletion, false)
	}
	for dependent := range r.dependents(owner) {
		if dependent.Key != owner.Key && slices.ContainsFunc(ownersOf(dependent), blocks) {
			return
		}
	}
	r.removeFinalizer(owner.Key, metav1.FinalizerDeleteDependents)
}
