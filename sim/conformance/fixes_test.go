package conformance

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// BenchmarkFixes plans 200 Deployments. In 20 of them a person has replaced a probe's handler, so the apply is refused,
// and the cause has to be searched for. The peer is the same plan before those edits.
func BenchmarkFixes(b *testing.B) {
	template := deployment()
	simulator := newSimulator(b)
	var manifests, healthy, live []plan.Document
	for i := range 200 {
		manifest := fixture.AsRead(b, jsonvalue.With(template, fmt.Sprint("shop-", i), "metadata", "name"))
		result, err := simulator.Do(b.Context(),
			sim.Request{Verb: sim.Apply, Manager: "helm", Object: api.Wrap(manifest)})
		require.NoError(b, err)
		healthy = append(healthy, plan.Document{JSON: mustEncode(result.Object.Object)})
		if i%10 == 0 {
			probe := jsonvalue.MapAt(fixture.FirstContainer(result.Object.Object), "livenessProbe")
			delete(probe, "httpGet")
			probe["exec"] = fixture.Map("{command: [check]}")
			result, err = simulator.Do(b.Context(),
				sim.Request{Verb: sim.Update, Manager: "kubectl-edit", Object: result.Object})
			require.NoError(b, err)
		}
		fixture.FirstContainer(manifest)["image"] = "shop:1.5.0"
		manifests = append(manifests, plan.Document{JSON: mustEncode(manifest)})
		live = append(live, plan.Document{JSON: mustEncode(result.Object.Object)})
	}
	planning := func(dump []plan.Document, wantFixed int) func() {
		return func() {
			dumped, err := plan.FromDump(dump)
			require.NoError(b, err)
			fixed := 0
			options := plan.Options{Manager: "helm", Each: func(c plan.Change) { fixed += min(len(c.Fixes), 1) }}
			prediction, err := plan.Run(b.Context(), manifests, dumped, options)
			require.NoError(b, err)
			require.Equal(b, wantFixed, prediction.Tally.Outcomes[sim.Rejected])
			require.Equal(b, wantFixed, fixed)
		}
	}
	fixture.Measure(b, "200-deployments", "none-fail", planning(healthy, 0))
	fixture.Measure(b, "200-deployments", "20-fail", planning(live, 20))
}
