package remedy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
	"github.com/ssa-sim/ssa-sim/sim/plan/diff"
)

// proposeQuotas finds the limits that would suffice, by a run in which there are next to none.
func (r Run) proposeQuotas(ctx context.Context, subjects []*Subject) {
	isShort := func(s *Subject) bool { return s.Problem != nil && s.Problem.RefusedBy == "ResourceQuota" }
	limits := map[api.Ref]api.Object{}
	for _, s := range subjects {
		if isShort(s) {
			maps.Copy(limits, r.limitsIn(ctx, s.Ref.Namespace))
		}
	}
	if len(limits) == 0 {
		return
	}
	variant := variantFor(slices.DeleteFunc(slices.Clone(subjects), isShort), 0)
	for quota, hard := range limits {
		unlimited := api.Object{}
		for name := range hard {
			unlimited[name] = "1P"
		}
		variant.add(r.setLimits(quota, unlimited))
	}
	ending, err := r.Repeat(ctx, variant)
	for _, s := range subjects {
		if err != nil || !isShort(s) {
			continue
		}
		if fix := r.raiseToPeaks(s.Ref.Namespace, limits, ending.Simulator); fix.Description != "" {
			s.apart = append(s.apart, fix)
		}
	}
}

func (r Run) limitsIn(ctx context.Context, namespace string) map[api.Ref]api.Object {
	limits := map[api.Ref]api.Object{}
	quotas, err := r.First.Simulator.List(readthrough.Trial(ctx), dump.Quotas.GVK(), namespace, metav1.ListOptions{})
	for i := 0; err == nil && i < len(quotas.Items); i++ {
		limits[api.RefTo(quotas.Items[i].Object)] = jsonvalue.MapAt(quotas.Items[i].Object, "spec", "hard")
	}
	return limits
}

func (r Run) raiseToPeaks(namespace string, limits map[api.Ref]api.Object, unlimited *sim.Simulator) Fix {
	fix := Fix{Kind: Patch}
	byName := func(a, b api.Ref) int { return strings.Compare(a.Name, b.Name) }
	for _, quota := range slices.SortedFunc(maps.Keys(limits), byName) {
		raised := api.Object{}
		for name, peak := range unlimited.PeakUsage(quota.Namespace, quota.Name) {
			hard, err := resource.ParseQuantity(jsonvalue.TextAt(limits[quota], string(name)))
			if err == nil && peak.Cmp(hard) > 0 {
				raised[string(name)] = peak.String()
			}
		}
		if quota.Namespace != namespace || len(raised) == 0 {
			continue
		}
		part := r.setLimits(quota, raised)
		fix.Description = strings.TrimSpace(fix.Description + " " + part.Description)
		fix.Steps = append(fix.Steps, part.Steps...)
		fix.edits = composed(fix.edits, part.edits)
		fix.known = append(fix.known, fmt.Sprintf("changes .spec.hard of %v", quota))
	}
	return fix
}

// setLimits edits the quota's manifest if the deploy has one, since that would undo a patch.
func (r Run) setLimits(quota api.Ref, limits api.Object) Fix {
	description := fmt.Sprintf("Raise %v to %s", quota, diff.Flow(limits))
	if r.manifestOf(quota) == nil {
		body := jsonvalue.With(nil, limits, "spec", "hard")
		return Fix{Description: description + ".", Steps: []Step{patch{quota, body}}}
	}
	edit := func(manifest api.Object) api.Object {
		for name, limit := range limits {
			manifest = jsonvalue.With(manifest, limit, "spec", "hard", name)
		}
		return manifest
	}
	return Fix{Description: description + " in its manifest.", edits: map[api.Key]deploy.Edit{quota.Key(): edit}}
}
