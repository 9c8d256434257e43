package workloads

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// noticeDisruption makes dirty the budgets of a Pod that an eviction has drawn on, or that allow none.
func (c *Controllers) noticeDisruption(pod *storage.Record) {
	for record := range c.store().Latest().List(disruptionBudgets, pod.Key.Namespace) {
		status := decode[policyv1.PodDisruptionBudget](record).Status
		isSpent := len(status.DisruptedPods) > 0 || status.DisruptionsAllowed == 0 ||
			status.CurrentHealthy < status.ExpectedPods
		if isSpent && covers(record, pod) {
			c.enqueue(record.Key)
		}
	}
}

func covers(budget, pod *storage.Record) bool {
	hasSelector := jsonvalue.At(budget.Content, "spec", "selector") != nil
	return hasSelector && selectorOf(budget).Matches(labels.Set(decode[corev1.Pod](pod).Labels))
}

// syncDisruptionBudget mirrors upstream's trySync.
func (r *round) syncDisruptionBudget(record *storage.Record) {
	budget := decode[policyv1.PodDisruptionBudget](record)
	r.set(record.Key, budget.Generation, "status", "observedGeneration")
	if budget.Spec.Selector == nil || !r.server.HasPods() ||
		!r.readSelected(pods, budget.Namespace, selectorOf(record)) {
		return
	}
	status := policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation}
	status.ExpectedPods, status.CurrentHealthy = r.countCovered(record)
	scaled := func(value *intstr.IntOrString) int32 {
		// The budget has been validated, so its value scales.
		count, _ := intstr.GetScaledValueFromIntOrPercent(value, int(status.ExpectedPods), true)
		return int32(count)
	}
	if budget.Spec.MaxUnavailable != nil {
		status.DesiredHealthy = max(status.ExpectedPods-scaled(budget.Spec.MaxUnavailable), 0)
	} else if budget.Spec.MinAvailable != nil {
		status.DesiredHealthy = scaled(budget.Spec.MinAvailable)
	}
	status.DisruptionsAllowed = max(status.CurrentHealthy-status.DesiredHealthy, 0)
	r.set(record.Key, encode(&status), "status")
}

// countCovered expects as many Pods as their workloads want.
func (r *round) countCovered(budget *storage.Record) (expected, healthy int32) {
	counted := sets.New[storage.Key]()
	for pod := range r.store().Latest().List(pods, budget.Key.Namespace) {
		if !covers(budget, pod) || !IsActive(pod.Content) {
			continue
		}
		if isReady(decode[corev1.Pod](pod)) {
			healthy++
		}
		if root := r.rootOf(pod); !counted.Has(root.Key) {
			counted.Insert(root.Key)
			_, wanted := countsOf(root.Content)
			expected += int32(wanted)
		}
	}
	return expected, healthy
}
