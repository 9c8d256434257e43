package controllers

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// A workload is an object whose status is to be that on a cluster where all goes well.
type workload struct {
	spec, status api.Object
	now          string
}

// readyStatuses give, for each kind, the fields of such a status, or nil to leave it alone.
var readyStatuses = map[string]func(workload) api.Object{
	"DaemonSet.apps":        workload.daemonSet,
	"Deployment.apps":       workload.deployment,
	"Job.batch":             workload.job,
	"PersistentVolumeClaim": workload.volumeClaim,
	"Pod":                   workload.pod,
	"ReplicaSet.apps":       workload.replicaSet,
	"ReplicationController": workload.replicaSet,
	"Service":               workload.service,
	"StatefulSet.apps":      workload.statefulSet,
}

// Ready returns a workload with the status that says that it is ready. Any other object comes back as it is.
func Ready(object api.Object, now time.Time) api.Object {
	kind := api.RefTo(object).GroupKind()
	readyStatus := readyStatuses[kind.String()]
	if readyStatus == nil || api.Metadata(object, "deletionTimestamp") != "" {
		return object
	}
	ready := readyStatus(workload{
		spec:   jsonvalue.MapAt(object, "spec"),
		status: jsonvalue.MapAt(object, "status"),
		now:    now.UTC().Format(time.RFC3339),
	})
	for name, value := range ready {
		object = jsonvalue.With(object, value, "status", name)
	}
	if kind.Group == "apps" || kind.Kind == "ReplicationController" {
		object = jsonvalue.With(object, jsonvalue.At(object, "metadata", "generation"), "status", "observedGeneration")
	}
	return object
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

// reportReady answers each change of a spec, so a test may still set a status of its own.
func (r *round) reportReady(commit storage.Commit) {
	if commit.After == nil || commit.Before != nil && hasSameSpec(commit.Before.Content, commit.After.Content) {
		return
	}
	r.update(commit.Key, registry.Status, func(record *storage.Record) api.Object {
		ready := withGenerationObserved(Ready(record.Content, r.Server.Now()))
		if !jsonvalue.SameMap(ready, record.Content) {
			return ready
		}
		return nil
	})
}

func hasSameSpec(a, b api.Object) bool {
	return api.Wrap(a).GetGeneration() == api.Wrap(b).GetGeneration() && jsonvalue.Equal(a["spec"], b["spec"])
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

func (w workload) deployment() api.Object {
	status := counts(w.spec["replicas"], "replicas", "updatedReplicas", "readyReplicas", "availableReplicas")
	status["unavailableReplicas"] = nil
	status["conditions"] = []any{
		w.condition("Available", "MinimumReplicasAvailable"),
		w.condition("Progressing", "NewReplicaSetAvailable"),
	}
	return status
}

func (w workload) statefulSet() api.Object {
	status := counts(w.spec["replicas"],
		"replicas", "updatedReplicas", "currentReplicas", "readyReplicas", "availableReplicas")
	status["currentRevision"] = w.status["updateRevision"]
	return status
}

func (w workload) replicaSet() api.Object {
	return counts(w.spec["replicas"], "replicas", "fullyLabeledReplicas", "readyReplicas", "availableReplicas")
}

func (w workload) daemonSet() api.Object {
	nodes, _ := w.status["desiredNumberScheduled"].(int64)
	status := counts(max(nodes, 1),
		"desiredNumberScheduled", "currentNumberScheduled", "updatedNumberScheduled", "numberReady", "numberAvailable")
	status["numberUnavailable"] = nil
	return status
}

func (w workload) job() api.Object {
	if w.spec["suspend"] == true || isTrue(w.status, "Complete") || isTrue(w.status, "Failed") {
		return nil
	}
	completions, _ := w.spec["completions"].(int64)
	completions = max(completions, 1)
	status := api.Object{
		"startTime":      cmp.Or(jsonvalue.TextAt(w.status, "startTime"), w.now),
		"completionTime": w.now,
		"succeeded":      completions,
		"active":         nil,
		"ready":          nil,
		"conditions": []any{
			w.condition("SuccessCriteriaMet", "CompletionsReached"),
			w.condition("Complete", "CompletionsReached"),
		},
	}
	if w.spec["completionMode"] == "Indexed" {
		status["completedIndexes"] = strings.TrimSuffix(fmt.Sprint("0-", completions-1), "-0")
	}
	return status
}

func (w workload) pod() api.Object {
	switch {
	case w.status["phase"] == "Succeeded" || w.status["phase"] == "Failed" || isTrue(w.status, "Ready"):
		return nil
	case w.spec["restartPolicy"] != "Always":
		return api.Object{"phase": "Succeeded"}
	}
	return api.Object{
		"phase":      "Running",
		"conditions": []any{w.condition("Ready", ""), w.condition("ContainersReady", "")},
	}
}

func (w workload) volumeClaim() api.Object {
	return api.Object{
		"phase":       "Bound",
		"accessModes": w.spec["accessModes"],
		"capacity":    jsonvalue.At(w.spec, "resources", "requests"),
	}
}

func (w workload) service() api.Object {
	if w.spec["type"] != "LoadBalancer" || jsonvalue.At(w.status, "loadBalancer", "ingress") != nil {
		return nil
	}
	return api.Object{"loadBalancer": api.Object{"ingress": []any{api.Object{"hostname": "load-balancer.invalid"}}}}
}

func (w workload) condition(conditionType, reason string) api.Object {
	since := w.now
	for _, known := range jsonvalue.ListAt(w.status, "conditions") {
		if jsonvalue.At(known, "type") == conditionType && jsonvalue.At(known, "status") == "True" {
			since = cmp.Or(jsonvalue.TextAt(known, "lastTransitionTime"), since)
		}
	}
	return api.Object{"type": conditionType, "status": "True", "reason": reason, "lastTransitionTime": since}
}

func counts(count any, fields ...string) api.Object {
	status := api.Object{}
	for _, name := range fields {
		status[name] = count
	}
	return status
}
