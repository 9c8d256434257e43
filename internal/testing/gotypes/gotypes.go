// Package gotypes holds package gotype to apimachinery's converter.
package gotypes

import (
	"fmt"
	"math/rand"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/randfill"

	"github.com/ssa-sim/ssa-sim/internal/gotype"
)

// NewLike returns an empty object of the same type.
func NewLike(object runtime.Object) runtime.Object {
	return reflect.New(reflect.TypeOf(object).Elem()).Interface().(runtime.Object)
}

// Check requires both conversions to agree with apimachinery's, and returns the object's JSON.
func Check(t *testing.T, object runtime.Object, like map[string]any) map[string]any {
	want, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	require.NoError(t, err)
	untouched := runtime.DeepCopyJSON(like)
	got, err := gotype.ToJSON(object, like)
	require.NoError(t, err)
	require.Equal(t, want, got, "%T", object)
	require.Equal(t, untouched, like)

	ours, theirs := NewLike(object), NewLike(object)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(want, theirs))
	require.NoError(t, gotype.FromJSON(want, ours))
	require.Equal(t, theirs, ours)
	return got
}

// NewFiller returns a seeded source of random objects.
func NewFiller() *randfill.Filler {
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

// CheckFilled checks an empty object, and some random ones of its type.
func CheckFilled(t *testing.T, filler *randfill.Filler, empty runtime.Object) {
	previous := Check(t, empty, nil)
	for range 15 {
		object := NewLike(empty)
		filler.Fill(object)
		previous = Check(t, object, previous)
	}
}
