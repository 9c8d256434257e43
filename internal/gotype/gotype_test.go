package gotype_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/gotype"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/internal/testing/gotypes"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

var upstream = runtime.DefaultUnstructuredConverter

func TestEveryKindConvertsAsUpstreamHasIt(t *testing.T) {
	filler := gotypes.NewFiller()
	types := slices.Collect(maps.Values(scheme.Scheme.AllKnownTypes()))
	slices.SortFunc(types, func(a, b reflect.Type) int {
		return strings.Compare(a.PkgPath()+a.Name(), b.PkgPath()+b.Name())
	})
	kinds := 0
	for _, goType := range types {
		empty := reflect.New(goType).Interface().(runtime.Object)
		if _, isObject := empty.(metav1.Object); !isObject {
			continue
		}
		kinds++
		gotypes.CheckFilled(t, filler, empty)
	}
	require.Greater(t, kinds, 100)
}

func TestValuesOfAnotherTypeAreJudgedAsUpstreamDoes(t *testing.T) {
	for _, value := range []any{"3", 3.0, 3.5, int64(1) << 40, true, []any{}, map[string]any{}, nil} {
		for _, field := range []string{"replicas", "paused", "selector", "strategy", "unknown"} {
			var ours, theirs appsv1.Deployment
			content := map[string]any{"spec": map[string]any{field: value}}
			refusal := upstream.FromUnstructured(content, &theirs)
			require.Equal(t, refusal, gotype.FromJSON(content, &ours), "%s: %v", field, value)
			require.Equal(t, theirs, ours)
		}
	}
}

func TestWhatHasNotChangedIsShared(t *testing.T) {
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"a": "b"}}}
	before := gotypes.Check(t, deployment, nil)
	deployment.Spec.Paused = true
	after := gotypes.Check(t, deployment, before)
	require.True(t, jsonvalue.Same(before["metadata"], after["metadata"]))
	require.True(t, jsonvalue.Same(jsonvalue.At(before, "spec", "template"), jsonvalue.At(after, "spec", "template")))
}

func TestAPatchGivesWhatConvertingTheWholeObjectGives(t *testing.T) {
	filler := gotypes.NewFiller()
	for range 200 {
		var before, after appsv1.Deployment
		filler.Fill(&before)
		filler.Fill(&after)
		after.Spec.Template.Spec.Containers = append(after.Spec.Template.Spec.Containers,
			before.Spec.Template.Spec.Containers...)
		untouched := before.DeepCopy()
		from := gotypes.Check(t, &before, nil)
		to := gotypes.Check(t, &after, from)

		patched := gotype.ShallowCopy(&before)
		require.NoError(t, gotype.Patch(patched, from, to))
		require.Equal(t, to, gotypes.Check(t, patched, nil))
		require.Equal(t, untouched, &before)
	}
}

func TestAPatchNamesTheFieldThatItCannotSet(t *testing.T) {
	before := fixture.Map(`spec: {containers: [{name: a}]}`)
	var pod corev1.Pod
	require.NoError(t, gotype.FromJSON(before, &pod))
	after := fixture.Map(`spec: {containers: [{name: a, resources: {limits: {cpu: lots}}}]}`)
	require.ErrorContains(t, gotype.Patch(&pod, before, after), ".spec.containers[0].resources: quantities must match")
}

func TestAPartialConversionLeavesOutWhatAMergeDoesNotRead(t *testing.T) {
	var deployment appsv1.Deployment
	require.NoError(t, gotype.FromJSON(fixture.Map(`{status: {replicas: 2}, spec: {replicas: 2, paused: true,
		selector: {matchLabels: {a: b}, matchExpressions: [{key: c, operator: Exists}]}}}`), &deployment))
	schema, err := builtin.Schemas().Type(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	require.NoError(t, err)
	part, err := gotype.ToPartialJSON(&deployment, gotype.Guide{
		Config:     fixture.Map(`spec: {replicas: 3, minReadySeconds: 1, selector: {matchLabels: {a: b}}}`),
		Type:       (*mergeschema.Type)(schema),
		IsAsStored: func(string) bool { return true },
	})
	require.NoError(t, err)
	want := `spec: {replicas: 2, selector: {matchLabels: {a: b}, matchExpressions: [{key: c, operator: Exists}]}}`
	require.Equal(t, fixture.Map(want), part, "the selector is atomic")
}

// An oddity has what Kubernetes' own types never have.
type oddity struct {
	metav1.TypeMeta `json:",inline"`
	Count           uint8 `json:"count"`
	Anything        any   `json:"anything"`
}

func (o *oddity) DeepCopyObject() runtime.Object { return ptr.To(*o) }

func TestAnUnusualTypeIsLeftToUpstream(t *testing.T) {
	object := &oddity{Count: 3, Anything: "a"}
	before, err := gotype.Content(object)
	require.NoError(t, err)
	patched := gotype.ShallowCopy(object)
	require.NoError(t, gotype.Patch(patched, before, jsonvalue.With(before, "b", "anything")))
	require.Equal(t, &oddity{Count: 3, Anything: "b"}, patched)
}
