package merge_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/typed"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

func settingsType() *typed.Type {
	t, _ := builtin.Schemas().Type(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	return t
}

func TestTheOldestUpdatersAreFoldedIntoOne(t *testing.T) {
	live := fixture.ConfigMap("a", "{}")
	for i := range 12 {
		updated := live.DeepCopy()
		updated.Object["data"].(map[string]any)[fmt.Sprint("key-", i)] = "set"
		var err error
		options := merge.Options{Manager: fmt.Sprint("updater-", i), Now: time.Unix(int64(i+1), 0)}
		live, err = merge.Update(settingsType(), live, updated, options)
		require.NoError(t, err)
	}
	entries := live.GetManagedFields()
	require.Len(t, entries, 10)
	require.Equal(t, "ancient-changes", entries[0].Manager)
	require.JSONEq(t, `{"f:data":{"f:key-0":{},"f:key-1":{},"f:key-2":{}}}`, fixture.TextOf(entries[0].FieldsV1))
}

func TestKubectlTakesWhatItAppliedClientSide(t *testing.T) {
	created := fixture.ConfigMap("a", "{applied: old, edited: by-hand}")
	lastApplied, err := fixture.ConfigMap("a", "{applied: old, edited: old}").MarshalJSON()
	require.NoError(t, err)
	created.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: string(lastApplied)})
	live, err := merge.Update(settingsType(), nil, created, merge.Options{Manager: "kubectl-client-side-apply"})
	require.NoError(t, err)
	asKubectl := merge.Options{Manager: "kubectl"}

	_, err = merge.Apply(settingsType(), live, fixture.ConfigMap("a", "{applied: new, edited: new}"), asKubectl)
	require.ErrorContains(t, err, "1 conflict")
	require.ErrorContains(t, err, ".data.edited")

	result, err := merge.Apply(settingsType(), live, fixture.ConfigMap("a", "{applied: new}"), asKubectl)
	require.NoError(t, err)
	require.Contains(t, result.GetAnnotations()[corev1.LastAppliedConfigAnnotation], `"data":{"applied":"new"}`)
}
