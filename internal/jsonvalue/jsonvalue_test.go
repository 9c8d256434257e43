package jsonvalue

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type object = map[string]any

func TestComparisons(t *testing.T) {
	shared := object{"list": []any{int64(1), "a", nil}}
	like := object{"list": []any{1.0, "a", nil}}
	assert.True(t, Same(shared, shared) && Same(shared["list"], shared["list"]) && Same(int32(1), int32(1)))
	assert.False(t, Same(shared, Clone(shared)))
	assert.True(t, Equal(shared, like) && Equal(1, int64(1)) && Equal(uint(1), 1.0))
	assert.False(t, Identical(shared, like) || Equal("1", 1))
	assert.True(t, EqualExcept(object{"a": 1, "b": 1}, object{"a": 1, "c": 1}, "b", "c"))
	assert.False(t, EqualExcept(object{"a": 1}, object{"a": 2}) || EqualExcept(object{"a": 1}, object{}))
	assert.True(t, IsEmpty([]any{}) && !IsEmpty("") && Len(shared) == 1)
}

func TestEditsLeaveTheirInputAloneAndShareTheRest(t *testing.T) {
	before := object{"a": object{"b": "v"}, "kept": object{"list": []any{"x", "y"}}}
	original := Clone(before)
	after := With(With(before, "w", "a", "c"), nil, "a", "b")
	assert.Equal(t, original, before)
	assert.Equal(t, "w", TextAt(after, "a", "c"))
	assert.True(t, SameMap(MapAt(before, "kept"), MapAt(after, "kept")))
	assert.True(t, SameMap(before, With(before, nil, "absent", "b")))
	assert.Equal(t, object{"a": object{"b": nil, "c": "w"}}, MergePatch(before, after))

	list := ListAt(before, "kept", "list")
	edit := EditList(list, 2)
	edit.Append("x")
	assert.Equal(t, []any{"x"}, edit.List())
	edit.Append("z")
	assert.Equal(t, []any{"x", "z"}, edit.List())
	assert.Equal(t, original, before)
}

func TestGoValuesBecomeWhatAServerDecodes(t *testing.T) {
	copied, err := Copy(object{"n": 1, "m": map[string]string{"k": "v"}, "l": []any{2.0}, "none": []any(nil)})
	require.NoError(t, err)
	assert.Equal(t, object{"n": int64(1), "m": object{"k": "v"}, "l": []any{int64(2)}, "none": nil}, copied)
	assert.Equal(t, []any{"a"}, Decoded([]string{"a"}))

	cycle := object{}
	cycle["self"] = cycle
	_, err = Copy(cycle)
	assert.ErrorContains(t, err, "nested too deeply")
	for want, value := range map[string]any{"null": nil, "a string": "", "a map": object{}, "a number": 1} {
		assert.Equal(t, want, TypeName(value))
	}
}
