package workloads

import (
	"sort"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	kubecontroller "k8s.io/kubernetes/pkg/controller"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// syncReplicas does the work of the controllers of ReplicaSets and of ReplicationControllers.
func (r *round) syncReplicas(record *storage.Record) {
	replicas, _ := jsonvalue.At(record.Content, "spec", "replicas").(int64)
	status := appsv1.ReplicaSetStatus{Replicas: int32(replicas), ReadyReplicas: int32(replicas)}
	if r.follows(record) {
		r.adopt(record, pods)
		active := r.scalePods(record, int(replicas))
		status.Replicas = int32(len(active))
		status.ReadyReplicas = countReady(active)
	}
	status.ObservedGeneration = generationOf(record)
	status.FullyLabeledReplicas = status.Replicas
	status.AvailableReplicas = status.ReadyReplicas
	r.set(record.Key, encode(&status), "status")
	if owner := r.controllerOf(record); owner != nil {
		r.enqueue(owner.Key) // It has waited for this sync, even if the status is the same.
	}
}

// scalePods returns the active Pods once there are as many as are wanted, or as can be created.
func (r *round) scalePods(record *storage.Record, wanted int) []*corev1.Pod {
	active := r.activePods(record)
	if excess := len(active) - wanted; excess > 0 {
		sort.Stable(kubecontroller.ActivePods(active))
		for _, pod := range active[:excess] {
			r.remove(keyOf(pods, pod))
		}
		return active[excess:]
	}
	for len(active) < wanted {
		pod := r.createPod(record, podFor(record, templateOf(record)))
		if pod == nil {
			break
		}
		active = append(active, pod)
	}
	return active
}

func templateOf(record *storage.Record) *corev1.PodTemplateSpec {
	if record.Key.Resource == replicationControllers {
		return decode[corev1.ReplicationController](record).Spec.Template
	}
	return &decode[appsv1.ReplicaSet](record).Spec.Template
}

func countReady(all []*corev1.Pod) (ready int32) {
	for _, pod := range all {
		if podutil.IsPodReady(pod) {
			ready++
		}
	}
	return ready
}
