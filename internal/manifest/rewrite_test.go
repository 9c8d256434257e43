package manifest_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/marker"
)

// Each comment is named for what becomes of it when the markers are stripped.
const commented = `# keep-01
--- # keep-02
# keep-03
apiVersion: v1 # keep-04
kind: Service
metadata: &meta # keep-05
  name: web # keep-06
  labels:
    # gone-01
    unset_k8s_io__debug: "true" # gone-02
    app: web
    # keep-07
spec:
  # keep-08
  ports: # keep-09
  # gone-03
  - port: 80 # gone-04
    # gone-05
    unset_k8s_io: true # gone-06
  # keep-10
  - unset_k8s_io__nodePort: true
    port: 9091 # keep-11
  # gone-07
  - {port: 81, k8s_io__value: unset} # gone-08
  # keep-12
  - port: 82
    name: spare
    # keep-13
    unset_k8s_io: false
  # gone-09
  externalName: # gone-10
    # gone-11
    k8s_io__value: unset # gone-12
  type: ClusterIP # keep-14
--- # keep-15
# keep-16
kind: List # keep-17
items:
# keep-18
- apiVersion: v1
  kind: ConfigMap
  metadata:
    # keep-19
    labels: &labels
      # keep-20
      a: b # keep-21
      unset_k8s_io__c: "true"
  data:
    # keep-22
    <<: *labels # keep-23
    # keep-24
    d: e # keep-25
# keep-26
--- # keep-27
# keep-28
{"apiVersion": "v1", "kind": "ConfigMap", "data": {"unset_k8s_io__a": true, "b": "c"}}
--- # keep-29
`

func rewritten(t *testing.T, edit func(map[string]any) (map[string]any, error)) string {
	documents, err := manifest.Reader{KeepOriginals: true}.Read("", strings.NewReader(commented))
	require.NoError(t, err)
	objects, err := manifest.Objects(documents)
	require.NoError(t, err)
	for i := range objects {
		objects[i], err = edit(objects[i])
		require.NoError(t, err)
	}
	text, err := manifest.Rewrite(documents, objects)
	require.NoError(t, err)
	read, err := manifest.Parse(text)
	require.NoError(t, err)
	require.Equal(t, objects, read)
	return string(text)
}

var commentName = regexp.MustCompile(`(keep|gone)-\d+`)

func TestStripKeepsEachCommentWhoseFieldStays(t *testing.T) {
	text := rewritten(t, func(o map[string]any) (map[string]any, error) { return marker.Strip(escape.Syntax{}, o) })
	kept := regexp.MustCompile(`keep-\d+`).FindAllString(commented, -1)
	assert.ElementsMatch(t, kept, commentName.FindAllString(text, -1), text)
	assert.Contains(t, text, "--- # keep-02\n")
	assert.Contains(t, text, "  # keep-10\n  - port: 9091 # keep-11\n")
}

func TestConvertKeepsEveryComment(t *testing.T) {
	for _, to := range []escape.Mode{escape.Prefix, escape.Value} {
		text := rewritten(t, func(o map[string]any) (map[string]any, error) { return marker.Editor{}.Convert(o, to) })
		assert.ElementsMatch(t, commentName.FindAllString(commented, -1), commentName.FindAllString(text, -1), text)
	}
}

// The edit removes one key wherever it is, and adds another at the top.
func FuzzARewriteReadsBackAsTheEdit(f *testing.F) {
	f.Add(commented, "port", "text")
	f.Add("kind: A\nb: &x {c: 1, d: [1, {c: 2}]} # why\ne: *x\nf: |\n  text\n", "c", "yes")
	f.Fuzz(func(t *testing.T, text, removed, added string) {
		documents, err := manifest.Reader{KeepOriginals: true}.Read("fuzz", strings.NewReader(text))
		if err != nil || !utf8.ValidString(added) {
			return
		}
		edited, err := manifest.Objects(documents)
		if err != nil || len(edited) == 0 {
			return
		}
		for i := range edited {
			edited[i] = jsonvalue.With(jsonvalue.MapAt(withoutKey(edited[i], removed)), added, "added")
		}
		printed, err := manifest.Rewrite(documents, edited)
		require.NoError(t, err)
		read, err := manifest.Parse(printed)
		require.NoError(t, err, "%s", printed)
		require.Equal(t, edited, read, "%s", printed)
	})
}

func withoutKey(value any, removed string) any {
	switch value := value.(type) {
	case map[string]any:
		delete(value, removed)
		for _, child := range value {
			withoutKey(child, removed)
		}
	case []any:
		for _, child := range value {
			withoutKey(child, removed)
		}
	}
	return value
}
