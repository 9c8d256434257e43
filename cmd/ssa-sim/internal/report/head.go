package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// A head is the top of a report: the verdict, and a line for each thing that a reviewer must not miss. All its lines
// are safe to print.
type head struct {
	options  PlanOptions
	failures []string
	// changed has the objects that are created or configured.
	changed []plan.Target
}

func (h *head) add(c plan.Change) {
	switch {
	case c.Err != nil:
		h.failures = append(h.failures, printable.Text(fmt.Sprintf("%s: %v%s", c.Outcome, c.Target, causeInBrief(c))))
	case c.Outcome == sim.Created || c.Outcome == sim.Configured:
		h.changed = append(h.changed, c.Target)
	}
}

// longestCause bounds the cause in a line, and longestRisk the text of a risk, such as the script of a hook.
const (
	longestCause = 300
	longestRisk  = 500
)

func causeInBrief(c plan.Change) string {
	if c.Conflicts == nil {
		return ": " + shorten(oneLine(c.Err.Error()), longestCause)
	}
	text := fmt.Sprintf("%s is owned by %s", c.Conflicts[0].Path, c.Conflicts[0].Manager)
	if len(c.Conflicts) > 1 {
		text += fmt.Sprintf(", and %d more", len(c.Conflicts)-1)
	}
	return ", " + shorten(text, longestCause)
}

func shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// A verdict says in a word how a plan ends.
type verdict string

const (
	passes  verdict = "passes"
	fails   verdict = "fails"
	unknown verdict = "unknown"
)

func (h *head) judge(e Ending) verdict {
	switch {
	case e.Unknown != nil:
		return unknown
	case e.Failure != "" || e.Prediction.Tally.Failed() || h.options.Gate.Stops(e.Prediction):
		return fails
	}
	return passes
}

// verdict never reads as an all-clear for a command that failed, or whose result is unknown.
func (h *head) verdict(e Ending) string {
	tally := func(title string) string { return sentence(e.Prediction.Tally, title, h.options.Deleted) }
	var causes []string
	for _, class := range h.options.Gate.Causes(e.Prediction) {
		causes = append(causes, string(class))
	}
	switch {
	case e.Unknown != nil:
		return tally("Plan: unknown. So far")
	case e.Prediction.Tally.Failed():
		return tally("Plan") + " It fails."
	case e.Failure != "":
		return tally("Plan: the command fails. Until then")
	case causes != nil:
		return tally("Plan") + " It fails the gate on " + strings.Join(causes, " and ") + "."
	}
	return tally("Plan") + " It passes."
}

// lines returns what fails, and then the risks. The grave ones must stand out.
func (h *head) lines(e Ending) (grave, others []string) {
	grave = slices.Clone(h.failures)
	for _, stuck := range e.Prediction.StuckRollouts {
		grave = append(grave, printable.Text(fmt.Sprintf("cannot finish: %v: %s", stuck.Target, stuckCause(stuck))))
	}
	graveClasses := []plan.RiskClass{plan.DataLossRisk, plan.DeletionRisk, plan.PruneRisk, plan.ReplacementRisk}
	for _, group := range h.grouped(e.Prediction.Risks) {
		if slices.Contains(graveClasses, group.class) {
			grave = append(grave, group.lines()...)
		} else {
			others = append(others, group.lines()...)
		}
	}
	return grave, others
}

func stuckCause(stuck plan.StuckRollout) string {
	cause := oneLine(stuck.Cause)
	if stuck.IsUndone {
		return cause + ". The command then undoes it"
	}
	if stuck.Wanted > 0 {
		return fmt.Sprintf("%s. %d of %d Pods would remain", cause, stuck.Remaining, stuck.Wanted)
	}
	return cause
}

// A riskLine is what is said of one or more objects.
type riskLine struct {
	class       plan.RiskClass
	label, text string
}

type riskGroup struct {
	riskLine
	targets []string
}

var labels = map[plan.RiskClass]string{
	plan.DataLossRisk:    "data loss",
	plan.PruneRisk:       "risk of pruning",
	plan.ReplacementRisk: "replaced",
	plan.RestartRisk:     "restarts",
	plan.ScaleRisk:       "scales",
	plan.OtherRisk:       "risk",
}

func (h *head) lineOf(risk plan.Risk) riskLine {
	class := risk.Classes[0]
	line := riskLine{
		class: class,
		label: cmp.Or(labels[class], string(class)),
		text:  shorten(oneLine(risk.Text), longestRisk),
	}
	if class == plan.DeletionRisk {
		line.label = h.options.Deleted
	}
	if h.options.Gate.Allows(risk) {
		line.label += " (allowed)"
	} else if h.options.Gate.FailsOn(risk) != "" {
		line.label += " (fails the gate)"
	}
	return line
}

func (h *head) grouped(risks []plan.Risk) (groups []*riskGroup) {
	byLine := map[riskLine]*riskGroup{}
	for _, risk := range risks {
		line := h.lineOf(risk)
		if byLine[line] == nil {
			byLine[line] = &riskGroup{riskLine: line}
			groups = append(groups, byLine[line])
		}
		byLine[line].targets = append(byLine[line].targets, risk.Target.String())
	}
	return groups
}

// mostApart is the number of objects up to which the same risk gets a line for each. Whatever goes always does.
const mostApart = 50

func (g *riskGroup) lines() (lines []string) {
	targets := g.targets
	goes := g.text == "" || g.class == plan.DataLossRisk || g.class == plan.PruneRisk
	if len(targets) > mostApart && !goes || g.class == plan.WarningRisk || g.class == plan.TakeoverRisk {
		targets = []string{few(targets)}
	}
	for _, target := range targets {
		lines = append(lines, printable.Text(strings.TrimSuffix(g.label+": "+target+": "+g.text, ": ")))
	}
	return lines
}

func few(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// rest counts the changes of which nothing has been said, if something has of others.
func (h *head) rest(e Ending) []string {
	mentioned := sets.New[plan.Target]()
	for _, risk := range e.Prediction.Risks {
		mentioned.Insert(risk.Target)
	}
	for _, stuck := range e.Prediction.StuckRollouts {
		mentioned.Insert(stuck.Target)
	}
	others := len(slices.DeleteFunc(slices.Clone(h.changed), mentioned.Has))
	if others == 0 || len(mentioned)+len(h.failures) == 0 {
		return nil
	}
	return []string{count(others, "other change")}
}

// closingLines are those that are about no one change.
func closingLines(e Ending) (lines []string) {
	for _, aside := range e.Prediction.Asides {
		lines = append(lines, printable.Text(aside))
	}
	for _, what := range e.Prediction.NotChecked {
		lines = append(lines, "not checked: "+printable.Text(what))
	}
	return lines
}
