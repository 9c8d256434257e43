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
