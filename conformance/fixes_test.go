package conformance

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/fixture"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/sim"
)

// BenchmarkFixes plans 200 Deployments. In 20 of them a person has replaced a probe's handler, so the apply is refused,
// and the cause has to be searched for.
func BenchmarkFixes(b *testing.B) {
	_, template, _ := deployment(b)
	simulator := newSimulator(b)
	var manifests, live []plan.Document
	for i := range 200 {
		manifest := asRead(b, jsonvalue.With(template, fmt.Sprint("shop-", i), "metadata", "name"))
		result, err := simulator.Do(sim.Request{Verb: sim.Apply, Manager: "helm", Object: wrap(manifest)})
		require.NoError(b, err)
		if i%10 == 0 {
			probe := jsonvalue.MapAt(firstContainer(result.Object.Object), "livenessProbe")
			delete(probe, "httpGet")
			probe["exec"] = fixture.Map("{command: [check]}")
			result, err = simulator.Do(sim.Request{Verb: sim.Update, Manager: "kubectl-edit", Object: result.Object})
			require.NoError(b, err)
		}
		firstContainer(manifest)["image"] = "shop:1.5.0"
		manifests = append(manifests, plan.Document{JSON: mustEncode(manifest)})
		live = append(live, plan.Document{JSON: mustEncode(result.Object.Object)})
	}
	planning := func(options plan.Options, wantFixed int) func() {
		return func() {
			refused, fixed := 0, 0
			require.NoError(b, plan.Run(manifests, live, options, func(change plan.Change) error {
				if change.Outcome == sim.Rejected {
					refused++
				}
				fixed += min(len(change.Fixes), 1)
				return nil
			}))
			require.Equal(b, 20, refused)
			require.Equal(b, wantFixed, fixed)
		}
	}
	measure(b, "20-of-200-fail", "without", planning(plan.Options{Manager: "helm", WithoutFixes: true}, 0))
	measure(b, "20-of-200-fail", "with-fixes", planning(plan.Options{Manager: "helm"}, 20))
}
