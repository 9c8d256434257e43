package controllers

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/handlers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// ownFinalizers are those that the controllers here remove.
var ownFinalizers = []string{
	metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents, apiextensionsv1.CustomResourceCleanupFinalizer,
	volumeClaimProtection, volumeProtection, attributesProtection, string(corev1.FinalizerKubernetes),
}

// finalizeForOthers removes, from an object that has just been deleted, the finalizers of the controllers that only
// the real cluster has. Otherwise whoever waits for the deletion would wait for ever.
func (r *round) finalizeForOthers(commit storage.Commit) {
	isDeletedAgain := commit.Before == commit.After
	if !isDeleted(commit.After) || isDeleted(commit.Before) && !isDeletedAgain {
		return
	}
	r.removeOtherFinalizers(commit.Key, "", "metadata", "finalizers")
	if commit.Key.Resource == handlers.Namespaces {
		r.removeOtherFinalizers(commit.Key, "finalize", "spec", "finalizers")
	}
}

func (r *round) removeOtherFinalizers(key storage.Key, subresource string, path ...string) {
	r.update(key, subresource, func(record *storage.Record) api.Object {
		all := jsonvalue.ListAt(record.Content, path...)
		own := []any{}
		for _, finalizer := range all {
			name, _ := finalizer.(string)
			if slices.Contains(ownFinalizers, name) {
				own = append(own, name)
				continue
			}
			text := fmt.Sprintf("The finalizer %s was removed in place of its controller.", name)
			r.notes = append(r.notes, api.Note{Kind: api.FinalizerRemoved, Subject: name, Text: text})
		}
		if len(own) == len(all) {
			return nil
		}
		return jsonvalue.With(record.Content, own, path...)
	})
}
