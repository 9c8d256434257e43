package conformance

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/essence"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
)

// A marked value is drawn in three forms at once: in each syntax, and without its markers.
type marked struct {
	value, prefix, plain any
	targets              []fieldpath.Path
	// void is set if it holds only markers (rule 14).
	void bool
}

func (m *marked) adopt(child marked) { m.targets = append(m.targets, child.targets...) }

// mark turns some parts of a value into markers.
func (g generator) mark(v any, s object, path fieldpath.Path) marked {
	path = slices.Clip(path)
	switch {
	case s["type"] == "object" && s["x-kubernetes-map-type"] == nil:
		return g.markFields(v.(object), s, path)
	case s["x-kubernetes-list-type"] != nil:
		return g.markItems(v.([]any), s, path)
	}
	return marked{value: v, prefix: v, plain: v}
}

func (g generator) markFields(fields, s object, path fieldpath.Path) (m marked) {
	inValue := object{}
	inPrefix := object{}
	plain := object{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		childPath := append(slices.Clone(path), fieldpath.PathElement{FieldName: &name})
		if name != "name" && name != "id" && g.oneIn(4) {
			inValue[name] = object{"k8s_io__value": "unset"}
			inPrefix["unset_k8s_io__"+name] = pick[any](g, true, "true")
			m.targets = append(m.targets, childPath)
			continue
		}
		child := g.mark(fields[name], schemaAt(s, childPath[len(path):]), childPath)
		m.adopt(child)
		inValue[name] = child.value
		inPrefix[name] = child.prefix
		if !child.void {
			plain[name] = child.plain
		}
	}
	m.value = inValue
	m.prefix = inPrefix
	m.plain = plain
	m.void = len(fields) > 0 && len(plain) == 0
	return m
}

func (g generator) markItems(items []any, s object, path fieldpath.Path) (m marked) {
	inValue := []any{}
	inPrefix := []any{}
	plain := []any{}
	for _, item := range items {
		member := value.NewValueInterface(item)
		keys := object{"value": item}
		element := fieldpath.PathElement{Value: &member}
		if listKeys := jsonvalue.ListAt(s, "x-kubernetes-list-map-keys"); listKeys != nil {
			keys = object{"name": jsonvalue.At(item, "name")}
			element = fieldpath.PathElement{Key: fieldpath.KeyByFields("name", keys["name"])}
			if id := jsonvalue.At(item, "id"); len(listKeys) == 2 {
				keys = jsonvalue.With(keys, id, "id")
				if id == nil {
					id = int64(1) // Rule 4.
				}
				element.Key = fieldpath.KeyByFields("id", id, "name", keys["name"])
			}
		}
		itemPath := append(slices.Clone(path), element)
		if g.oneIn(4) {
			inValue = append(inValue, jsonvalue.With(keys, "unset", "k8s_io__value"))
			inPrefix = append(inPrefix, jsonvalue.With(keys, true, "unset_k8s_io"))
			m.targets = append(m.targets, itemPath)
			continue
		}
		child := g.mark(item, jsonvalue.MapAt(s, "items"), itemPath)
		m.adopt(child)
		inValue = append(inValue, child.value)
		inPrefix = append(inPrefix, child.prefix)
		plain = append(plain, child.plain)
	}
	m.value = inValue
	m.prefix = inPrefix
	m.plain = plain
	m.void = len(items) > 0 && len(plain) == 0
	return m
}

func checkAgainstReference(t *rapid.T, want verdict, result object, err error) {
	if refusal := (*merge.ConflictError)(nil); want.conflicts != nil || errors.As(err, &refusal) {
		require.ErrorAs(t, err, &refusal, "want %v", want.conflicts)
		var got []string
		for _, c := range refusal.Conflicts {
			got = append(got, fmt.Sprintf("%s %v", c.Manager, c.Path))
		}
		require.Equal(t, want.conflicts, slices.Compact(slices.Sorted(slices.Values(got))))
		return
	}
	require.NoError(t, err)
	require.Empty(t, essence.Differences("", want.content, fieldset.WithManagedFields(result, nil)))
	require.Empty(t,
		essence.Differences("", essence.Of(withOwners(t, want.content, want.owners), ""), essence.Of(result, "")))
}

func TestMarkersFollowTheirRules(t *testing.T) { rapid.Check(t, followsTheMarkerRules) }

func FuzzMarkersFollowTheirRules(f *testing.F) { fuzz(f, followsTheMarkerRules) }

func followsTheMarkerRules(t *rapid.T) {
	g := generator{T: t, tidy: true}
	specSchema := g.structSchema(3)
	e := thingEngines(t, specSchema)
	root := object{"properties": object{"spec": specSchema}}
	named := object{"apiVersion": "example.com/v1", "kind": "Thing", "metadata": object{"name": "demo"}}
	live := checkAgainstFieldManager(t, e, nil, write{
		Manager: "anchor",
		Object:  jsonvalue.With(named, "on", "metadata", "annotations", "tracked"),
	})
	t.Logf("schema: %s", mustEncode(specSchema))
	for range rapid.IntRange(1, 8).Draw(t, "steps") {
		w := g.write(specSchema, nil)
		w.Object["metadata"] = jsonvalue.MapAt(live, "metadata")
		if !w.Update {
			w.Object["metadata"] = named["metadata"]
		}
		if w.Update || w.Object["spec"] == nil || g.oneIn(3) {
			// Rule 18: whatever markers wrote, the stock engine reads it and agrees.
			live = checkAgainstFieldManager(t, e, live, w)
			continue
		}
		m := g.mark(w.Object["spec"], specSchema, fieldpath.MakePathOrDie("spec"))
		inValue := jsonvalue.With(named, m.value, "spec")
		inPrefix := jsonvalue.With(named, m.prefix, "spec")
		plain := named
		if !m.void {
			plain = jsonvalue.With(named, m.plain, "spec")
		}
		t.Logf("live: %s\n%s applies, force %v: %s", mustEncode(live), w.Manager, w.Force, mustEncode(inPrefix))
		checkEditor(t, marker.Editor{Type: e.ours}, m.targets, inValue, inPrefix, plain)

		inputs := runtime.DeepCopyJSON(object{"live": live, "value": inValue, "prefix": inPrefix})
		w.Object = inValue
		result, err := w.by(e.ours, live)
		w.Object = inPrefix
		require.Empty(t, essence.Differences("", outcome(result, err), outcome(w.by(e.ours, live))),
			"the syntaxes disagree")
		require.Equal(t, inputs, object{"live": live, "value": inValue, "prefix": inPrefix}, "the inputs changed")
		checkAgainstReference(t, referenceApply(t, e, root, live, plain, m.targets, w.Manager, w.Force), result,
			err)
		if err != nil {
			continue
		}
		require.NotContains(t, string(mustEncode(result)), "k8s_io", "a marker was stored")
		// A stock apply of an empty list or map does not repeat either: pruning can take what it has just set.
		w.Force = false
		if !regexp.MustCompile(`\[]|\{}`).Match(mustEncode(plain)) {
			require.Empty(t, essence.Differences("", outcome(result, nil), outcome(w.by(e.ours, result))),
				"repeating the apply changed something")
		}
		live = result
	}
}

// checkEditor holds package marker to what the generator knows of a configuration.
func checkEditor(t *rapid.T, editor marker.Editor, targets []fieldpath.Path, inValue, inPrefix, plain object) {
	for _, config := range []object{inValue, inPrefix} {
		listed, err := editor.List(config)
		require.NoError(t, err)
		require.Equal(t, fixture.PathTexts(targets), fixture.PathTexts(listed))
		stripped, err := marker.Strip(editor.Syntax, config)
		require.NoError(t, err)
		require.Equal(t, plain, stripped)
		converted, err := editor.Convert(config, escape.Value)
		require.NoError(t, err)
		require.Equal(t, inValue, converted)
	}
	built, err := editor.Unset(plain, targets...)
	require.NoError(t, err)
	listed, err := editor.List(built)
	require.NoError(t, err)
	require.Equal(t, fixture.PathTexts(targets), fixture.PathTexts(listed))
}

// Rule 8, on untyped content whose keys are markers, escaped markers and near misses.
func TestApplyingAnEscapedObjectIsStock(t *testing.T) {
	e := thingEngines(t, object{"type": "object", "x-kubernetes-preserve-unknown-fields": true})
	rapid.Check(t, func(t *rapid.T) {
		g := generator{T: t}
		syntax := escape.Syntax{
			Mode:   pick(g, escape.Both, escape.Value, escape.Prefix, escape.Off),
			Prefix: pick(g, "", "_", "x-"),
		}
		var content func(depth int) any
		content = func(depth int) any {
			if depth == 0 || depth < 3 && g.oneIn(3) {
				return pick[any](g, "unset", true, "false", int64(1))
			}
			fields := object{}
			for range pick(g, 1, 2, 3) {
				key := strings.Repeat(pick(g, "_", "x-"), pick(g, 0, 0, 1, 2, 4)) +
					pick(g, "k8s_io__value", "unset_k8s_io", "unset_k8s_io__a", "a")
				fields[key] = content(depth - 1)
				if g.oneIn(5) {
					fields[key] = []any{fields[key]}
				}
			}
			return fields
		}
		var live object
		for range 3 {
			w := write{
				Manager: pick(g, "one", "two"),
				Force:   g.oneIn(2),
				Object: object{
					"apiVersion": "example.com/v1",
					"kind":       "Thing",
					"metadata":   object{"name": "demo"},
					"spec":       content(3),
				},
			}
			ours, err := unwrap(merge.Apply(e.ours, wrap(live), wrap(syntax.Escape(w.Object)), merge.Options{
				Manager: w.Manager,
				Force:   w.Force,
				Syntax:  syntax,
			}))
			require.Empty(t,
				essence.Differences("", outcome(w.byFieldManager(e, runtime.DeepCopyJSON(live))), outcome(ours, err)))
			if err == nil {
				live = ours
			}
		}
	})
}
