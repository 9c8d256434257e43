package typed_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/typed"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

func ExampleType_ParsePath() {
	pod, _ := builtin.Schemas().Type(schema.GroupVersionKind{Version: "v1", Kind: "Pod"})
	fmt.Println(pod.ParsePath(`.spec.containers[name="app"].ports[containerPort=80]`))
	_, err := pod.ParsePath(".spec.hostName")
	fmt.Println(err)
	// Output:
	// .spec.containers[name="app"].ports[containerPort=80,protocol="TCP"] <nil>
	// .spec.hostName: .spec has no field "hostName"; the nearest is "hostname"
}

func builtinType(t *testing.T, apiVersion, kind string) *typed.Type {
	found, err := builtin.Schemas().Type(schema.FromAPIVersionAndKind(apiVersion, kind))
	require.NoError(t, err)
	return found
}

func TestAPathIsReadAsItIsPrinted(t *testing.T) {
	for text, elements := range map[string]int{
		".metadata.labels.app.kubernetes.io/name":                          3,
		`.metadata.finalizers[="a.b/c]"]`:                                  3,
		`.spec.containers[name="a\"],b"].resources.limits.example.com/gpu`: 6,
		`.spec.containers[name="a"].args`:                                  4,
	} {
		path, err := builtinType(t, "v1", "Pod").ParsePath(text)
		require.NoError(t, err)
		require.Len(t, path, elements, text)
		require.Equal(t, text, path.String())
	}
}

func TestTheKeyOfAMapOfStructsMayHaveDots(t *testing.T) {
	schemas, err := typed.Load([]byte(`{openapi: 3.0.0, components: {schemas: {Fleet: {type: object,
		x-kubernetes-group-version-kind: [{group: a, version: v1, kind: Fleet}], properties: {hosts: {type: object,
		additionalProperties: {type: object, properties: {weight: {type: integer}}}}}}}}}`))
	require.NoError(t, err)
	fleet, err := schemas.Type(schema.FromAPIVersionAndKind("a/v1", "Fleet"))
	require.NoError(t, err)
	for _, text := range []string{".hosts.example.com.weight", ".hosts.example.com"} {
		path, err := fleet.ParsePath(text)
		require.NoError(t, err)
		require.Equal(t, "example.com", *path[1].FieldName)
	}
	_, err = fleet.ParsePath(".hosts.example.com.wieght")
	require.ErrorContains(t, err, `the nearest is "weight"`)
}

func TestABadPathIsExplained(t *testing.T) {
	for text, want := range map[string]string{
		"spec":                              "begins with a dot",
		".":                                 "by no name",
		".sepc":                             `the object has no field "sepc"; the nearest is "spec"`,
		".spec.hostname.x":                  ".spec.hostname is a scalar",
		".spec.nodeSelector.zone":           ".spec.nodeSelector is atomic",
		".spec.tolerations[0]":              ".spec.tolerations is atomic",
		".spec[0]":                          ".spec is not a list",
		".spec.containers.image":            `such as [name="..."]`,
		".spec.containers[0]":               `written as [name="..."]`,
		".spec.containers[]":                `written as [name="..."]`,
		".spec.containers[name=app]":        `written as [name="..."]`,
		`.spec.containers[image="app"]`:     `written as [name="..."]`,
		`.spec.containers[name="app"`:       `written as [name="..."]`,
		`.spec.containers[name="app"]image`: "a dot and a field's name must follow it",
		".metadata.finalizers[=1]":          `written as [="..."]`,
	} {
		_, err := builtinType(t, "v1", "Pod").ParsePath(text)
		require.ErrorContains(t, err, want, text)
	}
}

func TestAPathIsFoundWithoutASchema(t *testing.T) {
	path, found := typed.FindPath(fixture.Map("spec: {a.b: [{c: 1}]}"), ".spec.a.b[0].c")
	require.True(t, found)
	require.Len(t, path, 4)
}
