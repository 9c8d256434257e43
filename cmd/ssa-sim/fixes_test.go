package main

import (
	"encoding/json"
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testhistory"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

var (
	histories      = flag.Int("histories", 12, "how many failing histories get their first fixes, on the simulator")
	wholeHistories = flag.Int("whole-histories", 4, "how many do on a whole cluster")
)

func TestTheFirstFixBringsTheChangeAsItIsPrinted(t *testing.T) {
	path := testcluster.Binaries(t) + string(os.PathListSeparator) + os.Getenv("PATH")
	schemas := testplan.Simulated(t)
	schemas.Stock.Install(testhistory.CRD())
	follow := func(t *testing.T, config *rest.Config, count int) {
		testcluster.NewClient(t, config).Install(testhistory.CRD())
		for seed := range count {
			t.Run(strconv.Itoa(seed), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, config)
				w.env = append(w.env, "PATH="+path)
				w.followFirstFixes(uint64(seed), schemas.Simulator)
			})
		}
	}
	t.Run("simulator", func(t *testing.T) { follow(t, testcluster.Stock(t).Config(), *histories) })
	t.Run("whole", func(t *testing.T) { follow(t, testcluster.Whole(t), *wholeHistories) })
}

// failingHistory returns manifests of which some fail, and their changes, which have what the user asks for.
func (w *world) failingHistory(random *rand.Rand) (manifests []api.Object, changes []plan.Change) {
	w.stock.Apply("test", configMap("c", ""))
	for !slices.ContainsFunc(changes, func(change plan.Change) bool { return change.Err != nil }) {
		manifests = nil
		for _, kind := range testhistory.Kinds {
			kind.WriteHistory(w.stock, random)
			manifests = append(manifests, kind.Manifest(random))
		}
		live, err := cluster.Read(w.Context(), w.config, cluster.ReadOptions{Namespace: w.stock.Namespace})
		require.NoError(w, err)
		prediction, err := plan.Run(w.Context(), testplan.Documents(manifests...), live, plan.Options{Manager: "ci"})
		require.NoError(w, err)
		changes = prediction.Changes
	}
	return manifests, changes
}

// firstFixes returns one for each kind that fails.
func (w *world) firstFixes(planning string) map[string]plan.Fix {
	fixes := map[string]plan.Fix{}
	for line := range strings.Lines(w.run(planning).stdout) {
		var entry struct {
			Target plan.Target
			Status *metav1.Status
			Fixes  []plan.Fix
		}
		require.NoError(w, json.Unmarshal([]byte(line), &entry))
		if entry.Status != nil {
			require.NotEmpty(w, entry.Fixes, line)
			fixes[entry.Target.Kind] = entry.Fixes[0]
		}
	}
	require.NotEmpty(w, fixes)
	return fixes
}

// carryOut corrects the manifests, and runs the commands. A force is a deploy, so it comes last.
func (w *world) carryOut(fixes map[string]plan.Fix, manifests []api.Object) {
	corrected := slices.Clone(manifests)
	var commands, forces []string
	for i, manifest := range manifests {
		fix := fixes[api.RefTo(manifest).Kind]
		if fix.Manifest != nil {
			corrected[i] = fix.Manifest
		}
		if fix.Kind == plan.ForceFix {
			forces = fix.Commands
		} else {
			commands = append(commands, fix.Commands...)
		}
	}
	w.write("app.yaml", corrected...)
	w.must(strings.Join(append(commands, forces...), " && "))
}

func (w *world) followFirstFixes(seed uint64, schemas *sim.Simulator) {
	const byKubectl = "kubectl apply --server-side -f app.yaml -n $NS --field-manager ci"
	planning, deploy := planAsCI+" -o json", applyAsCI
	if seed%2 == 1 {
		planning, deploy = "ssa-sim plan -o json -- "+byKubectl, byKubectl
	}
	manifests, changes := w.failingHistory(rand.New(rand.NewPCG(seed, 1)))
	w.write("app.yaml", manifests...)
	fixes := w.firstFixes(planning)
	w.Logf("%+v", fixes)

	w.carryOut(fixes, manifests)
	isMarker := func(fix plan.Fix) bool { return fix.Kind == plan.MarkerFix }
	if deploy == byKubectl && slices.ContainsFunc(slices.Collect(maps.Values(fixes)), isMarker) {
		deploy = "ssa-sim exec -- " + byKubectl
	}
	w.must(deploy + " && " + deploy)

	for _, change := range changes {
		isOfKind := func(manifest api.Object) bool { return manifest["kind"] == change.Target.Kind }
		manifest, fix := manifests[slices.IndexFunc(manifests, isOfKind)], fixes[change.Target.Kind]
		final := w.stock.Get(manifest)
		if change.Err == nil {
			assert.Empty(w, testhistory.Departures(w.T, schemas, change, final))
			continue
		}
		testhistory.AssertListed(w.T, schemas, change, fix, final)
		// Only a deletion, which loses data, could give these kinds another value for an immutable field.
		keepsData := fix.Kind == plan.KeepFix && kinds.DataLostWith(change.Target.GVK()) != ""
		for _, path := range testhistory.Departures(w.T, schemas, change, final) {
			_, isWanted := fieldset.Lookup(manifest, path)
			assert.False(w, isWanted && !keepsData, "%v has not arrived in %v", path, change.Target)
		}
	}
}
