package plan_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/fixture"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/sim"
)

func ExampleRun() {
	manifest := plan.Document{JSON: []byte(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": {"mode": "fast"}}`)}
	live := plan.Document{JSON: []byte(`{"apiVersion": "v1", "kind": "ConfigMap", "data": {"mode": "slow"}, "metadata": {"name": "settings", "managedFields": [
		{"manager": "kubectl-edit", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": {"f:data": {"f:mode": {}}}}]}}`)}

	_ = plan.Run([]plan.Document{manifest}, []plan.Document{live}, plan.Options{Manager: "ci"}, func(change plan.Change) error {
		for _, c := range change.Conflicts {
			fmt.Printf("%v: %s has set %s to %v, and ci wants %v\n", change.Target, c.Manager, c.Path, c.Live, c.Wanted)
		}
		return nil
	})
	// Output: ConfigMap default/settings: kubectl-edit has set .data.mode to slow, and ci wants fast
}

func documents(t *testing.T, objects ...*unstructured.Unstructured) (all []plan.Document) {
	for _, object := range objects {
		encoded, err := object.MarshalJSON()
		require.NoError(t, err)
		all = append(all, plan.Document{Place: "test", JSON: encoded})
	}
	return all
}

func run(t *testing.T, options plan.Options, manifests []*unstructured.Unstructured, live ...*unstructured.Unstructured) (changes []plan.Change) {
	require.NoError(t, plan.Run(documents(t, manifests...), documents(t, live...), options, func(change plan.Change) error {
		changes = append(changes, change)
		return nil
	}))
	return changes
}

// after returns the object that requests leave behind.
func after(t *testing.T, requests ...sim.Request) (object *unstructured.Unstructured) {
	simulator, err := sim.New(sim.Options{})
	require.NoError(t, err)
	for _, request := range requests {
		result, err := simulator.Do(request)
		require.NoError(t, err)
		object = result.Object
	}
	return object
}

func apply(manager string, object *unstructured.Unstructured) sim.Request {
	return sim.Request{Verb: sim.Apply, Manager: manager, Object: object, Force: true}
}

func TestAForcedPlanIsWhatHelmThenDid(t *testing.T) {
	read := func(name string) []*unstructured.Unstructured {
		return fixture.Objects(string(fixture.File("cmd/ssa-sim/testdata/helm-release/" + name + ".yaml")))
	}
	planned := map[string]*unstructured.Unstructured{}
	for _, change := range run(t, plan.Options{HelmRelease: "shop", Force: true, ShowSecrets: true}, read("rendered"), read("live")...) {
		planned[change.Target.Kind] = change.Object
	}
	require.Len(t, planned, 2)
	for _, want := range read("after-forced-upgrade") {
		got := planned[want.GetKind()]
		assert.True(t, fieldset.SameOwnership(want.Object, got.Object), "%v", got.GetManagedFields())
		for _, object := range []*unstructured.Unstructured{want, got} {
			object.SetManagedFields(nil)
			object.SetResourceVersion("")
		}
		assert.Equal(t, want, got)
	}
}

func TestFindings(t *testing.T) {
	settings := func(data string) *unstructured.Unstructured { return fixture.ConfigMap("a", data) }
	live := after(t, apply("ci", settings("{pruned: v, stuck: v, kept: v}")), apply("other", settings("{stuck: v, taken: v, shared: v, unset: v}")))
	change := run(t, plan.Options{Manager: "ci", Force: true}, fixture.Objects(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a},
  data: {kept: v, taken: w, shared: v, gained: v, unset_k8s_io__unset: true}}`), live)[0]
	encoded, err := json.Marshal(change.Findings)
	require.NoError(t, err)
	assert.Equal(t, fixture.Map(`
gained: [{field: .data.gained}]
taken: [{field: .data.taken, managers: [other]}, {field: .data.unset, managers: [other]}]
shared: [{field: .data.shared, managers: [other]}]
unset: [{field: .data.unset}]
givenUp: [{field: .data.pruned}, {field: .data.stuck}]
pruned: [{field: .data.pruned}]
leftBehind: [{field: .data.stuck, managers: [other], marker: {data: {unset_k8s_io__stuck: "true"}}}]`), fixture.Map(string(encoded)))
}

func TestAnObjectGivenTwiceMeetsItsFirstResult(t *testing.T) {
	changes := run(t, plan.Options{Manager: "ci"}, []*unstructured.Unstructured{fixture.ConfigMap("a", "{k: v}"), fixture.ConfigMap("a", "{}")})
	assert.Equal(t, []plan.Field{{Path: ".data.k"}}, changes[1].Pruned)
}

func TestHelmAdoptsWhatItWroteClientSide(t *testing.T) {
	live := after(t, sim.Request{Verb: sim.Create, Manager: "helm", Object: fixture.ConfigMap("a", "{changed: v, dropped: v}")})
	change := run(t, plan.Options{HelmRelease: "shop"}, []*unstructured.Unstructured{fixture.ConfigMap("a", "{changed: w}")}, live)[0]
	require.NoError(t, change.Err)
	assert.Equal(t, map[string]any{"changed": "w"}, change.Object.Object["data"])
}

func TestSecretsAreMaskedEverywhere(t *testing.T) {
	secret := func(rest string) *unstructured.Unstructured {
		return fixture.Object("{apiVersion: v1, kind: Secret, metadata: {name: a, annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2}}, " + rest + "}")
	}
	live := after(t, apply("other", secret("data: {key: aHVudGVyMg==}")))
	for _, rest := range []string{"data: {key: aHVudGVyMw==}", "stringData: {key: hunter3}", "stringData: {key: 271828}", "data: [hunter3]", "data: hunter3", `data: "x\nhunter3"`, "stringData: {key: {hunter3}}", "unset_k8s_io__data: true"} {
		for _, show := range []bool{false, true} {
			encoded, err := json.Marshal(run(t, plan.Options{Manager: "ci", ShowSecrets: show}, []*unstructured.Unstructured{secret(rest)}, live)[0])
			require.NoError(t, err)
			if show {
				assert.Regexp(t, "hunter|aHVudGVy|271828", string(encoded), rest)
			} else {
				assert.NotRegexp(t, "hunter|aHVudGVy|271828", string(encoded), rest)
			}
		}
	}
	// The error for a malformed marker quotes no value, so there is nothing to mask.
	malformed := []*unstructured.Unstructured{secret("data: {unset_k8s_io__key: hunter3}")}
	encoded, err := json.Marshal(run(t, plan.Options{Manager: "ci"}, malformed, live)[0])
	require.NoError(t, err)
	assert.NotRegexp(t, "hunter|aHVudGVy", string(encoded))
}

func TestCoverMakesTheManifestTheWholeTruth(t *testing.T) {
	manifest := fixture.Object(string(fixture.File("examples/manifests/web.yaml")))
	part := func(rest string) *unstructured.Unstructured {
		return fixture.Object("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, " + rest + "}")
	}
	requests := []sim.Request{
		{Verb: sim.Create, Manager: "creator", Object: manifest}, // It owns the defaults.
		apply("ci", manifest),
		apply("meddler", part(`labels: {extra: x}, finalizers: [example.com/x]}, spec: {replicas: 3, template: {spec: {
  containers: [{name: app, env: [{name: A}], livenessProbe: {exec: {command: [a]}}}, {name: sidecar, image: i}]}}}`)),
		apply("mesh", part("annotations: {mesh: x}}")),
		{Verb: sim.Apply, Manager: "controller", Subresource: "status", Object: part("annotations: {revision: x}}, status: {replicas: 1}")},
	}
	cover := func(under string) (map[string]any, string) {
		covered, err := plan.Cover(documents(t, manifest), documents(t, after(t, requests...)), plan.CoverOptions{Options: plan.Options{Manager: "ci"}, Keep: []string{"mesh"}, Under: under})
		require.NoError(t, err)
		targets, err := marker.Editor{}.List(covered[0])
		require.NoError(t, err)
		return covered[0], fmt.Sprint(targets)
	}
	_, targets := cover(".metadata.labels")
	assert.Equal(t, "[.metadata.labels.extra]", targets)

	_, targets = cover(".metadata.finalizers")
	assert.Equal(t, `[.metadata.finalizers[="example.com/x"]]`, targets)
	covered, _ := cover("")
	result := after(t, append(requests, apply("ci", &unstructured.Unstructured{Object: covered}))...)
	alone := after(t, apply("ci", manifest))
	assert.Equal(t, alone.Object["spec"], result.Object["spec"])
	assert.Equal(t, alone.GetLabels(), result.GetLabels())
	assert.Equal(t, []string{"example.com/x"}, result.GetFinalizers())
	assert.Equal(t, map[string]string{"mesh": "x", "revision": "x"}, result.GetAnnotations())
	assert.Equal(t, int64(1), jsonvalue.At(result.Object, "status", "replicas"))
}

func TestCoverSparesWhatControllersKeep(t *testing.T) {
	claim := func(metadata, spec string) *unstructured.Unstructured {
		return fixture.Object("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a" + metadata + "}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}" + spec + "}}")
	}
	live := after(t, apply("ci", claim("", "")), apply("binder", claim(`, labels: {stray: x}, ownerReferences: [{apiVersion: v1, kind: Pod, name: p, uid: u}]`, ", volumeName: disk")))
	for under, want := range map[string]string{"": "[.metadata.labels.stray]", ".spec": "[]", ".spec.volumeName": "[.spec.volumeName]"} {
		covered, err := plan.Cover(documents(t, claim("", "")), documents(t, live), plan.CoverOptions{Options: plan.Options{Manager: "ci"}, Under: under})
		require.NoError(t, err)
		targets, err := marker.Editor{}.List(covered[0])
		require.NoError(t, err)
		assert.Equal(t, want, fmt.Sprint(targets), under)
	}
}

func TestMaskingNamesThePlaceAndTheType(t *testing.T) {
	for rest, want := range map[string]string{
		"stringData: {key: {hunter2}}": ".stringData.key: expected string, got a map",
		`stringData: {"x y": e}`:       `Secret "a" is invalid: data[x y]: Invalid value: "x y"`,
	} {
		change := run(t, plan.Options{Manager: "ci"}, fixture.Objects("{apiVersion: v1, kind: Secret, metadata: {name: a}, "+rest+"}"))[0]
		assert.ErrorContains(t, change.Err, want)
	}
}

func TestADroppedZeroIsNoClaim(t *testing.T) {
	web := fixture.Map(string(fixture.File("examples/manifests/web.yaml")))
	web = jsonvalue.With(jsonvalue.With(web, int64(0), "spec", "minReadySeconds"), "true", "metadata", "labels", "unset_k8s_io__debug")
	ownership, err := plan.Blame(after(t, apply("ci", &unstructured.Unstructured{Object: web})))
	require.NoError(t, err)
	dropped := map[string]bool{}
	for _, o := range ownership {
		if o.Absent {
			dropped[o.Path.String()] = o.Dropped
		}
	}
	assert.Equal(t, map[string]bool{".spec.minReadySeconds": true, ".metadata.labels.debug": false}, dropped)
}

func TestAWrongDumpGivesAWarning(t *testing.T) {
	elsewhere := fixture.ConfigMap("a", "{k: v}")
	elsewhere.SetNamespace("prod")
	live := after(t, apply("ci", elsewhere))
	for name, want := range map[string]string{"a": `in the namespace "prod"`, "b": "none of the objects"} {
		assert.Contains(t, fmt.Sprint(run(t, plan.Options{Manager: "ci"}, []*unstructured.Unstructured{fixture.ConfigMap(name, "{}")}, live)[0].Warnings), want)
	}
	assert.Empty(t, run(t, plan.Options{Manager: "ci"}, []*unstructured.Unstructured{elsewhere}, live)[0].Warnings)
}

func TestAnApplySetNeedsObjectsOfItsOwn(t *testing.T) {
	options := plan.Options{Manager: "ci", ApplySet: "set"}
	assert.ErrorContains(t, plan.Run(nil, nil, options, func(plan.Change) error { return nil }), "would prune all")
	member := fixture.ConfigMap("a", "{}")
	member.SetLabels(map[string]string{"applyset.kubernetes.io/part-of": "another"})
	changes := run(t, options, []*unstructured.Unstructured{fixture.ConfigMap("a", "{}")}, after(t, apply("ci", member)))
	assert.ErrorContains(t, changes[0].Err, "belongs to the ApplySet another")
}
