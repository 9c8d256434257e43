package plan

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/journal"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
)

// warningsOfOtherTools say where the result depends on whether ssa-sim or the tool itself sends the apply.
func (r *run) warningsOfOtherTools(ctx context.Context, record journal.Record) []string {
	tool := r.deploy.Tool.Name()
	if tool == "" && record.Err == nil {
		return warningsOfKubectl(readthrough.Trial(ctx), record)
	}
	isPlainApply := r.backend.Markers == MarkersAsData && record.Request.Verb == sim.Apply
	if isPlainApply && deploy.WasInterrupted(record.Request, api.Unwrap(record.Result.Previous)) {
		return []string{"an apply with markers by this manager was cut short, and " + tool +
			" deletes the fields that it had taken: run it under ssa-sim exec, which gives them back first"}
	}
	return nil
}

// warningsOfKubectl are for a plan that names no tool, whose user may well go on to run kubectl.
func warningsOfKubectl(ctx context.Context, record journal.Record) []string {
	migrated, from := deploy.MigratedByKubectl(record.Result.Object.Object, record.Request.Manager)
	if from == nil {
		return nil
	}
	fork := record.Then.Fork()
	if _, err := fork.Simulator.Load(api.Wrap(migrated)); err != nil {
		return nil
	}
	result, err := fork.Write(ctx, record.Request)
	var paths []string
	for _, field := range explain(record.Request, result.Result, err, marker.Editor{Syntax: fork.Syntax}).Pruned {
		isKubectlsOwn := strings.HasSuffix(field.Path, corev1.LastAppliedConfigAnnotation)
		if !isKubectlsOwn && field.Path != ".metadata.annotations" {
			paths = append(paths, field.Path)
		}
	}
	if paths == nil {
		return nil
	}
	return []string{fmt.Sprintf(
		"kubectl apply --server-side would also adopt the fields of %s, and delete %s: plan with --tool kubectl",
		strings.Join(from, " and "), unchecked.Few(paths))}
}

// findMisplaced finds the signs of a wrong namespace or a wrong dump, either of which would plan every object as new,
// and so find no conflict. Only a dump from kubectl needs that: any other makes such objects unknown.
func (r *run) findMisplaced() map[api.Key]string {
	if !r.source.IsFromKubectl() || len(r.inputs) == 0 {
		return nil
	}
	live := readthrough.DumpOf(r.cluster)
	elsewhere := map[api.Key]string{}
	for _, e := range live.Entries {
		if r.inputs[e.Ref.Key()] == nil {
			elsewhere[e.Ref.At("", e.Ref.Name).Key()] = e.Ref.Key().Namespace
		}
	}
	warnings := map[api.Key]string{}
	anyFound := false
	for key, m := range r.inputs {
		other := elsewhere[m.Ref.At("", m.Ref.Name).Key()]
		if live.Find(m.Ref) != nil {
			anyFound = true
		} else if other != "" {
			warnings[key] = fmt.Sprintf("it is planned as new, but the dump has an object of this kind and name "+
				"in the namespace %q: is -n missing?", other)
		}
	}
	if !anyFound && len(warnings) == 0 && len(live.Entries) > 0 {
		first := r.deploy.Manifests[0].Ref.Key()
		warnings[first] = "the dump has none of the objects, so all are planned as new: is it the right one?"
	}
	return warnings
}
