package fieldset

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/fixture"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

func TestSetOperations(t *testing.T) {
	a := Of([]string{"f:x"}, []string{"f:x", "f:y"}, []string{"f:z", "f:w"})
	b := Of([]string{"f:x"}, []string{"f:z", "f:v"})
	for want, got := range map[string]Set{
		"[.x .x.y .z.v .z.w]": Union(a, b),
		"[.x]":                Intersection(a, b),
		"[.x.y .z.w]":         Difference(a, b),
		"[.z.w]":              Without(a, b),
		"[.x .z.w]":           Topmost(a),
		"[.z.v]":              Untouched(b, a),
	} {
		assert.Equal(t, want, fmt.Sprint(got.Paths()))
	}
	assert.Equal(t, Difference(a, b), Lacking(b, a))
	assert.Equal(t, Difference(b, a), Lacking(a, b))
	assert.True(t, ShareAChild(a, Of([]string{"f:z", "f:u"})))
	assert.False(t, ShareAChild(a, Of([]string{"f:y"})))
}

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
		path, found := Resolve(object, written)
		if assert.Equal(t, want != nil, found, written) && found {
			got, _ := Lookup(object, path)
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
		if path, found := Resolve(object, written); found {
			require.Equal(t, written, path.String())
		}
	})
}

// FuzzFieldsV1 checks that reading is stable, and that structured-merge-diff finds the same members in the result.
func FuzzFieldsV1(f *testing.F) {
	f.Add([]byte(`{"f:a":{".":{},"k:{\"b\":1,\"a\":\"<\"}":{"f:c":{}},"v:1.5":{},"i:2":{},"x:y":{}}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var entry Entry
		if kjson.Unmarshal(text, (*map[string]any)(&entry.Fields)) != nil || entry.ReadFields(nil, nil) != nil ||
			entry.Fields == nil {
			return
		}
		first := entry.Fields
		require.NoError(t, entry.ReadFields(nil, nil))
		require.True(t, jsonvalue.Equal(map[string]any(first), map[string]any(entry.Fields)), "%v became %v", first,
			entry.Fields)
		encoded, err := json.Marshal(first)
		require.NoError(t, err)
		var theirs fieldpath.Set
		require.NoError(t, theirs.FromJSON(bytes.NewReader(encoded)))
		for _, path := range first.Paths() {
			require.True(t, theirs.Has(path), "%v", path)
		}
	})
}
