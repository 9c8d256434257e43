package remedy_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testhistory"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

var histories = flag.Int("histories", 400, "how many random histories to find fixes for")

// carryOut does what a fix tells a user to, through the real client, and then applies twice.
func carryOut(t *testing.T, w *testplan.World, fix plan.Fix, manifest api.Object) (final api.Object) {
	if fix.Manifest != nil {
		manifest = fix.Manifest
	}
	config := api.Wrap(w.Stock.In(manifest))
	for _, command := range fix.Commands {
		words := strings.Split(command, "\t")
		flagged := func(name string) string {
			if i := slices.Index(words, name); i >= 0 {
				return words[i+1]
			}
			return ""
		}
		var err error
		switch words[0] {
		case "kubectl":
			w.Stock.Delete(manifest)
		case "force":
			_, err = w.Client().Apply(t.Context(), config, cluster.Options{Manager: "ci", Force: true})
		default:
			paths := words[4:slices.Index(words, "-n")]
			step := owners.Reassignment{
				From:      flagged("--from"),
				To:        flagged("--to"),
				Path:      paths[0],
				MorePaths: paths[1:],
			}
			_, err = w.Client().Reassign(t.Context(), config, step, false)
		}
		require.NoError(t, err, command)
	}
	for range 2 {
		_, err := w.Client().Apply(t.Context(), config, cluster.Options{Manager: "ci"})
		require.NoError(t, err)
	}
	return w.Stock.Get(manifest)
}

func TestEveryFixWorksAndChangesOnlyWhatItLists(t *testing.T) {
	empty := testplan.Simulated(t)
	empty.Stock.Install(testhistory.CRD())
	empty.Stock.Apply("test", fixture.ConfigMap("c", "{}").Object)
	shell := plan.Shell{Line: func(words ...string) string { return strings.Join(words, "\t") }}
	shell.ForcedApply = func() string { return "force" }
	offered := map[plan.FixKind]int{}
	for seed := range *histories {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			k := testhistory.Kinds[seed%len(testhistory.Kinds)]
			w := empty.Fork(t)
			k.WriteHistory(w.Stock, random)
			manifest := k.Manifest(random)
			change := w.Plan(plan.Options{Manager: "ci", Report: plan.ReportOptions{Shell: shell}}, manifest).Changes[0]
			for _, fix := range change.Fixes {
				t.Logf("%v: %+v", change.Err, fix)
				offered[fix.Kind]++
				testhistory.AssertListed(t, empty.Simulator, change, fix, carryOut(t, w.Fork(t), fix, manifest))
			}
		})
	}
	t.Log(offered)
	assert.Len(t, offered, 7, "some kind of fix was never offered")
}
