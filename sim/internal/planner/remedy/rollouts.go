package remedy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/plan/diff"
)

// proposeForRollouts gives each rollout that cannot finish the fixes that are worth a trial.
func (r Run) proposeForRollouts(ctx context.Context, subjects []*Subject) {
	for _, s := range subjects {
		if s.Problem != nil {
			s.apart = r.proposals(*s.Problem)
		}
	}
	r.proposeQuotas(ctx, subjects)
}

func (r Run) proposals(problem sim.Problem) (fixes []Fix) {
	switch {
	case problem.RefusedBy == "PodSecurity":
		return []Fix{r.secure(problem)}
	case problem.RefusedBy == "ResourceQuota" && canSurge(problem.Object):
		return []Fix{r.withoutSurge(problem)}
	case problem.Needs != nil:
		return []Fix{r.supply(problem)}
	}
	return nil
}

// extend adds to each fix of a round what removes the next obstacle of its rollout, and reports whether it has to any.
func (r Run) extend(subjects []*Subject, round int, ending Ending) (hasExtended bool) {
	for _, s := range subjects {
		next := ending.problemOf(s.Ref)
		if s.Problem == nil || round >= len(s.apart) || next == nil {
			continue
		}
		fix := &s.apart[round]
		for _, more := range r.proposals(*next) {
			if strings.Contains(fix.Description, more.Description) {
				continue
			}
			fix.Description += " " + more.Description
			fix.Steps = slices.Concat(fix.Steps, more.Steps)
			fix.known = slices.Concat(fix.known, more.known)
			*fix = r.withEdits(*fix, s.Ref, more.edits)
			hasExtended = true
		}
	}
	return hasExtended
}

func (r Run) manifestOf(ref api.Ref) api.Object {
	for _, manifest := range r.Manifests {
		if api.RefTo(manifest).Key() == ref.Key() {
			return manifest
		}
	}
	return nil
}

// withEdits adds edits to the fix for a workload. Its Manifest is only ever that workload's.
func (r Run) withEdits(fix Fix, workload api.Ref, edits map[api.Key]deploy.Edit) Fix {
	fix.edits = composed(fix.edits, edits)
	if edit, manifest := fix.edits[workload.Key()], r.manifestOf(workload); edit != nil && manifest != nil {
		fix.Manifest = edit(manifest)
	}
	return fix
}

func (r Run) edit(workload api.Ref, fix Fix, edit deploy.Edit) Fix {
	fix.Kind = Edit
	return r.withEdits(fix, workload, map[api.Key]deploy.Edit{workload.Key(): edit})
}

func canSurge(workload api.Object) bool {
	surge := jsonvalue.At(workload, "spec", "strategy", "rollingUpdate", "maxSurge")
	return surge != nil && surge != int64(0) && api.Wrap(workload).GetGeneration() > 1
}

func (r Run) withoutSurge(problem sim.Problem) Fix {
	fix := Fix{
		Description: "Set .spec.strategy.rollingUpdate to {maxSurge: 0, maxUnavailable: 1} in the manifest.",
		known:       []string{"changes .spec.strategy.rollingUpdate", "restarts the Pods with one fewer at a time"},
	}
	return r.edit(problem.Workload, fix, func(manifest api.Object) api.Object {
		limits := api.Object{"maxSurge": int64(0), "maxUnavailable": int64(1)}
		return jsonvalue.With(manifest, limits, "spec", "strategy", "rollingUpdate")
	})
}

// A requirement is a part of a securityContext. The server's refusal has its hint if a Pod lacks it.
type requirement struct {
	hint  string
	path  []string
	value any
}

var (
	podRequirements = []requirement{
		{"runAsNonRoot != true", []string{"runAsNonRoot"}, true},
		{"seccompProfile (", []string{"seccompProfile"}, api.Object{"type": "RuntimeDefault"}},
	}
	containerRequirements = []requirement{
		{"privileged (", []string{"privileged"}, false},
		{"allowPrivilegeEscalation != false", []string{"allowPrivilegeEscalation"}, false},
		{"unrestricted capabilities", []string{"capabilities", "drop"}, []any{"ALL"}},
	}
)

func (r Run) secure(problem sim.Problem) Fix {
	var added []string
	lacking := func(all []requirement, of string) (found []requirement) {
		for _, one := range all {
			if strings.Contains(problem.Cause.Error(), one.hint) {
				found = append(found, one)
				added = append(added,
					fmt.Sprintf("%s: %s for %s", strings.Join(one.path, "."), diff.Flow(one.value), of))
			}
		}
		return found
	}
	ofPod, ofContainers := lacking(podRequirements, "the Pod"), lacking(containerRequirements, "each container")
	fix := Fix{
		Description: "Give the manifest the securityContext that the level asks for: " +
			strings.Join(added, ", ") + ".",
		known: []string{"changes the securityContext, and restarts the Pods: the image must be able to run with it"},
	}
	path := kinds.PodSpecPath(problem.Workload.Kind)
	return r.edit(problem.Workload, fix, func(manifest api.Object) api.Object {
		spec := meeting(jsonvalue.MapAt(manifest, path...), ofPod)
		for _, field := range []string{"initContainers", "containers"} {
			containers := slices.Clone(jsonvalue.ListAt(spec, field))
			for i, container := range containers {
				containers[i] = meeting(jsonvalue.MapAt(container), ofContainers)
			}
			if containers != nil {
				spec = jsonvalue.With(spec, containers, field)
			}
		}
		return jsonvalue.With(manifest, spec, path...)
	})
}

func meeting(holder api.Object, requirements []requirement) api.Object {
	for _, one := range requirements {
		holder = jsonvalue.With(holder, one.value, append([]string{"securityContext"}, one.path...)...)
	}
	return holder
}
