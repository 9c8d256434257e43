package fieldset

import (
	"testing"

	"github.com/stretchr/testify/require"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

func FuzzDecodeAgreesWithADecoderOfAllJSON(f *testing.F) {
	for _, seed := range []string{
		`{}`, `{"f:a":{".":{},"k:{\"name\":\"b\"}":{}}}`, `{"f:\u003c":{}}`, `{ "f:é": {} }`, `{"f:a":null}`,
		`{"f:a":{},}`, `{"f:a\\":{}}`, `{"f:a":{}}{}`, `{"f:a`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var want map[string]any
		wantErr := kjson.Unmarshal([]byte(text), &want)
		got, err := Decode([]byte(text))
		require.Equal(t, wantErr, err)
		require.Equal(t, want, got)
	})
}

func TestASetIsEncodedInTheOrderOfItsValues(t *testing.T) {
	const text = `{"f:a":{".":{},"k:{\"port\":80}":{},"k:{\"port\":443}":{}},` +
		`"f:b\u0009":{"k:{\"name\":\"a\"}":{},"k:{\"name\":\"a b\"}":{}}}`
	set, err := Decode([]byte(text))
	require.NoError(t, err)
	require.Equal(t, text, string(Set(set).Encode()))
}
