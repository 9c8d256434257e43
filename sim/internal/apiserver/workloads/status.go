package workloads

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// This file reads a status as the tools that wait do.

// IsActive is false for an object that is being deleted, and for a Pod that has ended.
func IsActive(object api.Object) bool {
	phase := jsonvalue.At(object, "status", "phase")
	hasEnded := phase == string(corev1.PodSucceeded) || phase == string(corev1.PodFailed)
	return !hasEnded && api.Metadata(object, "deletionTimestamp") == ""
}

func numberAt(object api.Object, path ...string) int64 {
	number, _ := jsonvalue.At(object, path...).(int64)
	return number
}

// countsOf returns how many Pods of a workload are ready, and how many it wants.
func countsOf(workload api.Object) (ready, wanted int64) {
	switch api.RefTo(workload).Kind {
	case "DaemonSet":
		return numberAt(workload, "status", "numberReady"), numberAt(workload, "status", "desiredNumberScheduled")
	case "Pod":
		return 0, 1
	}
	return numberAt(workload, "status", "readyReplicas"), numberAt(workload, "spec", "replicas")
}

// IsFinished is false for an object that a tool would go on waiting for.
func IsFinished(object api.Object) bool {
	ready, wanted := countsOf(object)
	status := func(name string) int64 { return numberAt(object, "status", name) }
	strategy := jsonvalue.MapAt(object, "spec", "updateStrategy")
	staysOld := strategy["type"] == "OnDelete" || numberAt(strategy, "rollingUpdate", "partition") > 0
	switch api.RefTo(object).GroupKind().String() {
	case "Deployment.apps":
		isRolledOut := status("updatedReplicas") == wanted && status("replicas") == wanted
		return jsonvalue.At(object, "spec", "paused") == true || isRolledOut && ready >= wanted
	case "StatefulSet.apps":
		return ready >= wanted && (staysOld || status("updatedReplicas") >= wanted)
	case "DaemonSet.apps":
		return ready >= wanted && (staysOld || status("updatedNumberScheduled") >= wanted)
	case "ReplicaSet.apps", "ReplicationController":
		return ready >= wanted
	case "Job.batch":
		isSuspended := jsonvalue.At(object, "spec", "suspend") == true
		return isSuspended || hasCondition(object, "Complete") || hasCondition(object, "Failed")
	case "Pod":
		return !IsActive(object) || hasCondition(object, "Ready")
	case "PersistentVolumeClaim":
		return jsonvalue.At(object, "status", "phase") == string(corev1.ClaimBound)
	case "Service":
		isLoadBalancer := jsonvalue.At(object, "spec", "type") == string(corev1.ServiceTypeLoadBalancer)
		return !isLoadBalancer || jsonvalue.At(object, "status", "loadBalancer", "ingress") != nil
	}
	return conditionOf(object, "Ready") == nil || hasCondition(object, "Ready")
}

// TimeOut gives a workload that is stuck the status with which a tool stops waiting for it, if its kind has one.
func (c *Controllers) TimeOut(key storage.Key) {
	c.server.Rewrite(key, func(object api.Object) api.Object {
		switch key.Resource {
		case deployments:
			conditions := []any{c.condition(object, "Progressing", false, deploymentutil.TimedOutReason)}
			if available := conditionOf(object, "Available"); available != nil {
				conditions = append(conditions, available)
			}
			return jsonvalue.With(object, conditions, "status", "conditions")
		case jobs:
			failed := c.condition(object, "Failed", true, batchv1.JobReasonDeadlineExceeded)
			return jsonvalue.With(object, []any{failed}, "status", "conditions")
		case pods:
			if metav1.GetControllerOfNoCopy(api.Wrap(object)) == nil {
				return jsonvalue.With(object, string(corev1.PodFailed), "status", "phase")
			}
		}
		return object
	})
}
