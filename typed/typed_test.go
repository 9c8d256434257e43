package typed_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/typed"
)

const crd = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: trees.example.com}
spec:
  group: example.com
  names: {kind: Tree, plural: trees}
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        type: object
        properties:
          branches:
            type: array
            x-kubernetes-list-type: map
            x-kubernetes-list-map-keys: [name]
            items: {type: object, properties: {name: {type: string},
                branches: {x-kubernetes-preserve-unknown-fields: true}}}
`

const openAPIV2 = `
definitions:
  tree:
    x-kubernetes-group-version-kind: [{group: example.com, version: v1, kind: Tree}]
    properties: {branches: {$ref: "#/definitions/branches"}}
  branches:
    type: array
    x-kubernetes-patch-strategy: merge
    x-kubernetes-patch-merge-key: name
    items: {type: object, properties: {name: {type: string}, branches: {$ref: "#/definitions/branches"}}}
`

const openAPIV3 = `
openapi: 3.0.0
components:
  schemas:
    tree:
      type: object
      x-kubernetes-group-version-kind: [{group: example.com, version: v1, kind: Tree}]
      properties:
        branches: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
            items: {allOf: [{$ref: "#/components/schemas/branch"}]}}
    branch: {type: object, properties: {name: {type: string}}}
`

const structuredMergeDiff = `
types:
- name: Tree
  map:
    fields:
    - {name: branches, type: {list: {elementType: {namedType: branch}, elementRelationship: associative, keys: [name]}}}
- name: branch
  map: {fields: [{name: name, type: {scalar: string}}]}
`

var tree = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Tree"}

func ExampleLoad() {
	schemas, err := typed.Load([]byte(crd))
	if err != nil {
		panic(err)
	}
	_, err = schemas.Type(schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Tree"})
	fmt.Println(err)
	_, err = schemas.Type(schema.GroupVersionKind{Group: "example.com", Version: "v2", Kind: "Tree"})
	fmt.Println(err)
	// Output:
	// <nil>
	// no schema for kind "Tree" in "example.com/v2"
}

const oak = `{apiVersion: example.com/v1, kind: Tree, metadata: {name: oak, finalizers: [x]}, branches: [{name: low}]}`

func TestEveryFormatGivesTheSameOwnership(t *testing.T) {
	for _, document := range []string{crd, openAPIV2, openAPIV3, structuredMergeDiff} {
		schemas, err := typed.Load([]byte(document))
		require.NoError(t, err)
		kind, err := schemas.Type(tree)
		require.NoError(t, err)
		result, err := merge.Apply(kind, nil, fixture.Object(oak), merge.Options{Manager: "m"})
		require.NoError(t, err)
		entries, err := fieldset.EntriesOf(result.Object)
		require.NoError(t, err)
		assert.Equal(t, `[.branches[name="low"] .branches[name="low"].name .metadata.finalizers[="x"]]`,
			fmt.Sprint(entries[0].Fields.Paths()), document)
	}
}

func TestBadSchemasNameTheirFault(t *testing.T) {
	const kind = "x-kubernetes-group-version-kind: [{version: v1, kind: A}]"
	for document, want := range map[string]string{
		"":                "no documents",
		"kind: ConfigMap": `"ConfigMap" is not a CustomResourceDefinition`,
		"apiVersion: apiextensions.k8s.io/v1beta1\nkind: CustomResourceDefinition":     "only apiextensions.k8s.io/v1",
		"definitions: {a: {" + kind + ", properties: {b: {$ref: '#/definitions/c'}}}}": `.b: no document defines "c"`,
		"definitions: {a: {" + kind +
			", properties: {b: {$ref: '#/definitions/b'}}}, b: {$ref: '#/definitions/b'}}": "reference to itself",
		"definitions: {a: {" + kind +
			", properties: {b: {type: array, x-kubernetes-list-type: bag, items: {}}}}}": "bag",
		"definitions: {a: {" + kind +
			", properties: {b: {default: {}, allOf: [{$ref: '#/definitions/a'}]}}}}": "contains itself",
	} {
		_, err := typed.Load([]byte(document))
		assert.ErrorContains(t, err, want, document)
	}
}

func FuzzLoad(f *testing.F) {
	for _, document := range []string{crd, openAPIV2, openAPIV3, structuredMergeDiff} {
		f.Add([]byte(document))
	}
	f.Fuzz(func(t *testing.T, document []byte) {
		schemas, err := typed.Load(document)
		if err != nil {
			return
		}
		kind, err := schemas.Type(tree)
		if err != nil {
			return
		}
		if live, err := merge.Apply(kind, nil, fixture.Object(oak), merge.Options{Manager: "m"}); err == nil {
			_, err = merge.Apply(kind, live, fixture.Object(oak), merge.Options{Manager: "other"})
			require.NoError(t, err, "an equal value must be shared")
		}
	})
}
