package controllers

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/handlers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/workloads"
)

// reportReady answers a new spec of a kind whose controller the simulator lacks. A test's own operator sets its own
// conditions, so they are invented only for a cluster that is read through.
func (r *round) reportReady(commit storage.Commit) {
	hasController := workloads.Handles(commit.Key) || commit.Key.Resource == handlers.CRDs
	if commit.After == nil || isDeleted(commit.After) || hasController {
		return
	}
	generation := api.Wrap(commit.After.Content).GetGeneration()
	if commit.Before != nil && api.Wrap(commit.Before.Content).GetGeneration() == generation {
		return
	}
	ref := api.RefTo(commit.After.Content)
	kind := r.Server.Kinds().StoredAs(commit.Key.Resource)
	if kind == nil || !kind.Resource.Status {
		return
	}
	r.updateStatus(commit.Key, withGenerationObserved)
	if kind.Definition == nil || !r.Server.ReadsThrough() {
		return
	}
	r.updateStatus(commit.Key, r.withReadyCondition) // The schema prunes or refuses what it has no place for.
	r.notes = append(r.notes, api.Note{
		Kind:    api.AssumedReady,
		Subject: ref.String(),
		Text:    ref.String() + " is taken to become ready.",
	})
}

func (r *round) updateStatus(key storage.Key, edit func(api.Object) api.Object) {
	r.update(key, registry.Status, func(record *storage.Record) api.Object {
		if edited := edit(record.Content); !jsonvalue.SameMap(edited, record.Content) {
			return edited
		}
		return nil
	})
}

// withGenerationObserved answers a new spec as any controller would, so that whoever waits for that goes on. It adds no
// field, and leaves one alone that is no number, as that of an Argo Rollout is.
func withGenerationObserved(object api.Object) api.Object {
	observed, isNumber := jsonvalue.At(object, "status", "observedGeneration").(int64)
	generation := api.Wrap(object).GetGeneration()
	if !isNumber || observed >= generation {
		return object
	}
	return jsonvalue.With(object, generation, "status", "observedGeneration")
}

// withReadyCondition also drops the conditions for which kstatus, and so Helm, would wait or fail.
func (r *round) withReadyCondition(object api.Object) api.Object {
	conditions := slices.DeleteFunc(slices.Clone(jsonvalue.ListAt(object, "status", "conditions")), func(c any) bool {
		return slices.Contains([]string{"Ready", "Reconciling", "Stalled"}, jsonvalue.TextAt(c, "type"))
	})
	ready := api.Object{
		"type":               "Ready",
		"status":             "True",
		"reason":             "Simulated",
		"message":            "",
		"observedGeneration": api.Wrap(object).GetGeneration(),
		"lastTransitionTime": r.Server.Now().UTC().Format(time.RFC3339),
	}
	return jsonvalue.With(object, append(conditions, ready), "status", "conditions")
}

// stopPod ends a Pod's grace period, as its kubelet would.
func (r *round) stopPod(commit storage.Commit) {
	if commit.Key.Resource != pods || !isDeleted(commit.After) {
		return
	}
	if jsonvalue.At(commit.After.Content, "metadata", "deletionGracePeriodSeconds") != int64(0) {
		r.delete(commit.After, metav1.DeletePropagationBackground)
	}
}
