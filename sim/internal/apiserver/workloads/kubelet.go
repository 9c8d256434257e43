package workloads

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// startPod does the work of the scheduler and of the kubelet.
func (r *round) startPod(record *storage.Record) {
	pod := decode[corev1.Pod](record)
	if pod.Status.Phase != corev1.PodPending && pod.Status.Phase != "" {
		return
	}
	root := r.rootOf(record)
	if r.follows(root) {
		if !r.meetsNeeds(record, &pod.Spec) {
			return
		}
		if node := r.schedule(root, pod); node != "" {
			r.set(record.Key, node, "spec", "nodeName")
		}
		r.bindVolumeClaimsOf(pod)
	}
	r.edit(record.Key, func(object api.Object) api.Object {
		object = jsonvalue.With(object, r.now(), "status", "startTime")
		if pod.Spec.RestartPolicy != corev1.RestartPolicyAlways {
			return jsonvalue.With(object, string(corev1.PodSucceeded), "status", "phase")
		}
		var conditions []any
		for _, name := range []corev1.PodConditionType{corev1.PodScheduled, corev1.ContainersReady, corev1.PodReady} {
			conditions = append(conditions, r.condition(object, string(name), true, ""))
		}
		object = jsonvalue.With(object, conditions, "status", "conditions")
		return jsonvalue.With(object, string(corev1.PodRunning), "status", "phase")
	})
	r.locked(func(m *memory) { m.rolled.Insert(root.Key) })
	r.noticeRun(root, &pod.Spec)
}

// meetsNeeds reports whether a Pod has all that it needs, or may get it from something outside the simulator.
func (r *round) meetsNeeds(waiting *storage.Record, spec *corev1.PodSpec) bool {
	var risks []obstacle
	for _, n := range needsOf(waiting.Key.Namespace, spec) {
		cause := r.lack(n)
		if cause == nil {
			continue
		}
		lacking := obstacle{cause: cause, missing: n.object, need: &n}
		supplier := r.supplierOf(n.object)
		if supplier == "" {
			r.block(waiting, lacking)
			return false
		}
		lacking.cause = fmt.Errorf("%w, unless %s makes it", cause, supplier)
		risks = append(risks, lacking)
	}
	for _, risk := range risks {
		r.risk(waiting, risk)
	}
	return true
}
