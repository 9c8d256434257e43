package plan

import (
	"context"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/journal"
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
}

// A Risk is something that may go wrong, but need not make the deploy fail.
type Risk struct {
	Target Target
	Text   string
}

// addProblems takes those that are left at the end, and those that a client has waited for in vain. A workload that was
// stuck before fails only such a client.
func (p *predictor) addProblems(left, awaited []sim.Problem) {
	isAmong := func(problems []sim.Problem, workload api.Ref) bool {
		return slices.ContainsFunc(problems, func(o sim.Problem) bool { return o.IsCertain && o.Workload == workload })
	}
	for _, problem := range left {
		switch {
		case !problem.IsCertain:
			p.addRisks([]Risk{{Target: problem.Workload, Text: p.causeOf(problem)}})
		case !problem.IsUntouched || isAmong(awaited, problem.Workload):
			p.addStuck(problem, false)
		}
	}
	for _, problem := range awaited {
		if !isAmong(left, problem.Workload) {
			p.addStuck(problem, true)
		}
	}
}

func (p *predictor) causeOf(problem sim.Problem) string {
	if p.options.ShowSecrets {
		return problem.Cause.Error()
	}
	return p.secrets.MaskRefusal(problem.Cause).Error()
}

func (p *predictor) addStuck(problem sim.Problem, isUndone bool) {
	p.prediction.Tally.StuckRollouts++
	p.prediction.StuckRollouts = append(p.prediction.StuckRollouts, StuckRollout{
		Target:    problem.Workload,
		Cause:     p.causeOf(problem),
		Remaining: int(problem.Ready),
		Wanted:    int(problem.Wanted),
		IsUndone:  isUndone,
	})
}

func (p *predictor) addRisks(risks []Risk) {
	p.prediction.Tally.Risks += len(risks)
	p.prediction.Risks = append(p.prediction.Risks, risks...)
}

// risksOf finds those that a journal shows. It is safe for concurrent use.
func (p *predictor) risksOf(ctx context.Context, summary journal.Summary) (risks []Risk) {
	for _, ref := range summary.Terminating {
		risks = append(risks, Risk{Target: ref, Text: "it is being deleted already, and goes once its finalizers let it"})
	}
	for _, record := range summary.Records {
		if record.Ref.IsCRD() && record.Result.Outcome == sim.Configured {
			risks = append(risks, p.lossesTo(ctx, record.Result.Previous.Object, record.Result.Object.Object)...)
		}
	}
	return risks
}
