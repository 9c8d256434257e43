package conformance

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	smdmerge "sigs.k8s.io/structured-merge-diff/v4/merge"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/essence"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
)

func (w workload) runOurs() func() {
	verb := merge.Apply
	live := wrap(w.live)
	config := wrap(w.Object)
	options := merge.Options{Manager: w.Manager, Force: w.Force}
	if w.Update {
		verb = merge.Update
	}
	return func() { _, _ = verb(w.ours, live, config, options) } // The answer has been checked.
}

// runUpdater is given its sets already decoded, so it is spared managedFields.
func (w workload) runUpdater(b *testing.B, u *updater) func() {
	managers, err := managersOf(w.live)
	require.NoError(b, err)
	engine := (&smdmerge.UpdaterBuilder{Converter: u}).BuildUpdater()
	version := fieldpath.APIVersion(w.gvk.GroupVersion().String())
	live := fieldset.WithManagedFields(w.ownMetadata(w.live).Object, nil)
	config := fieldset.WithManagedFields(w.Object, nil)
	return func() {
		before, _ := u.parser.FromUnstructured(live)
		after, _ := u.parser.FromUnstructured(config)
		if w.Update {
			_, _, _ = engine.Update(before, after, version, maps.Clone(managers), "Update/"+w.Manager)
		} else {
			_, _, _ = engine.Apply(before, after, version, maps.Clone(managers), "Apply/"+w.Manager, w.Force)
		}
	}
}

func countValues(value any) (n int) {
	switch value := value.(type) {
	case object:
		for _, child := range value {
			n += countValues(child)
		}
	case []any:
		for _, child := range value {
			n += countValues(child)
		}
	}
	return n + 1
}

// runWalk is the floor: it only visits every value of both objects.
func (w workload) runWalk() func() {
	return func() { countValues(w.live); countValues(w.Object) }
}

func BenchmarkMerge(b *testing.B) {
	builders := []func() []workload{
		func() []workload { return deploymentWorkloads(b) },
		func() []workload { return []workload{customResourceWorkload(b)} },
		func() []workload { return []workload{mapWorkload(b, 10_000)} },
		func() []workload { return []workload{listWorkload(b, 10_000)} },
	}
	for _, build := range builders { // One at a time, so that none pays for collecting around another's objects.
		for _, w := range build() {
			u := w.updater(b)
			checkAgainstFieldManager(b, w.engines, w.live, w.write)
			checkAgainstUpdater(b, u, w.live, w.write)
			fixture.Measure(b, w.name, "ours", w.runOurs())
			fixture.Measure(b, w.name, "FieldManager", func() { _, _ = w.byFieldManager(w.engines, w.live) })
			fixture.Measure(b, w.name, "Updater", w.runUpdater(b, u))
			fixture.Measure(b, w.name, "walk", w.runWalk())
		}
	}
}

// BenchmarkTyped is for a caller who holds Go types. Both sides take and return an appsv1.Deployment.
func BenchmarkTyped(b *testing.B) {
	for _, w := range deploymentWorkloads(b) {
		if w.Update || w.live == nil || strings.HasSuffix(w.name, "no-op") {
			continue
		}
		peers, live := w.inGoTypes(b)
		peers.check(b, live, w.write)
		config, options := wrap(w.Object), merge.Options{Manager: w.Manager}
		fixture.Measure(b, w.name, "ours", func() { _, _ = merge.ApplyObject(w.ours, live, config, options) })
		fixture.Measure(b, w.name, "FieldManager", func() {
			own := *live // The FieldManager writes to the metadata.
			_, _ = peers.fieldManager.Apply(&own, w.ownMetadata(w.Object), w.Manager, false)
		})
	}
	benchmarkTypedUpdate(b, "update-label", "editor", func(d *appsv1.Deployment) { d.Labels["tier"] = "back" })
	benchmarkTypedUpdate(b, "update-status", "controller", func(d *appsv1.Deployment) { d.Status.ReadyReplicas-- })
}

func benchmarkTypedUpdate(b *testing.B, name, manager string, change func(*appsv1.Deployment)) {
	w := deploymentWorkloads(b)[0]
	peers, live := w.inGoTypes(b)
	updated := live.DeepCopy()
	change(updated)
	peers.checkUpdate(b, live, updated, manager)
	fixture.Measure(b, name, "ours", func() {
		_, _ = merge.UpdateObject(w.ours, live, updated, merge.Options{Manager: manager})
	})
	fixture.Measure(b, name, "FieldManager", func() {
		old, own := *live, *updated // The FieldManager writes to the metadata.
		_, _ = peers.fieldManager.Update(&old, &own, manager)
	})
}

// BenchmarkMarkers removes five fields from the Deployment: by leaving them out, and by markers.
func BenchmarkMarkers(b *testing.B) {
	e, config, live := deployment(b)
	app := []any{"spec", "template", "spec", "containers", fieldpath.KeyByFields("name", "app")}
	targets := []fieldpath.Path{
		fieldpath.MakePathOrDie("spec", "minReadySeconds"),
		fieldpath.MakePathOrDie("metadata", "labels", "app.kubernetes.io/version"),
		fieldpath.MakePathOrDie(append(app, "livenessProbe")...),
		fieldpath.MakePathOrDie(append(app, "resources", "limits", "cpu")...),
		fieldpath.MakePathOrDie(append(app, "env", fieldpath.KeyByFields("name", "FEATURES"))...),
	}
	written := map[escape.Mode]object{}
	for _, mode := range []escape.Mode{escape.Value, escape.Prefix} {
		marked, err := marker.Editor{Syntax: escape.Syntax{Mode: mode}}.Unset(config, targets...)
		require.NoError(b, err)
		written[mode] = fixture.AsRead(b, marked)
	}
	without, err := marker.Strip(escape.Syntax{}, written[escape.Value])
	require.NoError(b, err)
	compare := func(name string, stock object, sides []string, configs ...object) {
		want := e.after(b, live, write{Manager: "helm", Object: stock})
		for i, config := range configs {
			w := workload{name, e, live, write{Manager: "helm", Object: config}}
			got, err := w.by(e.ours, live)
			require.NoError(b, err)
			require.Equal(b, countValues(fieldset.WithManagedFields(want, nil)),
				countValues(fieldset.WithManagedFields(got, nil)))
			require.Empty(b, essence.Differences("", want["spec"], got["spec"]))
			fixture.Measure(b, name, sides[i], w.runOurs())
		}
	}
	compare("five-markers", without, []string{"none", "value", "prefix"}, without, written[escape.Value],
		written[escape.Prefix])

	annotated := func(prefix string) object {
		return fixture.Edited(config, func(o object) {
			for i := range 5 {
				jsonvalue.MapAt(o, "metadata", "annotations")[fmt.Sprint(prefix, i)] = "true"
			}
		})
	}
	compare("five-escapes", annotated("unset_k8s_io__"), []string{"none", "escaped"}, annotated("ordinary_key__"),
		annotated("__unset_k8s_io__"))
}

// BenchmarkGoroutines times a thousand applies, shared among goroutines that use
// one Type. The walk, which shares nothing, shows how far the machine itself scales.
func BenchmarkGoroutines(b *testing.B) {
	share := func(name string, prepare func() func()) {
		for _, goroutines := range []int{2, 1} {
			fixture.Measure(b, name, fmt.Sprint(goroutines), func() {
				var group sync.WaitGroup
				for range goroutines {
					group.Add(1)
					go func() {
						defer group.Done()
						for run, i := prepare(), 0; i < 1000/goroutines; i++ {
							run()
						}
					}()
				}
				group.Wait()
			})
		}
	}
	workloads := deploymentWorkloads(b)[:2]
	for _, w := range workloads {
		checkAgainstFieldManager(b, w.engines, w.live, w.write)
		share(w.name, w.runOurs)
	}
	share("walk", workloads[0].runWalk)
}

func TestNoOpApplyAllocatesLittle(t *testing.T) {
	w := deploymentWorkloads(t)[0]
	require.Equal(t, "deployment-no-op", w.name)
	require.LessOrEqual(t, testing.AllocsPerRun(100, w.runOurs()), 50.0)
}
