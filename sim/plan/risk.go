package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/apiclient"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/journal"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
)

// A Risk is something that a reviewer should know of, and that need not make the deploy fail.
type Risk struct {
	// Classes has the gravest first.
	Classes []RiskClass `json:"classes"`
	Target  Target      `json:"target"`
	// Text is a clause. It is empty where the class says it all.
	Text string `json:"text,omitempty"`
}

// A RiskClass is a sort of [Risk].
type RiskClass string

// The classes of risk.
const (
	// DataLossRisk is for what goes with a Secret, a volume, a namespace, a CRD or a custom resource.
	DataLossRisk RiskClass = "data-loss"
	// DeletionRisk is for an object that goes, and PruneRisk for one that Flux or Argo CD may delete.
	DeletionRisk RiskClass = "deletion"
	PruneRisk    RiskClass = "prune"
	// ReplacementRisk is for an object that is deleted and created again.
	ReplacementRisk RiskClass = "replacement"
	HookRisk        RiskClass = "hook"
	RestartRisk     RiskClass = "restart"
	ScaleRisk       RiskClass = "scale"
	// TakeoverRisk is for fields that another manager loses, and for an object that moves into a Helm release.
	TakeoverRisk RiskClass = "takeover"
	// GeneratedRisk is for a value that the command makes anew at each run.
	GeneratedRisk RiskClass = "generated"
	// KeptRisk is for an object that leaves the deploy, and stays in the cluster.
	KeptRisk RiskClass = "kept"
	// OtherRisk is for what something outside the plan may put right, such as a Pod that fits no Node.
	OtherRisk   RiskClass = "other"
	WarningRisk RiskClass = "warning"
)

var riskClasses = []RiskClass{
	DataLossRisk, DeletionRisk, PruneRisk, ReplacementRisk, HookRisk, RestartRisk, ScaleRisk, TakeoverRisk,
	GeneratedRisk, KeptRisk, OtherRisk, WarningRisk,
}

// RiskClasses returns them all, the gravest first.
func RiskClasses() []RiskClass { return slices.Clone(riskClasses) }

func riskOf(class RiskClass, target Target, text string) Risk {
	return Risk{Classes: []RiskClass{class}, Target: target, Text: text}
}

func otherRisk(target Target, text string) Risk { return riskOf(OtherRisk, target, text) }

func (p *predictor) addRisks(risks []Risk) {
	for _, risk := range risks {
		if !p.options.ShowSecrets {
			risk.Text = p.secrets.MaskCopiesInText(risk.Text)
		}
		switch risk.Classes[0] {
		case HookRisk:
			p.prediction.Tally.Hooks++
		case OtherRisk, PruneRisk:
			p.prediction.Tally.Risks++
		default:
		}
		p.prediction.Risks = append(p.prediction.Risks, risk)
	}
}

// risksOf finds those that a journal shows, whose changes have been examined. It is safe for concurrent use.
func (p *predictor) risksOf(ctx context.Context, summary journal.Summary, changes []Change) (risks []Risk) {
	for _, ref := range summary.Terminating {
		risks = append(risks, otherRisk(ref, "it is being deleted already, and goes once its finalizers let it"))
	}
	for _, ref := range summary.Kept {
		risks = append(risks, riskOf(KeptRisk, ref, "it leaves the release, and stays because of its resource policy"))
	}
	for i, record := range summary.Records {
		if record.Err == nil {
			risks = append(risks, p.risksOfRecord(ctx, record)...)
			risks = append(risks, takeovers(changes[i])...)
		}
	}
	return append(risks, hookRisks(summary.Hooks)...)
}

func (p *predictor) risksOfRecord(ctx context.Context, r journal.Record) []Risk {
	before, after := api.Unwrap(r.Result.Previous), api.Unwrap(r.Result.Object)
	switch outcome := r.Result.Outcome; {
	case outcome == sim.Deleted:
		return []Risk{p.removal(ctx, r.Ref, before, DeletionRisk, "it is deleted")}
	case outcome == sim.Replaced && !isReplacedHook(outcome, r.Ref, after):
		return append(workloadRisks(r.Ref, before, after),
			p.removal(ctx, r.Ref, before, ReplacementRisk, "it is replaced"))
	case outcome == sim.Unchanged && r.Request.Verb == sim.Delete:
		return []Risk{riskOf(KeptRisk, r.Ref, "it leaves the deploy, and stays")}
	case outcome == sim.Configured && r.Ref.IsCRD():
		return p.lossesTo(ctx, before, after)
	case outcome == sim.Configured:
		return workloadRisks(r.Ref, before, after)
	}
	return nil
}

// isReplacedHook is false for a claim, whose data goes all the same.
func isReplacedHook(outcome sim.Outcome, ref api.Ref, object api.Object) bool {
	return outcome == sim.Replaced && journal.HookEvents(object) != "" && ref.Kind != "PersistentVolumeClaim"
}

// removal returns the risk of an object's going. live may be nil. fate is a clause for what happens to the object.
func (p *predictor) removal(ctx context.Context, ref api.Ref, live api.Object, class RiskClass, fate string) Risk {
	data := kinds.DataLostWith(ref.GVK())
	if data == "" || helmrelease.IsRecord(live) {
		return riskOf(class, ref, "")
	}
	text := fate + ", and with it " + data
	switch ref.Kind {
	case "PersistentVolumeClaim":
		text = fate + ", and " + p.reclaimingOf(ctx, live)
	case "PersistentVolume":
		text = fate + ", and its reclaim policy is " + jsonvalue.TextAt(live, "spec", "persistentVolumeReclaimPolicy")
	}
	return Risk{Classes: []RiskClass{DataLossRisk, class}, Target: ref, Text: text}
}

func (p *predictor) reclaimingOf(ctx context.Context, claim api.Object) string {
	name := jsonvalue.TextAt(claim, "spec", "volumeName")
	if claim != nil && name == "" {
		return "no volume is bound to it yet"
	}
	var volume api.Object
	if name != "" { // One that cannot be read has no known policy.
		volume, _ = p.source.Get(apiclient.ForPlanner(ctx),
			api.Ref{APIVersion: "v1", Kind: "PersistentVolume", Name: name})
	}
	if policy := jsonvalue.TextAt(volume, "spec", "persistentVolumeReclaimPolicy"); policy != "" {
		return fmt.Sprintf("its volume %s has the reclaim policy %s", name, policy)
	}
	return "the reclaim policy of its volume is not known"
}

// pruneRisk is no deletion of the plan's, but a gate on those must not let it pass.
func pruneRisk(candidate deploy.Candidate) Risk {
	risk := Risk{Classes: []RiskClass{PruneRisk, DeletionRisk}, Target: candidate.Ref, Text: candidate.Why}
	if data := kinds.DataLostWith(candidate.Ref.GVK()); data != "" {
		risk.Classes = append(risk.Classes, DataLossRisk)
		risk.Text += ", and may lose " + data
	}
	return risk
}

func takeovers(c Change) (risks []Risk) {
	byOwner := map[string][]string{}
	for _, field := range c.Taken {
		for _, owner := range field.Managers {
			isOwn := owner == c.Manager || managers.WritesManifests(owner) && strings.HasPrefix(owner, c.Manager)
			if !isOwn {
				byOwner[owner] = append(byOwner[owner], field.Path)
			}
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(byOwner)) {
		text := fmt.Sprintf("%s takes %s from %s", c.Manager, unchecked.Few(byOwner[owner]), owner)
		risks = append(risks, riskOf(TakeoverRisk, c.Target, text))
	}
	releaseOf := func(object *unstructured.Unstructured) string {
		return jsonvalue.TextAt(api.Unwrap(object), "metadata", "annotations", "meta.helm.sh/release-name")
	}
	release := releaseOf(c.Object)
	if c.Outcome == sim.Configured && release != "" && release != releaseOf(c.Previous) {
		risks = append(risks, riskOf(TakeoverRisk, c.Target, "it becomes a part of the release "+release))
	}
	return risks
}
