package sim

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/workloads"
)

// A Problem is something that keeps the Pods of a Workload from running. It has a Cause, and IsCertain is false if
// something outside the simulator may remove that.
type Problem = workloads.Problem

// Problems returns what keeps the workloads that have been written from running. It needs [Options.ReadyWorkloads].
func (s *Simulator) Problems() []Problem {
	if s.controllers.Workloads == nil {
		return nil
	}
	return s.controllers.Workloads.Problems()
}

// IsWorkload reports a built-in kind that has Pods, or is one.
func IsWorkload(kind schema.GroupVersionKind) bool { return workloads.IsWorkload(kind) }

// IsFinished is false for an object that a tool would go on waiting for, such as a Deployment that is not rolled out.
func IsFinished(object *unstructured.Unstructured) bool { return workloads.IsFinished(object.Object) }

// TimeOut lets the deadline of a workload pass: a Deployment stops progressing, and a Job or a bare Pod fails.
func (s *Simulator) TimeOut(ctx context.Context, object *unstructured.Unstructured) {
	record, _ := s.server.Lookup(ctx, api.RefTo(object.Object), true) // What cannot be read is left alone.
	if record != nil && s.controllers.Workloads != nil {
		s.controllers.Workloads.TimeOut(record.Key)
	}
}

// EmptyNamespaces deletes the contents of some namespaces that are being deleted. A simulator that has both a
// [Source] and workloads leaves that to its caller. The result has what was affected.
func (s *Simulator) EmptyNamespaces(ctx context.Context, names ...string) Result {
	caused, notes := s.controllers.EmptyNamespaces(ctx, names)
	return Result{Affected: s.affected(nil, caused), Notes: notes}
}

// A Need is an Object that the Pods of a workload lack, or the Keys that it lacks if it Exists.
type Need = workloads.Need

// PeakUsage returns the most that has been used of a ResourceQuota. It needs [Options.ReadyWorkloads].
func (s *Simulator) PeakUsage(namespace, name string) corev1.ResourceList {
	if s.controllers.Workloads == nil {
		return nil
	}
	return s.controllers.Workloads.PeakUsage(namespace, name)
}
