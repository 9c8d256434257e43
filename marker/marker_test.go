package marker_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

var path = fieldpath.MakePathOrDie

func TestUnset(t *testing.T) {
	for _, c := range []struct {
		config string
		target fieldpath.Path
		want   string
	}{
		{"a: 1", path("a"), "unset_k8s_io__a: true"},
		{"{}", path("labels", "a.b"), `labels: {unset_k8s_io__a.b: "true"}`},
		{"a: {k8s_io__value: unset}", path("a", "b"), "a: {k8s_io__value: unset}"},
		{"__k8s_io__value: 1", path("k8s_io__value"), "unset_k8s_io__k8s_io__value: true"},
		{"s: [a, b]", path("s", value.NewValueInterface("a")), "s: [{value: a, unset_k8s_io: true}, b]"},
		{"l: [{id: 1, x: 2}]", path("l", fieldpath.KeyByFields("id", 1)), "l: [{id: 1, unset_k8s_io: true}]"},
		{
			"l: [{id: 1}]",
			path("l", fieldpath.KeyByFields("id", 2), "x"),
			"l: [{id: 1}, {id: 2, unset_k8s_io: false, unset_k8s_io__x: true}]",
		},
		{
			"l: [{port: 53}]",
			path("l", fieldpath.KeyByFields("port", 53, "protocol", "UDP")),
			"l: [{port: 53}, {port: 53, protocol: UDP, unset_k8s_io: true}]",
		},
	} {
		config := fixture.Map(c.config)
		got, err := marker.Editor{}.Unset(config, c.target, c.target)
		require.NoError(t, err)
		assert.Equal(t, fixture.Map(c.want), got)
		assert.Equal(t, fixture.Map(c.config), config)
	}
	for _, target := range []fieldpath.Path{
		nil, path("a", "b"), path("l", 0),
		path("a", fieldpath.KeyByFields("id", 1)),
	} {
		_, err := marker.Editor{}.Unset(fixture.Map("{a: 1, l: [x]}"), target)
		assert.ErrorContains(t, err, "cannot unset", "%v", target)
	}
}

func TestListNamesEveryMalformedMarker(t *testing.T) {
	_, err := marker.Editor{}.List(fixture.Map("{a: {k8s_io__value: remove}, b: {k8s_io__value: unset, x: 1}, c: 1, " +
		"unset_k8s_io__c: true, d: {unset_k8s_io: true}}"))
	for _, want := range []string{
		`.a: k8s_io__value must be "unset"`,
		".b: k8s_io__value must stand alone", ".c: it is both set and unset",
		".d: unset_k8s_io cannot stand here",
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestExpandRefusesAContradiction(t *testing.T) {
	_, err := marker.Expand(fixture.Map("l: [{limits: {cpu: 1}, unset_k8s_io__limits__keys: [cpu]}]"))
	assert.EqualError(t, err, ".l[0].limits.cpu: it is both set and unset")
}

var holder = string(fixture.File("marker/testdata/holder.crd.yaml"))

func TestEmbedNamesBadPaths(t *testing.T) {
	for at, want := range map[string]string{
		".spec.templates":     `no field "templates" (it has [template])`,
		"spec":                "begin with a dot",
		".metadata":           "cannot be a template",
		".spec.template.size": "not of type integer",
	} {
		_, err := marker.Embed(fixture.Map(holder), marker.Template{At: at})
		assert.ErrorContains(t, err, at+": ")
		assert.ErrorContains(t, err, want)
	}
	_, err := marker.Embed(fixture.Map("kind: Pod"), marker.Template{At: ".spec"})
	assert.ErrorContains(t, err, "not a usable CustomResourceDefinition")
}

func FuzzMarkers(f *testing.F) {
	f.Add([]byte(`{"a":{"k8s_io__value":"unset"},"unset_k8s_io__b":"true","l":[{"n":1,"unset_k8s_io":true},` +
		`{"value":"x","unset_k8s_io":false}],"__unset_k8s_io":{},"unset_k8s_io__m__keys":["x"]}`))
	f.Add([]byte(`{"a":{"k8s_io__value":"unset"},"l":[{"n":1,"k8s_io__value":"unset"},` +
		`{"m":{"unset_k8s_io__x":true}}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var config map[string]any
		if kjson.Unmarshal(text, &config) != nil {
			return
		}
		original := runtime.DeepCopyJSON(config)
		editor := marker.Editor{}
		defer func() { require.Equal(t, original, config) }()
		_, _ = marker.Expand(config) // It may refuse, but not panic.
		targets, err := editor.List(config)
		if err != nil {
			return
		}
		for _, mode := range []escape.Mode{escape.Value, escape.Prefix} {
			converted, err := editor.Convert(config, mode)
			require.NoError(t, err)
			listed, err := marker.Editor{Syntax: escape.Syntax{Mode: mode}}.List(converted)
			require.NoError(t, err)
			require.Len(t, listed, len(targets))
		}
	})
}

func TestMarkersAreFoundInAnyGoType(t *testing.T) {
	config := func() map[string]any {
		return map[string]any{
			"labels": map[string]string{"unset_k8s_io__a": "true"},
			"env":    []map[string]string{{"name": "b", "k8s_io__value": "unset"}},
		}
	}
	targets, err := marker.Editor{}.List(config())
	require.NoError(t, err)
	assert.Equal(t, `[.env[name="b"] .labels.a]`, fmt.Sprint(targets))
	stripped, err := marker.Strip(escape.Syntax{}, config())
	require.NoError(t, err)
	assert.Empty(t, stripped)
	assert.Equal(t, fixture.Map(`{labels: {__unset_k8s_io__a: "true"}, env: [{name: b, __k8s_io__value: unset}]}`),
		escape.Syntax{}.Escape(config()))
	expanded, err := marker.Expand(map[string]any{
		"resources": map[string][]string{"unset_k8s_io__limits__keys": {"cpu"}},
	})
	require.NoError(t, err)
	assert.Equal(t, fixture.Map("resources: {limits: {unset_k8s_io__cpu: true}}"), expanded)
}

func TestAFalseMarkerMayStandBeneathATarget(t *testing.T) {
	converted, err := marker.Editor{}.Convert(fixture.Map("{unset_k8s_io__a: true, a: {b: {unset_k8s_io__c: false}}}"),
		escape.Value)
	require.NoError(t, err)
	assert.Equal(t, fixture.Map("a: {k8s_io__value: unset}"), converted)
}

func TestStripDropsAnAddress(t *testing.T) {
	service, err := builtin.Schemas().Type(schema.GroupVersionKind{Version: "v1", Kind: "Service"})
	require.NoError(t, err)
	const port, address = "{port: 81, name: b", "{port: 80, protocol: TCP, unset_k8s_io__nodePort: true"
	config := fixture.Map("spec: {ports: [" + port + ", unset_k8s_io: false}, " + address + ", unset_k8s_io: false}]}")
	values, err := marker.Editor{Type: service}.Strip(config)
	require.NoError(t, err)
	assert.Equal(t, fixture.Map("spec: {ports: ["+port+"}]}"), values)
}

func TestAnEmbeddedResourceStaysOne(t *testing.T) {
	crd := fixture.CRD("example.com", fixture.Version("v1", `child: {type: object, x-kubernetes-embedded-resource: true,
		properties: {size: {type: integer}, metadata: {type: object}}}`))
	embedded, err := marker.Embed(crd, marker.Template{At: ".spec.child"})
	require.NoError(t, err)
	text := fixture.JSON(embedded)
	assert.Contains(t, text, `"x-kubernetes-embedded-resource":true`)
	assert.Contains(t, text, "unset_k8s_io__size")
	assert.NotContains(t, text, "unset_k8s_io__metadata")
}
