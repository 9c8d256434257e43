package controllers

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/storage"
)

type object = map[string]any

// readyStatuses give, for each resource, the status of an object on a cluster where all goes well, or nil for none.
var readyStatuses = map[string]func(spec object, now string) object{
	"deployments.apps": func(spec object, now string) object {
		status := counts(spec["replicas"], "replicas", "updatedReplicas", "readyReplicas", "availableReplicas")
		status["conditions"] = conditions(now, "Available", "MinimumReplicasAvailable", "Progressing", "NewReplicaSetAvailable")
		return status
	},
	"statefulsets.apps": func(spec object, _ string) object {
		return counts(spec["replicas"], "replicas", "updatedReplicas", "currentReplicas", "readyReplicas", "availableReplicas")
	},
	"replicasets.apps":       replicaCounts,
	"replicationcontrollers": replicaCounts,
	"daemonsets.apps": func(object, string) object {
		return counts(int64(1), "desiredNumberScheduled", "currentNumberScheduled", "updatedNumberScheduled", "numberReady", "numberAvailable")
	},
	"jobs.batch": func(spec object, now string) object {
		completions, _ := spec["completions"].(int64)
		if spec["suspend"] == true {
			return nil
		}
		status := object{"startTime": now, "completionTime": now, "succeeded": max(completions, 1), "conditions": conditions(now, "SuccessCriteriaMet", "CompletionsReached", "Complete", "CompletionsReached")}
		if spec["completionMode"] == "Indexed" {
			status["completedIndexes"] = strings.TrimSuffix(fmt.Sprint("0-", max(completions, 1)-1), "-0")
		}
		return status
	},
	"pods": func(spec object, now string) object {
		if spec["restartPolicy"] != "Always" {
			return object{"phase": "Succeeded"}
		}
		return object{"phase": "Running", "conditions": conditions(now, "Ready", "", "ContainersReady", "")}
	},
	"persistentvolumeclaims": func(spec object, _ string) object {
		return object{"phase": "Bound", "accessModes": spec["accessModes"], "capacity": jsonvalue.At(spec, "resources", "requests")}
	},
	"services": func(spec object, _ string) object {
		if spec["type"] != "LoadBalancer" {
			return nil
		}
		return object{"loadBalancer": object{"ingress": []any{object{"hostname": "load-balancer.invalid"}}}}
	},
}

func replicaCounts(spec object, _ string) object {
	return counts(spec["replicas"], "replicas", "fullyLabeledReplicas", "readyReplicas", "availableReplicas")
}

func counts(count any, fields ...string) object {
	status := object{}
	for _, name := range fields {
		status[name] = count
	}
	return status
}

// conditions takes pairs of a type and a reason.
func conditions(now string, pairs ...string) (all []any) {
	for pair := range slices.Chunk(pairs, 2) {
		all = append(all, object{"type": pair[0], "status": "True", "reason": pair[1], "lastTransitionTime": now})
	}
	return all
}

// reportReady answers each change of a spec, so a test may still set a status of its own.
func (r *round) reportReady(commit storage.Commit) {
	ready := readyStatuses[commit.Key.Resource.String()]
	if ready == nil || commit.After == nil || commit.Before != nil && jsonvalue.Equal(commit.Before.Content["spec"], commit.After.Content["spec"]) &&
		view(commit.Before).GetGeneration() == view(commit.After).GetGeneration() {
		return
	}
	r.update(commit.Key, registry.Status, func(record *storage.Record) object {
		status := ready(jsonvalue.MapAt(record.Content, "spec"), r.Server.Now().UTC().Format(time.RFC3339))
		if status == nil || isDeleted(record) {
			return nil
		}
		status["observedGeneration"] = view(record).GetGeneration() // It is dropped where a status has no such field.
		merged := maps.Clone(jsonvalue.MapAt(record.Content, "status"))
		maps.Copy(merged, status)
		return jsonvalue.With(record.Content, merged, "status")
	})
}
