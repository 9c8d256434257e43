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
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/gotype"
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

func TestEveryKindConvertsAsUpstreamHasIt(t *testing.T) {
	filler := fuzzer.FuzzerFor(metafuzzer.Funcs, rand.NewSource(1),
		scheme.Codecs).NumElements(0, 2).NilChance(0.3).MaxDepth(14).Funcs(
		func(raw *runtime.RawExtension, c randfill.Continue) {
			raw.Raw = fmt.Appendf(nil, `{"a":[%d]}`, c.Intn(2))
		},
		func(port *intstr.IntOrString, c randfill.Continue) {
			*port = intstr.Parse([]string{"80", "http"}[c.Intn(2)])
		},
	)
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
