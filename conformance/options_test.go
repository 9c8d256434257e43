package conformance

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"pgregory.net/rapid"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	serverpath "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/merge"
)

// A renamingScheme is for a kind whose v2 calls spec.a what v1 calls spec.b, and the other way round.
type renamingScheme struct {
	bareScheme
	// zero is what a new object has beside its type, as a Go type has its structs.
	zero object
}

var renamed = map[string]string{"a": "b", "b": "a"}

func renameFields(fields object) object {
	out := object{}
	for name, value := range fields {
		out[cmp.Or(renamed[name], name)] = value
	}
	return out
}

func inAPIVersion(o object, apiVersion string) object {
	if spec := jsonvalue.MapAt(o, "spec"); spec != nil && o["apiVersion"] != apiVersion {
		o = jsonvalue.With(o, renameFields(spec), "spec")
	}
	return jsonvalue.With(o, apiVersion, "apiVersion")
}

func (s renamingScheme) New(gvk schema.GroupVersionKind) (runtime.Object, error) {
	empty := wrap(runtime.DeepCopyJSON(s.zero))
	empty.SetGroupVersionKind(gvk)
	return empty, nil
}

func (renamingScheme) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	to, _ := target.KindForGroupVersionKinds([]schema.GroupVersionKind{in.GetObjectKind().GroupVersionKind()})
	return wrap(inAPIVersion(in.(*unstructured.Unstructured).Object, to.GroupVersion().String())), nil
}

// atEndpoint returns the engines of a subresource that does not write the given paths of v1.
func (e *engines) atEndpoint(t require.TestingT, scheme renamingScheme, subresource string, reset [][]any) *engines {
	empty, err := unwrap(scheme.New(e.gvk))
	require.NoError(t, err)
	at := *e
	at.options = merge.Options{
		Subresource: subresource, Empty: wrap(empty), ResetFields: map[fieldpath.APIVersion]*fieldpath.Set{},
		Convert: func(o *unstructured.Unstructured, apiVersion string) (*unstructured.Unstructured, error) {
			return wrap(inAPIVersion(o.Object, apiVersion)), nil
		},
	}
	filters := map[serverpath.APIVersion]serverpath.Filter{}
	for _, version := range []string{"example.com/v1", "example.com/v2"} {
		ours, theirs := fieldpath.NewSet(), serverpath.NewSet()
		for _, path := range reset {
			if len(path) > 1 && path[0] == "spec" && version == "example.com/v2" {
				path = slices.Concat([]any{"spec", renamed[path[1].(string)]}, path[2:])
			}
			ours.Insert(fieldpath.MakePathOrDie(path...))
			theirs.Insert(serverpath.MakePathOrDie(path...))
		}
		at.options.ResetFields[fieldpath.APIVersion(version)] = ours
		filters[serverpath.APIVersion(version)] = serverpath.NewExcludeSetFilter(theirs)
	}
	at.fieldManager, err = managedfields.NewDefaultFieldManager(e.converter, scheme, scheme, scheme, e.gvk,
		e.gvk.GroupVersion(), subresource, filters)
	require.NoError(t, err)
	return &at
}

func (g generator) resetFields() (paths [][]any) {
	for range pick(g, 0, 1, 1, 2) {
		paths = append(paths, pick(g, []any{"spec", "a"}, []any{"spec", "b"}, []any{"spec", "a", "b"}, []any{"spec"},
			[]any{"metadata"}, []any{"metadata", "labels"}))
	}
	return paths
}

func TestMergeAgreesWithFieldManagerOnEveryOption(t *testing.T) { rapid.Check(t, agreesOnEveryOption) }

func FuzzMergeAgreesWithFieldManagerOnEveryOption(f *testing.F) { fuzz(f, agreesOnEveryOption) }

func agreesOnEveryOption(t *rapid.T) {
	g := generator{T: t}
	specSchema := g.structSchema(3)
	t.Logf("schema: %s", mustEncode(specSchema))
	v1 := versionedEngines(t, specSchema,
		jsonvalue.With(specSchema, renameFields(jsonvalue.MapAt(specSchema, "properties")), "properties"))
	versions := []*engines{v1, v1.inVersion(t, thingKind.GroupKind().WithVersion("v2"))}[:pick(g, 1, 2)]
	scheme := renamingScheme{
		zero: pick(g, object{}, object{"metadata": object{}, "spec": object{}}, object{
			"metadata": object{"creationTimestamp": nil},
			"spec":     object{"a": nil},
		}),
	}
	var live object
	for range rapid.IntRange(1, 10).Draw(t, "steps") {
		if live != nil && g.oneIn(12) { // Its next apply gives all beyond the empty object to before-first-apply.
			live = jsonvalue.With(live, nil, "metadata", "managedFields")
		}
		w := g.write(specSchema, live)
		subresource, reset := pick(g, "", "", "status"), g.resetFields()
		t.Logf("subresource %q resets %v", subresource, reset)
		e := pick(g, versions...).atEndpoint(t, scheme, subresource, reset)
		w.Object = inAPIVersion(w.Object, e.gvk.GroupVersion().String())
		if live != nil {
			live = inAPIVersion(live, e.gvk.GroupVersion().String())
		}
		live = checkAgainstFieldManager(t, e, live, w)
		if live != nil {
			live = inAPIVersion(live, thingKind.GroupVersion().String())
		}
	}
}
