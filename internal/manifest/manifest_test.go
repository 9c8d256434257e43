package manifest

import (
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "kind: A\nnote: |\n  é\n  two\n---\nkind: B\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian,
		unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":                clean,
		"byte-order mark":      "\ufeff" + clean,
		"CRLF":                 strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                   strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":               utf16,
		"empty documents":      "---\n# nothing\n---\n" + clean + "---\n\n---\n",
		"JSON stream":          `{"kind": "A", "note": "é\ntwo\n"} {"kind": "B"}`,
		"JSON after a comment": "# made by a tool\n" + `{"kind": "A", "note": "é\ntwo\n"}` + "\n" + `{"kind": "B"}`,
		"JSON after ---":       "---\n" + `{"kind": "A", "note": "é\ntwo\n"}` + "\n" + `{"kind": "B"}`,
		"end markers":          strings.ReplaceAll(clean, "---", "...") + "...\n",
		"content after ---":    "%YAML 1.1\n--- {kind: A, note: \"é\\ntwo\\n\"}\n--- {kind: B}",
		"flow YAML":            "{kind: A, note: \"é\\ntwo\\n\"}\n---\n{kind: B}",
		"List":                 "kind: List\nitems:\n- kind: A\n  note: \"é\\ntwo\\n\"\n- kind: B\n",
		"List with anchors":    "kind: List\nx: &b {kind: B}\nitems:\n- {kind: A, note: \"é\\ntwo\\n\"}\n- <<: *b\n",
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
		"no object":       {"just text", "want an object, found a string"},
		"joined files":    {"kind: A\nmetadata: {}\nkind: B\nmetadata: {}\n", "line 3: a second object begins"},
		"joined flow":     {"---\n{kind: A,}\n{kind: B}\n", "put a line with ---"},
		"Helm's pull":     {"Pulled: charts.example/shop:1\nDigest: sha256:0\n---\nkind: A\n", "helm pull"},
		"stray alias":     {"a: 1\n---\nb: 2\nc: *hunter2\n", "line 4: a value that begins with *"},
		"null key":        {"a: {null: hunter2}", "line 1: a key must be a string"},
		"endless alias":   {"a: &a [*a]", "alias"},
		"not UTF-8":       {"a: \xff\xfe\xfd", "invalid UTF-8"},
		"deep YAML":       {"a: " + strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001), "depth"},
		"deep JSON":       {strings.Repeat(`{"a":`, 10_001) + "1" + strings.Repeat("}", 10_001), "depth"},
		"runaway aliases": {laughs, "alias"},
		"long aliases": {
			"a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a, ", 1500) + "]",
			"aliases expand past",
		},
		"too large": {`{"a": "` + strings.Repeat("x", MaxObjectSize) + `"}`, "64 MiB"},
	} {
		documents, err := Reader{}.Read("in.yaml", strings.NewReader(c.text))
		if err == nil {
			_, err = Objects(documents)
		}
		require.ErrorContains(t, err, c.want, name)
		assert.NotContains(t, err.Error(), "hunter2")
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
		assert.Equal(t, split, len(splitList(piece{line: 1, text: []byte(text)})) > 1)
		objects, err := Parse([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, "B", objects[len(objects)-1]["kind"])
	}
}

var scalars = strings.Fields(`yes No on OFF y n ~ null Null true tRue 0 -0 007 0o17 0x1F 0b11 1_000 +1
    1. .5 1e3 1e 1.0.0 10.0.0.1 100m 1Gi 2026-01-02 12:30
	9223372036854775808 1e400 - _1 e "<<" '1' = a"b a\b !!str&1 !!int&"3" !!binary&aGk= !!float&1 !custom&x`)

func TestYAMLIsReadAsKubectlReadsIt(t *testing.T) {
	texts := []string{
		"a:",
		"a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a, x: 4}\nc: {<<: [*a, {x: 5, z: 6}]}", "a: 1\na: 2",
		"a: |\n  x\ty\n",
	}
	for _, scalar := range scalars {
		scalar = strings.ReplaceAll(scalar, "&", " ")
		texts = append(texts, "a: "+scalar, "a:\n  "+scalar+": b")
	}
	for _, text := range texts {
		var want map[string]any
		encoded, refusal := yaml.YAMLToJSON([]byte(text))
		got, err := Parse([]byte(text))
		if assert.Equal(t, refusal != nil, err != nil, "%s: %v", text, err) && err == nil {
			require.NoError(t, kjson.Unmarshal(encoded, &want))
			assert.Equal(t, want, got[0], text)
		}
	}
}

func TestWhatIsPrintedReadsBackTheSame(t *testing.T) {
	for _, text := range append(scalars, "<<", "", " a\nb", "\na", "a\nb \n", "a\x1b[0m", "a\u2028b", "a: b", "#") {
		object := map[string]any{text: map[string]any{"value": text}}
		printed, err := Marshal(object)
		require.NoError(t, err)
		var read map[string]any
		require.NoError(t, yaml.Unmarshal(printed, &read))
		assert.Equal(t, object, read, "%s", printed)
		assert.NotContains(t, string(printed), "\x1b")
	}
}

func TestAListLargerThanAnObjectIsReadInAnyLayout(t *testing.T) {
	const count = 70
	value := strings.Repeat("x", 1<<20)
	yamlList := func(indent, newline string) string {
		item := "# an item\n" + indent + "- kind: A\n\n" + indent + "  items:\n" + indent + "  - " + value + "\n"
		return strings.ReplaceAll("apiVersion: v1\nitems: # all\n"+strings.Repeat(item, count)+"kind: List\n", "\n",
			newline)
	}
	item := `{"kind": "A", "items": ["` + value + `"]}`
	items := strings.Repeat(item+",", count-1) + item
	for name, text := range map[string]func() string{
		"as kubectl prints it": func() string { return yamlList("", "\n") },
		"indented, with CRLF":  func() string { return yamlList("  ", "\r\n") },
		"JSON": func() string {
			return "# a dump\n{\n  \"items\": [" + items + "],\n  \"kind\": \"List\"\n}\n"
		},
		"JSON Lines": func() string { return strings.Repeat(item+"\n", count) },
	} {
		documents, err := Reader{}.Read("in", strings.NewReader("kind: First\n---\n"+text()+"---\nkind: Last\n"))
		require.NoError(t, err, name)
		require.Len(t, documents, count+2, name)
		objects, err := Objects([]Document{documents[0], documents[count], documents[count+1]})
		require.NoError(t, err)
		assert.True(t, reflect.DeepEqual([]map[string]any{
			{"kind": "First"},
			{"kind": "A", "items": []any{value}}, {"kind": "Last"},
		}, objects), name)
		assert.Equal(t, fmt.Sprint("in:", strings.Count(text(), "\n")+4), documents[count+1].Place, name)
	}
	for want, text := range map[string]func() string{
		"unexpected EOF": func() string { return `{"kind": "List", "items": [` + items },
		"must be JSON":   func() string { return `{"kind": "List", "items": [` + items + "]," },
		"64 MiB":         func() string { return strings.Replace(yamlList("", "\n"), "kind: List", "kind: Basket", 1) },
	} {
		_, err := Reader{}.Read("in", strings.NewReader(text()))
		require.ErrorContains(t, err, want)
	}
}

func TestOnlyIndentationIsDroppedWhereverAReadEnds(t *testing.T) {
	const text = "{\n    \"a\": [\n        \"  b  \",\n\n        1\n    ]\n}"
	for _, input := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
		got, err := io.ReadAll(&unindented{text: input})
		require.NoError(t, err)
		assert.Equal(t, "{\n\"a\": [\n\"  b  \",\n\n1\n]\n}", string(got))
	}
}
