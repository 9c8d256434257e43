package report

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// A document is a whole plan, for programs. docs/plan.schema.json describes it.
type document struct {
	APIVersion string  `json:"apiVersion"`
	Kind       string  `json:"kind"`
	Verdict    verdict `json:"verdict"`
	Summary    string  `json:"summary"`
	// Unknown says why the verdict is unknown.
	Unknown      string            `json:"unknown,omitempty"`
	Failures     []documentFailure `json:"failures"`
	Risks        []documentRisk    `json:"risks"`
	Changes      []json.RawMessage `json:"changes"`
	Fixes        []*documentFix    `json:"fixes"`
	NotChecked   []string          `json:"notChecked"`
	MissingRoles []map[string]any  `json:"missingRoles,omitempty"`
}

type documentFailure struct {
	// Target is nil for the command itself.
	Target *plan.Target `json:"target,omitempty"`
	Reason string       `json:"reason"`
	Cause  string       `json:"cause"`
}

type documentRisk struct {
	plan.Risk
	Allowed   bool `json:"allowed"`
	FailsGate bool `json:"failsGate"`
}

// A documentFix has several targets if it is one for the whole run.
type documentFix struct {
	Targets []plan.Target `json:"targets"`
	plan.Fix
}

type documentView struct {
	out      *Printer
	head     *head
	document document
}

func (v *documentView) Add(c plan.Change) {
	encoded, _ := c.MarshalJSON() // Its objects were decoded from JSON.
	v.document.Changes = append(v.document.Changes, encoded)
	if c.Err != nil {
		v.addFailure(new(c.Target), string(c.Outcome), c.Err.Error())
	}
	v.addFixes(c.Target, slices.DeleteFunc(slices.Clone(c.Fixes), func(fix plan.Fix) bool { return fix.IsForRollout }))
}

func (v *documentView) addFailure(target *plan.Target, reason, cause string) {
	v.document.Failures = append(v.document.Failures, documentFailure{target, reason, cause})
}

func (v *documentView) addFixes(target plan.Target, fixes []plan.Fix) {
	for _, fix := range fixes {
		if known := v.sameAs(fix); known != nil {
			known.Targets = append(known.Targets, target)
		} else {
			v.document.Fixes = append(v.document.Fixes, &documentFix{Targets: []plan.Target{target}, Fix: fix})
		}
	}
}

// sameAs returns a fix for the whole run that has been added already, or nil.
func (v *documentView) sameAs(fix plan.Fix) *documentFix {
	for i := 0; fix.IsForRun() && i < len(v.document.Fixes); i++ {
		known := v.document.Fixes[i]
		if known.Description == fix.Description && slices.Equal(known.Effects, fix.Effects) {
			return known
		}
	}
	return nil
}

func (v *documentView) Close(ending Ending, aside io.Writer) {
	d, prediction := &v.document, ending.Prediction
	d.APIVersion = "ssa-sim/v1"
	d.Kind = "Plan"
	d.Verdict = v.head.judge(ending)
	d.Summary = v.head.verdict(ending)
	d.NotChecked = prediction.NotChecked
	d.MissingRoles = prediction.MissingRoles
	if ending.Unknown != nil {
		d.Unknown = ending.Unknown.Error()
	}
	for _, stuck := range prediction.StuckRollouts {
		v.addFailure(&stuck.Target, "rollout", stuckCause(stuck))
		v.addFixes(stuck.Target, stuck.Fixes)
	}
	if ending.Failure != "" {
		v.addFailure(nil, "command", ending.Failure)
	}
	gate := v.head.options.Gate
	for _, risk := range prediction.Risks {
		d.Risks = append(d.Risks,
			documentRisk{Risk: risk, Allowed: gate.Allows(risk), FailsGate: gate.FailsOn(risk) != ""})
	}
	d.Failures, d.Risks, d.Changes = orEmpty(d.Failures), orEmpty(d.Risks), orEmpty(d.Changes)
	d.Fixes, d.NotChecked = orEmpty(d.Fixes), orEmpty(d.NotChecked)
	encoded, _ := json.Marshal(d) // It holds only what can be encoded.
	v.out.raw(printable.JSON(encoded))
	printLines(aside, ending.failureLines())
}

// orEmpty spares a policy the test for null.
func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
