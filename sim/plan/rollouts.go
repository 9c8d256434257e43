package plan

import (
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/remedy"
)

// A StuckRollout is a workload whose Pods cannot all be created or started.
type StuckRollout struct {
	Target Target
	// Cause is in the words of the server, or of the kubelet.
	Cause string
	// Remaining of the Wanted Pods would be ready at the end, old ones included. Wanted is 0 for a kind that runs to
	// completion.
	Remaining, Wanted int
	// IsUndone is set if the tool has given up, and has then rolled the workload back or deleted it.
	IsUndone bool
	// Fixes also stand in the workload's change, if it has one.
	Fixes []Fix
}

func isCertainAmong(problems []sim.Problem, workload api.Ref) bool {
	return slices.ContainsFunc(problems, func(p sim.Problem) bool { return p.IsCertain && p.Workload == workload })
}

// stuckAmong takes the problems that are left at the end, and those that a client has waited for in vain. A workload
// that was stuck before fails only such a client.
func stuckAmong(left, awaited []sim.Problem) (stuck []sim.Problem) {
	for _, problem := range left {
		if problem.IsCertain && (!problem.IsUntouched || isCertainAmong(awaited, problem.Workload)) {
			stuck = append(stuck, problem)
		}
	}
	for _, problem := range awaited {
		if !isCertainAmong(left, problem.Workload) {
			stuck = append(stuck, problem)
		}
	}
	return stuck
}

func (p *predictor) addProblems(left, awaited []sim.Problem) {
	for _, problem := range left {
		if !problem.IsCertain {
			p.addRisks([]Risk{otherRisk(problem.Workload, p.causeOf(problem))})
		}
	}
	for _, problem := range stuckAmong(left, awaited) {
		p.stuck = append(p.stuck, &remedy.Subject{Ref: problem.Workload, Problem: &problem})
		p.prediction.Tally.StuckRollouts++
		p.prediction.StuckRollouts = append(p.prediction.StuckRollouts, StuckRollout{
			Target:    problem.Workload,
			Cause:     p.causeOf(problem),
			Remaining: int(problem.Ready),
			Wanted:    int(problem.Wanted),
			IsUndone:  !isCertainAmong(left, problem.Workload),
		})
	}
}

func (p *predictor) causeOf(problem sim.Problem) string {
	if p.options.ShowSecrets {
		return problem.Cause.Error()
	}
	return p.secrets.MaskRefusal(problem.Cause).Error()
}
