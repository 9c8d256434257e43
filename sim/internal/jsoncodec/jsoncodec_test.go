package jsoncodec

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnObjectIsWrittenAsAServerWritesIt(t *testing.T) {
	object := map[string]any{
		"z":       []any{int64(1<<63 - 1), 0.5, 1e21, 1e-7, true, nil},
		"<a>&":    "é\u2028\b\x00\"\\",
		"😀":       map[string]any{"b": []any{}, "B": map[string]any{}},
		"\uff00":  []any(nil),
		"nothing": map[string]any(nil),
	}
	want, err := json.Marshal(object)
	require.NoError(t, err)
	got, err := Encode(object)
	require.NoError(t, err)
	assert.Equal(t, string(want), string(got))
}

func TestWhatKubernetesTakesIsValid(t *testing.T) {
	text := []byte("{ \"a\": 1.0,\n \"a\": [ \"\\u00e9 \xff\", 12345678901234567890 ] }")
	assert.True(t, Valid(text))
	assert.False(t, Valid([]byte(`{} {}`)))
}

func TestAMistypedMemberIsNamedAndNotQuoted(t *testing.T) {
	var head struct {
		Metadata struct {
			Name string `json:"name"`
		} `json:"metadata"`
	}
	require.NoError(t, DecodeInto([]byte(`{"metadata":{"name":"a","name":"b","Name":"c"},"spec":1}`), &head))
	assert.Equal(t, "b", head.Metadata.Name)
	for text, want := range map[string]string{
		`{"metadata":{"name":1234}}`: "metadata.name must not be a number",
		`{"metadata":"hunter2"}`:     "metadata must not be a string",
		`[]`:                         "the document must not be a list",
	} {
		assert.EqualError(t, DecodeInto([]byte(text), &head), want)
	}
}
