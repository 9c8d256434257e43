package ownerstest_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/owners/ownerstest"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

// printing stands in for a test, and prints its failures.
type printing struct{ testing.TB }

func (printing) Helper() {}

func (printing) Errorf(format string, args ...any) { fmt.Printf(format+"\n", args...) }

func settings() runtime.Object {
	schema, _ := builtin.Schemas().Type(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	config := fixture.ConfigMap("settings", `{color: blue, unset_k8s_io__debug: "true"}`)
	object, _ := merge.ApplyObject(schema, &corev1.ConfigMap{}, config, merge.Options{Manager: "operator"})
	return object
}

func Example() {
	var t printing
	object := settings()
	ownerstest.Owned(t, object, ".data.color", "operator")
	ownerstest.Claimed(t, object, ".data.debug", "operator")

	ownerstest.Owned(t, object, ".data.color", "helm")
	ownerstest.Owned(t, object, ".data.debug", "operator")
	// Output:
	// .data.color is set, and owned by operator; want it set, and owned by helm
	// .data.debug is absent, and claimed by operator; want it set, and owned by operator
}

func TestWhatCannotBeKnownFails(t *testing.T) {
	require.True(t, ownerstest.Owned(t, settings(), ".data", "operator"))
	require.False(t, ownerstest.Owned(printing{}, settings(), ".data.colour"), "a misspelt field is not unowned")
	require.False(t, ownerstest.Owned(printing{}, &corev1.ConfigMap{Data: map[string]string{"a": "b"}}, ".data.a"))
	require.False(t, ownerstest.Claimed(printing{}, nil, ".data.a"))
}
