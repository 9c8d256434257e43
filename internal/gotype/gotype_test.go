package gotype_test

import (
	"fmt"
	"maps"
	"math/rand"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/randfill"

	"github.com/ssa-sim/ssa-sim/internal/fixture"
	"github.com/ssa-sim/ssa-sim/internal/gotype"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

var upstream = runtime.DefaultUnstructuredConverter

func newLike(object runtime.Object) runtime.Object {
	return reflect.New(reflect.TypeOf(object).Elem()).Interface().(runtime.Object)
}

// checkAgainstUpstream returns the object's JSON.
func checkAgainstUpstream(t *testing.T, object runtime.Object, like map[string]any) map[string]any {
	want, err := upstream.ToUnstructured(object)
	require.NoError(t, err)
	untouched := runtime.DeepCopyJSON(like)
	got, err := gotype.ToJSON(object, like)
	require.NoError(t, err)
	require.Equal(t, want, got, "%T", object)
	require.Equal(t, untouched, like)

	ours, theirs := newLike(object), newLike(object)
	require.NoError(t, upstream.FromUnstructured(want, theirs))
	require.NoError(t, gotype.FromJSON(want, ours))
	require.Equal(t, theirs, ours)
	return got
}

func newFiller() *randfill.Filler {
	return fuzzer.FuzzerFor(metafuzzer.Funcs, rand.NewSource(1),
		scheme.Codecs).NumElements(0, 2).NilChance(0.3).MaxDepth(14).Funcs(
		func(raw *runtime.RawExtension, c randfill.Continue) {
			raw.Raw = fmt.Appendf(nil, `{"a":[%d]}`, c.Intn(2))
		},
		func(port *intstr.IntOrString, c randfill.Continue) {
			*port = intstr.Parse([]string{"80", "http"}[c.Intn(2)])
		},
	)
}

func TestEveryKindConvertsAsUpstreamHasIt(t *testing.T) {
	filler := newFiller()
	types := append(slices.Collect(maps.Values(scheme.Scheme.AllKnownTypes())),
		reflect.TypeFor[apiregistrationv1.APIService]())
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
		previous := checkAgainstUpstream(t, empty, nil)
		for range 15 {
			object := newLike(empty)
			filler.Fill(object)
			previous = checkAgainstUpstream(t, object, previous)
		}
	}
	require.Greater(t, kinds, 100)
}

func TestASchemaConvertsAsUpstreamHasIt(t *testing.T) {
	var crd apiextensionsv1.CustomResourceDefinition
	require.NoError(t, upstream.FromUnstructured(fixture.Map(
		`spec: {conversion: {webhook: {clientConfig: {caBundle: aGk=}}}, versions: [{schema: {openAPIV3Schema: {
		maximum: 1.5, minimum: 1, default: {a: [1]}, enum: [a, 1], additionalProperties: true,
		properties: {a: {items: {type: string}}, b: {}}}}}]}`), &crd))
	checkAgainstUpstream(t, &crd, checkAgainstUpstream(t, &crd, nil))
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
	before := checkAgainstUpstream(t, deployment, nil)
	deployment.Spec.Paused = true
	after := checkAgainstUpstream(t, deployment, before)
	require.True(t, jsonvalue.Same(before["metadata"], after["metadata"]))
	require.True(t, jsonvalue.Same(jsonvalue.At(before, "spec", "template"), jsonvalue.At(after, "spec", "template")))
}

func TestAPatchGivesWhatConvertingTheWholeObjectGives(t *testing.T) {
	filler := newFiller()
	for range 200 {
		var before, after appsv1.Deployment
		filler.Fill(&before)
		filler.Fill(&after)
		after.Spec.Template.Spec.Containers = append(after.Spec.Template.Spec.Containers,
			before.Spec.Template.Spec.Containers...)
		untouched := before.DeepCopy()
		from := checkAgainstUpstream(t, &before, nil)
		to := checkAgainstUpstream(t, &after, from)

		patched := gotype.ShallowCopy(&before)
		require.NoError(t, gotype.Patch(patched, from, to))
		require.Equal(t, to, checkAgainstUpstream(t, patched, nil))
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
		Schema:     (*mergeschema.Type)(schema).Root(),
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

func (o *oddity) DeepCopyObject() runtime.Object { return new(*o) }

func TestAnUnusualTypeIsLeftToUpstream(t *testing.T) {
	object := &oddity{Count: 3, Anything: "a"}
	before, err := gotype.Content(object)
	require.NoError(t, err)
	patched := gotype.ShallowCopy(object)
	require.NoError(t, gotype.Patch(patched, before, jsonvalue.With(before, "b", "anything")))
	require.Equal(t, &oddity{Count: 3, Anything: "b"}, patched)
}
