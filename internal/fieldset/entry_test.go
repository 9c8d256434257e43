package fieldset

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

func podSchema(t *testing.T) *mergeschema.Type {
	catalog := mergeschema.OpenArchive(string(fixture.File("typed/builtin/kubernetes.schemas")))
	found, err := catalog.Type(schema.GroupVersionKind{Version: "v1", Kind: "Pod"})
	require.NoError(t, err)
	return found
}

const pod = `
metadata:
  managedFields:
  - {manager: editor, operation: Update, apiVersion: v1, fieldsType: FieldsV1, time: "2026-01-02T04:04:05+01:00",
     fieldsV1: {"f:spec": {"f:nodeSelector": {"f:zone": {}}}}}
  - {manager: ci, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:gone": {}}}}
  - {manager: ci, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:hostname": {},
     "f:containers": {'k:{"name": "app"}': {".": {}, "f:image": {}}}}}}
spec:
  nodeSelector: {zone: a}
  containers: [{name: proxy}, {name: app, image: "app:1", tty: true}]
`

const (
	app   = `.spec.containers[name="app"]`
	image = app + ".image"
)

var applier = Entry{Manager: "ci", Operation: metav1.ManagedFieldsOperationApply, APIVersion: "v1"}

func pathOf(t *testing.T, text string) fieldpath.Path {
	path, err := pathtext.Parse(podSchema(t).Root(), nil, text)
	require.NoError(t, err)
	return path
}

func TestEntriesAreReadAndWrittenAsByAServer(t *testing.T) {
	entries, err := ReadEntries(nil, ManagedFields(fixture.Map(pod)), podSchema(t), nil)
	require.NoError(t, err)
	written := WriteEntries(entries)
	require.Len(t, written, 2, "a manager's later entry replaces its earlier one")
	assert.Equal(t, "ci", jsonvalue.At(written[0], "manager"), "appliers come first")
	assert.Equal(t, "2026-01-02T03:04:05Z", jsonvalue.At(written[1], "time"))
	assert.Equal(t, "[.spec.nodeSelector]", fmt.Sprint(entries[1].Fields.Paths()), "the selector is atomic")
}

func TestAMalformedEntryIsRefused(t *testing.T) {
	for entry, want := range map[string]string{
		"1":                                  "must be an object",
		"{manager: 1}":                       "manager must be a string",
		"{operation: Other}":                 "operation must be",
		"{operation: Apply}":                 "apiVersion must not be empty",
		"{operation: Apply, apiVersion: v1}": "invalid fieldsType",
		"{operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: 1}": "want an object",
	} {
		_, err := EntriesOf(fixture.Map("metadata: {managedFields: [" + entry + "]}"))
		assert.ErrorContains(t, err, want)
	}
}

func TestATypedEntryStaysBytesUntilAChangeMayConcernIt(t *testing.T) {
	stored := (&unstructured.Unstructured{Object: fixture.Map(pod)}).GetManagedFields()
	entries, err := ReadTypedEntries(nil, stored)
	require.NoError(t, err)
	changed := OfPaths([]fieldpath.Path{pathOf(t, image)})
	for i := range entries {
		require.NoError(t, entries[i].DecodeIfAmong(podSchema(t), changed, nil))
	}
	require.Nil(t, entries[0].Fields)
	entries[1].SetFields(changed)
	entries[1].SetTime(time.Unix(60, 0))

	written := WriteTypedEntries(entries)
	assert.Equal(t, stored[0], written[1])
	assert.Equal(t, int64(60), written[0].Time.Unix())
	assert.Equal(t, `{"f:spec":{"f:containers":{"k:{\"name\":\"app\"}":{"f:image":{}}}}}`,
		fixture.TextOf(written[0].FieldsV1))
}

func TestWhoOwnsWhat(t *testing.T) {
	object := fixture.Map(pod)
	owned := OwnedBy(object, applier)
	assert.Equal(t, "[.spec.hostname]", fmt.Sprint(Absent(owned, object).Paths()))
	assert.Equal(t, "["+image+"]", fmt.Sprint(Leaves(Present(owned, object)).Paths()))
	assert.True(t, Equal(Present(owned, object), Beneath(owned, pathOf(t, app))))
	assert.True(t, Contains(owned, Leaves(owned)))
	assert.False(t, Contains(Leaves(owned), owned))

	entries, err := EntriesOf(object)
	require.NoError(t, err)
	assert.Equal(t, []string{"editor", "ci"}, ManagersAt(entries, pathOf(t, ".spec")))
	byPlace, _ := pathtext.Resolve(object, ".spec.containers[1].image")
	written, pointer := AsOwned(object, byPlace, OwnedByAny(entries))
	assert.Equal(t, []string{image, "/spec/containers/1/image"}, []string{written.String(), pointer})

	assert.True(t, SameOwnership(object, WithOwned(object, applier, owned)))
	assert.False(t, SameOwnership(object, WithOwned(object, applier, Leaves(owned))))
	assert.True(t, IsListKey(pathOf(t, app+".name")))
	assert.False(t, IsListKey(pathOf(t, image)))
}

func TestEditsByPath(t *testing.T) {
	object := fixture.Map(pod)
	root := podSchema(t).Root()
	assert.Equal(t, fixture.Map(`spec: {containers: [{name: app, image: "app:1"}]}`),
		Extract(root, object, OwnedBy(object, applier)))

	edited := Remove(Put(object, pathOf(t, image), "app:2"), pathOf(t, `.spec.containers[name="proxy"]`))
	differences := Differences(root, object, edited)
	assert.Equal(t, `[.spec.containers[name="proxy"] `+image+"]", fmt.Sprint(differences))
	assert.True(t, Overlap(differences[1], pathOf(t, app)))
	assert.Equal(t, fixture.Map(pod), object)
}

func TestABuilderReturnsTheExpectedSetItself(t *testing.T) {
	list := podSchema(t).Root().Map.Field("spec").Map.Field("containers").List
	key, err := AppendItemKey(nil, list, fixture.Map("name: app"))
	require.NoError(t, err)
	var b Builder
	build := func(expected Set) Set {
		level := b.Open(expected)
		b.Add(&level, "", key, b.Leaf(expected.ChildAt(key)), expected.ChildAt(key))
		return b.Close(level, true)
	}
	first := build(nil)
	assert.Equal(t, `{".":{},"k:{\"name\":\"app\"}":{}}`, string(first.Encode()))
	b = b.Reset()
	assert.True(t, same(first, build(first)))

	_, err = AppendItemKey(nil, list, "app")
	assert.ErrorContains(t, err, "may not have non-map elements")
}
