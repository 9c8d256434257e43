package workloads

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// bindVolumeClaim takes a volume to be there for every claim.
func (r *round) bindVolumeClaim(record *storage.Record) {
	spec := record.Content["spec"]
	r.edit(record.Key, func(claim api.Object) api.Object {
		claim = jsonvalue.With(claim, string(corev1.ClaimBound), "status", "phase")
		claim = jsonvalue.With(claim, jsonvalue.At(spec, "accessModes"), "status", "accessModes")
		return jsonvalue.With(claim, jsonvalue.At(spec, "resources", "requests"), "status", "capacity")
	})
}

// bindVolumeClaimsOf is for the claims that have waited for their first consumer.
func (r *round) bindVolumeClaimsOf(pod *corev1.Pod) {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		key := storage.Key{
			Resource:  volumeClaims,
			Namespace: pod.Namespace,
			Name:      volume.PersistentVolumeClaim.ClaimName,
		}
		if claim := r.store().Peek(key); claim != nil && !IsFinished(claim.Content) {
			r.bindVolumeClaim(claim)
		}
	}
}

func (r *round) provideLoadBalancer(record *storage.Record) {
	if !IsFinished(record.Content) {
		r.set(record.Key, []any{api.Object{"hostname": "load-balancer.invalid"}}, "status", "loadBalancer", "ingress")
	}
}
