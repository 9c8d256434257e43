package conformance

import (
	"context"
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/server"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/typed"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

func embeddingExample(name string) object {
	return fixture.Map(string(fixture.File("examples/embedding/" + name + ".yaml")))
}

// embeddedCRDs returns those of the example's two operators.
func embeddedCRDs(t testing.TB) (manager, platform object) {
	deployment, err := builtin.Schemas().Type(api.Wrap(embeddingExample("deployment")).GroupVersionKind())
	require.NoError(t, err)
	manager, err = marker.Embed(embeddingExample("manager.crd"), marker.Template{
		At:       ".spec.deploymentTemplates",
		From:     deployment,
		FromPath: ".spec",
	})
	require.NoError(t, err)
	schemas, err := typed.Load(mustEncode(manager))
	require.NoError(t, err)
	managerType, err := schemas.Type(api.Wrap(embeddingExample("manager")).GroupVersionKind())
	require.NoError(t, err)
	platform, err = marker.Embed(embeddingExample("platform.crd"), marker.Template{
		At:       ".spec.manager",
		From:     managerType,
		FromPath: ".spec",
	})
	require.NoError(t, err)
	return manager, platform
}

// stockSimulator serves a simulator that, like a real server, reads no markers.
func stockSimulator(t testing.TB) *rest.Config {
	simulator, err := sim.New(sim.Options{Syntax: escape.Syntax{Mode: escape.Off}, ShareResults: true})
	require.NoError(t, err)
	listening := httptest.NewServer(server.New(simulator, server.Options{}))
	t.Cleanup(listening.Close)
	return &rest.Config{Host: listening.URL, QPS: -1}
}

// onBothServers runs a test on the simulator over HTTP and, if it is wanted, on a real server.
func onBothServers(t *testing.T, test func(*testing.T, *rest.Config)) {
	t.Run("simulated", func(t *testing.T) { test(t, stockSimulator(t)) })
	t.Run("real", func(t *testing.T) { test(t, testcluster.Config(t)) })
}

func TestStoredMarkersReachADeployment(t *testing.T) {
	managerCRD, platformCRD := embeddedCRDs(t)
	onBothServers(t, func(t *testing.T, config *rest.Config) {
		client, err := cluster.New(config)
		require.NoError(t, err)
		// apply returns the last object as it is read back.
		apply := func(manager string, syntax escape.Syntax, objects ...object) object {
			batch := cluster.Batch{Options: cluster.Options{Manager: manager, Syntax: syntax}}
			for _, o := range objects {
				batch.Objects = append(batch.Objects, api.Wrap(o))
			}
			require.NoError(t, client.ApplyAll(t.Context(), batch, func(r cluster.Report) {
				require.NoError(t, r.Err)
			}))
			last := batch.Objects[len(objects)-1]
			stored, err := client.Get(t.Context(), last.GetKind(), "", last.GetName())
			require.NoError(t, err)
			return stored.Object
		}
		kubectl := escape.Syntax{Mode: escape.Off}
		manager := embeddingExample("manager")
		t.Cleanup(func() { deleteAll(t, config, managerCRD, platformCRD) })
		checkTemplateUnsets(t, apply("kubectl", kubectl, managerCRD, manager))

		// One level up, the user escapes the markers once, for the platform operator's own apply to undo.
		platform := apply("kubectl", kubectl, platformCRD, object{
			"apiVersion": "example.com/v1", "kind": "Platform", "metadata": object{"name": "shop"},
			"spec": object{"manager": escape.Syntax{}.Escape(jsonvalue.MapAt(manager, "spec"))},
		})
		spec, err := marker.Expand(jsonvalue.MapAt(platform, "spec", "manager"))
		require.NoError(t, err)
		checkTemplateUnsets(t, apply("platform-operator", escape.Syntax{},
			jsonvalue.With(jsonvalue.With(manager, spec, "spec"), "stacked", "metadata", "name")))
	})
}

func deleteAll(t testing.TB, config *rest.Config, objects ...object) {
	s, err := connect(config)
	require.NoError(t, err)
	ctx := context.Background() // A test's own ends before its clean-up.
	for _, o := range objects {
		s.touched = append(s.touched, s.collection(ctx, api.Wrap(o))+"/"+api.Wrap(o).GetName())
	}
	require.NoError(t, s.cleanUp(ctx))
}

// checkTemplateUnsets does the work of the MultiDeploymentManager's controller, on a simulator.
func checkTemplateUnsets(t *testing.T, manager object) {
	template := maps.Clone(jsonvalue.MapAt(jsonvalue.ListAt(manager, "spec", "deploymentTemplates")[0]))
	name := template["name"]
	delete(template, "name")
	spec, err := marker.Expand(template)
	require.NoError(t, err)

	simulator := newSimulator(t)
	_, err = simulator.Do(t.Context(), sim.Request{
		Verb:    sim.Apply,
		Manager: "somebody",
		Object:  api.Wrap(embeddingExample("deployment")),
	})
	require.NoError(t, err)
	result, err := simulator.Do(t.Context(), sim.Request{
		Verb:    sim.Apply,
		Manager: "controller",
		Force:   true,
		Object: &unstructured.Unstructured{Object: object{
			"apiVersion": "apps/v1", "kind": "Deployment", "metadata": object{"name": name}, "spec": spec,
		}},
	})
	require.NoError(t, err)

	entries, err := fieldset.EntriesOf(result.Object.Object)
	require.NoError(t, err)
	ours := entries[slices.IndexFunc(entries, func(e fieldset.Entry) bool { return e.Manager == "controller" })].Fields
	const app = `.spec.template.spec.containers[name="app"]`
	assert.Equal(t, []string{
		`.spec.template.metadata.finalizers[="example.com/hold"]`, ".spec.template.metadata.labels.debug",
		app + ".args", app + `.env[name="DEBUG"]`, app + ".livenessProbe", app + ".resources.limits.cpu",
	}, fixture.PathTexts(fieldset.Absent(ours, result.Object.Object).Paths()))
	assert.Contains(t, fixture.PathTexts(ours.Paths()), ".spec.replicas")
	assert.Equal(t, int64(1), jsonvalue.At(result.Object.Object, "spec", "replicas"), "the default fills it")
	container := fixture.FirstContainer(result.Object.Object)
	assert.Equal(t, "[map[name:REGION value:eu]] map[limits:map[memory:1Gi]]",
		fmt.Sprint(container["env"], container["resources"]))
}

// BenchmarkSchemaSize reports the bytes of JSON that a DeploymentSpec takes in a CRD, for each way of storing markers.
func BenchmarkSchemaSize(b *testing.B) {
	prefix, stacked := embeddedCRDs(b)
	var rewrite func(v any, property func(object) object) any
	rewrite = func(v any, property func(object) object) any {
		if items := jsonvalue.ListAt(v); items != nil {
			out := make([]any, len(items))
			for i := range items {
				out[i] = rewrite(items[i], property)
			}
			return out
		}
		out := maps.Clone(jsonvalue.MapAt(v))
		for key := range out {
			out[key] = rewrite(out[key], property)
		}
		delete(out, "allOf") // Those rules refuse a value beside its prefix marker.
		properties := jsonvalue.MapAt(out, "properties")
		for name := range properties {
			properties[name] = property(jsonvalue.MapAt(properties, name))
			if (escape.Syntax{}).Reserved(name) {
				delete(properties, name)
			}
		}
		if out == nil {
			return v
		}
		return out
	}
	for _, form := range []struct {
		name string
		crd  any
	}{
		{"no-markers", rewrite(prefix, func(s object) object { return s })},
		{"prefix", prefix},
		// The value syntax can be stored only by giving up the type of every field that is not a struct.
		{"value", rewrite(prefix, func(s object) object {
			if s["properties"] != nil {
				return jsonvalue.With(s, object{"type": "string"}, "properties", escape.ValueKey)
			}
			return jsonvalue.With(jsonvalue.With(s, nil, "type"), true, "x-kubernetes-preserve-unknown-fields")
		})},
		{"prefix-two-levels", stacked},
	} {
		b.Run("form="+form.name, func(b *testing.B) {
			b.ReportMetric(float64(len(mustEncode(form.crd))), "schema-bytes")
			b.ReportMetric(0, "ns/op")
		})
	}
}
