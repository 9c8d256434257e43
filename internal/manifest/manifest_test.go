package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "kind: A\nnote: |\n  é\n  two\n---\nkind: B\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":             clean,
		"byte-order mark":   "\ufeff" + clean,
		"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":            utf16,
		"empty documents":   "---\n# nothing\n---\n" + clean + "---\n\n---\n",
		"JSON stream":       `{"kind": "A", "note": "é\ntwo\n"} {"kind": "B"}`,
		"flow YAML":         "{kind: A, note: \"é\\ntwo\\n\"}\n---\n{kind: B}",
		"List":              "kind: List\nitems:\n- kind: A\n  note: \"é\\ntwo\\n\"\n- kind: B\n",
		"List with anchors": "kind: List\nx: &b {kind: B}\nitems:\n- {kind: A, note: \"é\\ntwo\\n\"}\n- <<: *b\n",
	} {
		objects, err := Parse([]byte(text))
		require.NoError(t, err, name)
		assert.Equal(t, []map[string]any{{"kind": "A", "note": "é\ntwo\n"}, {"kind": "B"}}, objects, name)
	}
}

func TestBadInputIsRefusedWithItsPlace(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for name, c := range map[string]struct{ text, want string }{
		"syntax":          {"kind: A\n---\na: [\n", "in.yaml:3"},
		"no object":       {"just text", "want an object"},
		"not UTF-8":       {"a: \xff\xfe\xfd", "invalid UTF-8"},
		"deep YAML":       {"a: " + strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001), "depth"},
		"deep JSON":       {strings.Repeat(`{"a":`, 10_001) + "1" + strings.Repeat("}", 10_001), "depth"},
		"runaway aliases": {laughs, "alias"},
		"too large":       {`{"a": "` + strings.Repeat("x", MaxObjectSize) + `"}`, "64 MiB"},
	} {
		documents, err := Reader{}.Read("in.yaml", strings.NewReader(c.text))
		if err == nil {
			_, err = Objects(documents)
		}
		assert.ErrorContains(t, err, c.want, name)
	}
}

func TestAnEmptyListIsNotAnEmptyFile(t *testing.T) {
	for text, isNil := range map[string]bool{"# nothing\n": true, "kind: List\nitems: []\n": false} {
		documents, err := Reader{}.Read("", strings.NewReader(text))
		require.NoError(t, err)
		assert.Empty(t, documents)
		assert.Equal(t, isNil, documents == nil, text)
	}
}

func TestALargeListIsSplitUnlessItemsShareAnchors(t *testing.T) {
	filler := strings.Repeat("- kind: A\n  script: |\n    x: &inner 1\n    y: *inner\n    z: *undefined\n", 20_000)
	for ending, split := range map[string]bool{"- kind: B\n": true, "- &b {kind: B}\n- *b\n": false} {
		text := "kind: List\nitems:\n" + filler + ending
		assert.Equal(t, split, splitList("", 1, []byte(text)) != nil)
		objects, err := Parse([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, "B", objects[len(objects)-1]["kind"])
	}
}
