package conformance

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/testing/essence"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/scenario"
)

type object = map[string]any

// An answer is what a request got, from either side or from a recording.
type answer struct {
	Outcome  sim.Outcome    `json:"outcome"`
	Object   object         `json:"object"`
	Status   *metav1.Status `json:"status"`
	Warnings []string       `json:"warnings"`
}

func answerOf(e scenario.Exchange) answer {
	a := answer{Outcome: e.Result.Outcome, Warnings: e.Result.Warnings}
	if e.Err != nil {
		status := sim.StatusOf(e.Err)
		a.Status = &status
	} else if a.Outcome != sim.Deleted {
		a.Object = e.Result.Object.Object
	}
	return a
}

// essence returns what two servers must agree on. The wording of a refusal is
// left out, unless it is a conflict. requested is the text of the scenario's requests.
func (a answer) essence(requested string) object {
	warnings := []any{}
	for _, warning := range slices.Sorted(slices.Values(a.Warnings)) {
		warnings = append(warnings, warning)
	}
	agreed := object{"outcome": string(a.Outcome), "warnings": warnings, "object": essence.Of(a.Object, requested)}
	if a.Status != nil {
		agreed["code"] = int64(a.Status.Code)
	}
	if a.Outcome == sim.Conflict {
		agreed["conflict"] = essence.OfConflict(*a.Status)
	}
	return agreed
}
