package pathtext_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

const awkward = `{labels: {a.b/c: 1, a: {b/c: 2}}, ports: [{port: 53, protocol: UDP}, {port: 53, name: 'x],y="'}], ` +
	`set: [x, 1]}`

func TestResolve(t *testing.T) {
	object := fixture.Map(awkward)
	for written, want := range map[string]any{
		".labels.a.b/c": int64(1),
		`.ports[port=53,protocol="UDP"].protocol`: "UDP",
		`.ports[name="x],y=\""].port`:             int64(53),
		".ports[1].port":                          int64(53),
		`.set[="x"]`:                              "x",
		".set[=1]":                                int64(1),
		".labels.b":                               nil,
		".ports[port=54]":                         nil,
		`.set[="1"]`:                              nil,
		".ports[2]":                               nil,
		".ports[":                                 nil,
	} {
		path, found := pathtext.Resolve(object, written)
		if assert.Equal(t, want != nil, found, written) && found {
			got, _ := fieldset.Lookup(object, path)
			assert.Equal(t, want, got, written)
		}
	}
}

func FuzzResolve(f *testing.F) {
	encoded, err := json.Marshal(fixture.Map(awkward))
	require.NoError(f, err)
	f.Add(encoded, `.ports[port=53,protocol="UDP"].protocol`)
	f.Add(encoded, `.labels.a.b/c`)
	f.Fuzz(func(t *testing.T, text []byte, written string) {
		var object map[string]any
		if kjson.Unmarshal(text, &object) != nil {
			return
		}
		if path, found := pathtext.Resolve(object, written); found {
			require.Equal(t, written, path.String())
		}
	})
}

const app = `.spec.containers[name="app"]`

func podSchema(t *testing.T) *mergeschema.Node {
	found, err := builtin.Schemas().Type(schema.GroupVersionKind{Version: "v1", Kind: "Pod"})
	require.NoError(t, err)
	return (*mergeschema.Type)(found).Root()
}

func TestAWrongPathIsRefusedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		app + ".imgae":                 `the nearest is "image"`,
		app + ".image.tag":             "is a scalar",
		app + ".args[0]":               "is atomic",
		".spec.containers[1]":          `written as [name="..."]`,
		".spec.containers.app":         "is a list",
		".metadata.finalizers[name=1]": `written as [="..."]`,
		".spec[0]":                     "is not a list",
		".spec.":                       "by no name",
		"spec":                         "begins with a dot",
	} {
		_, err := pathtext.Parse(podSchema(t), nil, text)
		assert.ErrorContains(t, err, want)
	}
}

func TestAPathGetsItsDefaultKeysAndKeepsItsDottedOnes(t *testing.T) {
	path, err := pathtext.Parse(podSchema(t), nil, app+".ports[containerPort=80]")
	require.NoError(t, err)
	assert.Equal(t, app+`.ports[containerPort=80,protocol="TCP"]`, path.String())

	path, err = pathtext.Parse(podSchema(t), nil, app+".resources.limits.example.com/gpu")
	require.NoError(t, err)
	assert.Len(t, path, 6)
}

func TestAnObjectDecidesWhereAnUntypedKeyEnds(t *testing.T) {
	root := &mergeschema.Node{Scalar: mergeschema.AnyScalar, Map: &mergeschema.Map{}}
	root.Map.Entry = &mergeschema.Field{Node: root}
	path, err := pathtext.Parse(root, nil, ".data.a.b")
	require.NoError(t, err)
	assert.Len(t, path, 3)

	path, err = pathtext.Parse(root, fieldset.HintFrom(fixture.Map("data: {a.b: 1}")), ".data.a.b")
	require.NoError(t, err)
	assert.Len(t, path, 2)
}
