package conformance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

// An argoSync takes an Application from one revision to the next.
type argoSync struct {
	// options are the Application's sync options, as YAML.
	options       string
	keepsPruned   bool
	before, after []object
	// meanwhile is what others do between the two.
	meanwhile func(*testcluster.Client)
	// isUnknown is set if a plan cannot tell the end.
	isUnknown bool
}

// An argoRecording is what Argo CD's controller has made of an argoSync.
type argoRecording struct {
	Application object   `json:"application"`
	Before      []object `json:"before"`
	Phase       string   `json:"phase"`
	After       []object `json:"after"`
}

func recordingOfSync(name string) string { return filepath.Join("testdata", "argocd", name+".json") }

// argoAnnotated adds annotations of Argo CD's, whose names and values take turns.
func argoAnnotated(o object, pairs ...string) object {
	for i := 0; i < len(pairs); i += 2 {
		o = jsonvalue.With(o, pairs[i+1], "metadata", "annotations", "argocd.argoproj.io/"+pairs[i])
	}
	return o
}

func argoSyncs() map[string]argoSync {
	const serverSide = "ServerSideApply=true"
	one, two := fixture.Settings("a: v, b: v"), fixture.Settings("a: w")
	old, added := configMap("old", "{a: v}"), configMap("added", "{a: v}")
	invalid := configMap("invalid", "{'a b': v}")
	lacking := fixture.Named("absent.example.com/v1", "Gadget", "g", "")
	web := func(image string) object { return fixture.Deployment("image: '"+image+"'", "", "") }
	hook := func(phase string, more ...string) object {
		return argoAnnotated(fixture.Job("app:1"), append(more, "hook", phase)...)
	}
	with := func(o object, options string) object { return argoAnnotated(o, "sync-options", options) }
	inWave := func(o object, wave string) object { return argoAnnotated(o, "sync-wave", wave) }
	edit := func(c *testcluster.Client) { c.Patch("kubectl-edit", fixture.Settings("a: hotfix, debug: v"), "") }
	applyClientSide := func(c *testcluster.Client) {
		c.Create("kubectl-client-side-apply", fixture.Merged(one, `metadata: {annotations:
			{kubectl.kubernetes.io/last-applied-configuration: '{"data": {"a": "v", "b": "v"}}'}}`))
	}
	all := func(objects ...object) []object { return objects }
	common := func(image string) []object {
		return all(web(image), fixture.Service("web", "ports: [{port: 80}]"),
			fixture.Secret("stringData: {a: '"+image+"'}"))
	}
	return map[string]argoSync{
		"client-side-creates": {before: all(one), after: append(common("app:1"), one)},
		"client-side-changes": {before: append(common("app:1"), one), after: append(common("app:2"), two)},
		"client-side-edited":  {before: all(one), meanwhile: edit, after: all(two)},
		"client-side-adopts":  {before: all(old), meanwhile: applyClientSide, after: all(old, two)},
		"server-side-creates": {options: serverSide, before: all(one), after: append(common("app:1"), one)},
		"server-side-changes": {options: serverSide, before: common("app:1"), after: common("app:2")},
		"server-side-edited":  {options: serverSide, before: all(one), meanwhile: edit, after: all(two)},
		"server-side-adopts": {
			options:   serverSide,
			before:    all(old),
			meanwhile: applyClientSide,
			after:     all(old, two),
		},
		"server-side-one-object": {before: all(one), after: all(with(two, serverSide))},
		"server-side-but-one": {
			options: serverSide,
			before:  all(one),
			after:   all(with(two, "ServerSideApply=false")),
		},
		"prunes":                  {before: all(one, old), after: all(two)},
		"prune-is-off":            {keepsPruned: true, before: all(one, old), after: all(two)},
		"prune-false":             {before: all(one, with(old, "Prune=false")), after: all(two)},
		"prunes-before-a-failure": {before: all(one, old), after: all(one, invalid)},
		"prune-last":              {options: "PruneLast=true", before: all(one, old), after: all(one, invalid)},
		"waves-stop":              {before: all(one), after: all(two, inWave(invalid, "1"), inWave(added, "2"))},
		"failure-in-one-wave":     {before: all(one), after: all(two, invalid, web("app:1"))},
		"hook-stays":              {before: all(one), after: all(two, hook("PreSync"))},
		"hook-is-deleted": {
			before: all(one),
			after:  all(two, hook("PostSync", "hook-delete-policy", "HookSucceeded")),
		},
		"hook-runs-again": {before: all(one, hook("PreSync")), after: all(two, hook("PreSync"))},
		"hook-fails":      {before: all(one), after: all(two, argoAnnotated(invalid, "hook", "PreSync"))},
		"hook-on-failure": {before: all(one), after: all(one, invalid, hook("SyncFail"))},
		"replace":         {before: all(one), meanwhile: edit, after: all(with(two, "Replace=true"))},
		"replace-creates": {before: all(old), after: all(old, with(two, "Replace=true"))},
		"immutable":       {before: all(fixture.Job("app:1")), after: all(fixture.Job("app:2"))},
		"replace-with-force": {
			before: all(fixture.Job("app:1")),
			after:  all(with(fixture.Job("app:2"), "Replace=true,Force=true")),
		},
		"missing-kind": {before: all(one), after: all(two, lacking)},
		"missing-kind-skipped": {
			before:    all(one),
			after:     all(two, inWave(with(lacking, "SkipDryRunOnMissingResource=true"), "1")),
			isUnknown: true,
		},
	}
}

func argoCRD(kind string) object { return fixture.SchemalessCRD("argoproj.io", "v1alpha1", kind) }

func TestAPlanEndsAsArgoCDDid(t *testing.T) {
	for name, sync := range argoSyncs() {
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile(recordingOfSync(name))
			require.NoError(t, err)
			var recorded argoRecording
			require.NoError(t, json.Unmarshal(text, &recorded))

			w := testplan.Simulated(t)
			w.Stock.Install(argoCRD("Application"))
			w.Stock.Namespace = name
			live := append(recorded.Before, api.NamespaceRef(name).Stub(), recorded.Application)
			for _, object := range live {
				_, err := w.Simulator.Load(api.Wrap(object))
				require.NoError(t, err)
			}
			options := plan.Options{Tool: "argocd", Application: name, Report: plan.ReportOptions{ShowSecrets: true}}
			prediction, err := plan.Run(t.Context(), testplan.Documents(sync.after...), w.Read(), options)
			planned := testplan.Planned{Changes: prediction.Changes}
			if sync.isUnknown {
				require.ErrorIs(t, err, plan.ErrUnknown)
			} else {
				require.NoError(t, err)
				assert.Equal(t, recorded.Phase != "Succeeded", prediction.Tally.Failed(), planned.Outcomes())
			}
			predicted := planned.After(testplan.StateOf(recorded.Before...))
			assert.Equal(t, withoutHookFinalizer(testplan.StateOf(recorded.After...)), predicted)
		})
	}
}

// withoutHookFinalizer removes the one trace of a finalizer that a hook has only during its sync. A plan lacks that.
func withoutHookFinalizer(state testplan.State) testplan.State {
	for _, o := range state {
		annotations := jsonvalue.MapAt(o, "metadata", "annotations")
		if applied, has := annotations[corev1.LastAppliedConfigAnnotation].(string); has {
			const finalizer = `"finalizers":["argocd.argoproj.io/hook-finalizer"],`
			annotations[corev1.LastAppliedConfigAnnotation] = strings.Replace(applied, finalizer, "", 1)
		}
	}
	return state
}
