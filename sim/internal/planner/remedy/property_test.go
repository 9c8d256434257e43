package remedy_test

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

var histories = flag.Int("histories", 400, "how many random histories to find fixes for")

// A kind makes manifests from one choice for each of its slots. The choices of a slot exclude or conflict with another.
type kind struct {
	slots [][]string
	build func(chosen []string) api.Object
}

func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

var randomKinds = []kind{
	{
		slots: [][]string{
			{"readinessProbe: {httpGet: {port: 80}}", "readinessProbe: {tcpSocket: {port: 80}}"},
			{"env: [{name: A, value: x}]", "env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"},
			{"lifecycle: {preStop: {sleep: {seconds: 5}}}"},
			{"volumes: [{name: v, emptyDir: {}}]", "volumes: [{name: v, configMap: {name: c}}]"},
			{"replicas: 2", "replicas: 3"},
			{"strategy: {type: Recreate}", "strategy: {rollingUpdate: {maxSurge: 2}}"},
		},
		build: func(c []string) api.Object { return fixture.Deployment(join(c[:3]...), c[3], join(c[4:]...)) },
	},
	{
		slots: [][]string{{"type: NodePort", "type: ClusterIP"}, {"sessionAffinity: ClientIP",
			"sessionAffinity: None"}},
		build: func(c []string) api.Object { return fixture.Service("web", join(append(c, "ports: [{port: 80}]")...)) },
	},
	{
		slots: [][]string{{"storageClassName: fast", "storageClassName: slow"}, {"volumeMode: Block"}},
		build: func(c []string) api.Object { return fixture.VolumeClaim(join(c...)) },
	},
	{
		slots: [][]string{{"source: {git: a}", "source: {http: a}"}, {"size: big", "size: small"},
			{"zone: a", "zone: b"}},
		build: func(c []string) api.Object { return fixture.Widget("example.com/v1", join(c...)) },
	},
}

const widgetSchema = `size: {type: string, default: small},
  zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]},
  source: {type: object, properties: {git: {type: string}, http: {type: string}},
    x-kubernetes-validations: [{rule: "!(has(self.git) && has(self.http))"}]}`

func (k kind) manifest(random *rand.Rand) api.Object {
	chosen := make([]string, len(k.slots))
	for i, choices := range k.slots {
		if pick := random.IntN(len(choices) + 1); pick < len(choices) {
			chosen[i] = choices[pick]
		}
	}
	return k.build(chosen)
}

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
			step := owners.Reassignment{From: flagged("--from"), To: flagged("--to"), Path: words[4]}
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

// assertListed requires each difference from what the user asked for, and each loss of ownership, to be an effect.
func assertListed(t *testing.T, w *testplan.World, change plan.Change, fix plan.Fix, final api.Object) {
	effects := strings.Join(fix.Effects, " \n") + " "
	isListed := func(path fieldpath.Path) bool {
		for depth := len(path); depth > 0; depth-- {
			if strings.Contains(effects, " "+path[:depth].String()+" ") {
				return true
			}
		}
		return strings.Contains(effects, " "+path.String()+".") || kinds.Generated(api.RefTo(final).GroupKind(), path)
	}
	specOf := func(object api.Object) api.Object { return api.Object{"spec": object["spec"]} }
	asked := cmp.Or(change.Attempted, change.Object).Object
	schema, err := w.Simulator.Type(change.Target.GVK())
	require.NoError(t, err)
	for _, path := range fieldset.Differences((*mergeschema.Type)(schema).Root(), specOf(asked), specOf(final)) {
		assert.True(t, isListed(path), "%v changes", path)
	}
	if fix.Kind == plan.ReplaceFix {
		assert.Contains(t, effects, "deletes ")
		return
	}
	before := fieldset.StoredEntries(change.Previous.Object)
	for _, entry := range before {
		for _, path := range fieldset.Difference(entry.Fields, fieldset.OwnedBy(final, entry)).Paths() {
			assert.True(t, entry.Manager == "ci" || isListed(path), "%s loses %v", entry.Manager, path)
		}
	}
	template := func(object api.Object) any { return jsonvalue.At(object, "spec", "template") }
	assert.Equal(t, !jsonvalue.Equal(template(change.Previous.Object), template(final)),
		strings.Contains(effects, "restarts the Pods"))
}

func TestEveryFixWorksAndChangesOnlyWhatItLists(t *testing.T) {
	empty := testplan.Simulated(t)
	empty.Stock.Install(fixture.CRD("example.com", fixture.Version("v1", widgetSchema)))
	shell := plan.Shell{Line: func(words ...string) string { return strings.Join(words, "\t") }}
	shell.ForcedApply = func() string { return "force" }
	offered := map[plan.FixKind]int{}
	for seed := range *histories {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			k := randomKinds[seed%len(randomKinds)]
			w := empty.Fork(t)
			for range 1 + random.IntN(5) {
				patch := api.Patch{Type: types.MergePatchType, Manager: []string{"ci", "other",
					"third"}[random.IntN(3)]}
				if patch.Manager == "ci" || random.IntN(2) == 0 {
					patch.Type = types.ApplyYAMLPatchType
					patch.Force = true
				}
				_, _ = w.Stock.Send(k.manifest(random), patch) // A write that is refused is no part of the history.
			}
			manifest := k.manifest(random)
			change := w.Plan(plan.Options{Manager: "ci", Report: plan.ReportOptions{Shell: shell}}, manifest).Changes[0]
			for _, fix := range change.Fixes {
				t.Logf("%v: %+v", change.Err, fix)
				offered[fix.Kind]++
				assertListed(t, empty, change, fix, carryOut(t, w.Fork(t), fix, manifest))
			}
		})
	}
	t.Log(offered)
	assert.Len(t, offered, 6, "some kind of fix was never offered")
}
