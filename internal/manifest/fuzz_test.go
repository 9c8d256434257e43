package manifest

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// isOneDocument leaves out the texts that we read as a stream, as JSON or in another encoding, and the library does
// not.
func isOneDocument(text string) bool {
	hasSeparator := strings.Contains(text, "---") || strings.Contains(text, "...")
	return !hasSeparator && utf8.ValidString(text) && !strings.ContainsAny(text, "\ufeff\x00")
}

// bareTag is a known difference: the parser drops it, and the library makes the value a string.
var bareTag = regexp.MustCompile(`!([^\w!]|$)`)

func FuzzYAMLIsReadAsItsLibraryReadsIt(f *testing.F) {
	for _, scalar := range scalars {
		f.Add("b: " + strings.ReplaceAll(scalar, "&", " "))
	}
	f.Add("b: &a {x: 1, y: 2}\nc: {y: 3, <<: *a}\nd:\n- 1\n- |\n  text\n- {on: off}")
	f.Fuzz(func(t *testing.T, fields string) {
		text := "a: 1\n" + fields
		got, err := Parse([]byte(text))
		if err != nil || !isOneDocument(text) || bareTag.MatchString(text) {
			return // We refuse more than the library does, such as what follows a document.
		}
		encoded, err := yaml.YAMLToJSON([]byte(text))
		require.NoError(t, err)
		var want map[string]any
		require.NoError(t, kjson.Unmarshal(encoded, &want))
		require.Len(t, got, 1)
		require.True(t, jsonvalue.Equal(want, got[0]), "want %v, got %v", want, got[0])
	})
}
