package mergeschema_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

var widget = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}

func specOf(t *testing.T, document map[string]any) *mergeschema.Node {
	catalog, err := mergeschema.Load(nil, document)
	require.NoError(t, err)
	compiled, err := catalog.Type(widget)
	require.NoError(t, err)
	return compiled.Root().Map.Field("spec").Node
}

func TestACRDSaysHowValuesAreOwned(t *testing.T) {
	spec := specOf(t, fixture.CRD("example.com", fixture.Version("v1", `
  size: {type: string, default: small}, count: {type: integer}, either: {x-kubernetes-int-or-string: true},
  whole: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: boolean}},
  free: {type: object, x-kubernetes-preserve-unknown-fields: true},
  template: {type: object, x-kubernetes-embedded-resource: true, properties: {spec: {type: string}}},
  set: {type: array, x-kubernetes-list-type: set, items: {type: string}},
  ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [port, name], items: {type: object,
    properties: {port: {type: integer}, name: {type: string, default: web}}}}`)))
	field := func(name string) *mergeschema.Node { return spec.Map.Field(name).Node }
	assert.Nil(t, spec.Map.Field("unknown"))
	assert.True(t, field("count").Scalar.Allows(1) && field("either").Scalar.Allows("a"))
	assert.False(t, field("count").Scalar.Allows("a") || field("size").Scalar.Allows(true))
	assert.False(t, field("whole").Granular(field("whole").FormOf(nil)))
	assert.True(t, field("set").Granular(field("set").FormOf([]any{})))
	assert.NotNil(t, field("free").Map.Field("anything"))
	assert.NotNil(t, field("template").Map.Field("metadata"))
	assert.Equal(t, []mergeschema.ListKey{{Name: "name", Default: "web"}, {Name: "port"}}, field("ports").List.Keys)
	assert.Equal(t, fixture.Map("{size: small, ports: [{port: 1, name: web}]}"),
		spec.WithDefaults(fixture.Map("{ports: [{port: 1}]}")))
}

func TestOtherFormatsAreRead(t *testing.T) {
	const kind = "x-kubernetes-group-version-kind: [{group: example.com, version: v1, kind: Widget}]"
	const keyed = `{type: object, properties: {items: {type: array, x-kubernetes-patch-strategy: merge,
  x-kubernetes-patch-merge-key: name, items: {type: object, properties: {name: {type: string}}}}}}`
	for _, document := range []string{
		`{definitions: {w: {` + kind + `, type: object, properties: {spec: {$ref: "#/definitions/s"}}},
  s: ` + keyed + `}}`,
		`{openapi: 3.0.0, components: {schemas: {w: {` + kind + `, type: object, properties: {spec: ` + keyed + `}}}}}`,
		`types: [{name: widget, map: {fields: [{name: spec, type: {map: {fields: [{name: items, type: {list: {
  elementRelationship: associative, keys: [name],
  elementType: {map: {fields: [{name: name, type: {scalar: string}, default: a}]}}}}}]}}}]}}]`,
	} {
		assert.Equal(t, []string{"name"}, specOf(t, fixture.Map(document)).Map.Field("items").List.KeyNames)
	}
}

func TestABrokenSchemaIsRefusedWithItsPlace(t *testing.T) {
	kind := func(spec string) string {
		return `{swagger: "2", definitions: {w: {x-kubernetes-group-version-kind: [{version: v1, kind: W}],
  type: object, properties: {spec: ` + spec + `}}, loop: {$ref: "#/definitions/loop"}}}`
	}
	for document, want := range map[string]string{
		"{kind: Pod}": "is not a CustomResourceDefinition",
		"{kind: CustomResourceDefinition, apiVersion: v1}":        "servers take only",
		kind(`{$ref: "#/definitions/absent"}`):                    `w.spec: no document defines "absent"`,
		kind(`{$ref: "#/definitions/loop"}`):                      "a reference to itself",
		kind(`{$ref: "#/definitions/w", default: {}}`):            "contains itself",
		"types: [{name: a, list: {elementType: {namedType: b}}}]": `does not define "b"`,
	} {
		_, err := mergeschema.Load(nil, fixture.Map(document))
		assert.ErrorContains(t, err, want)
	}
}

func TestAnArchiveHoldsWhatItsKindsNeed(t *testing.T) {
	all := (*mergeschema.Catalog)(builtin.Schemas())
	apps := mergeschema.Select(func(r mergeschema.Resource) bool { return r.Group == "apps" }, all)
	var archive, metadata strings.Builder
	require.NoError(t, mergeschema.WriteArchive(&archive, apps.Resources(), apps.Definition))
	assert.NotContains(t, archive.String(), "ServiceSpec")
	deployment, err := mergeschema.OpenArchive(archive.String()).Type(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	require.NoError(t, err)
	_, err = deployment.Sibling("apps/v1beta1")
	assert.ErrorIs(t, err, mergeschema.ErrUnknownKind)

	require.NoError(t, mergeschema.WriteObjectMetaArchive(&metadata, all.Definition))
	assert.Equal(t, string(fixture.File("internal/mergeschema/objectmeta.schemas")), metadata.String())
	described := fixture.Map("{description: a, anyOf: [{description: b}], properties: {description: {}}}")
	mergeschema.DropDescriptions(described)
	assert.Equal(t, fixture.Map("{anyOf: [{}], properties: {description: {}}}"), described)
}
