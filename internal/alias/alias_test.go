package alias_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/alias"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

func targetsOf(t *testing.T, syntax escape.Syntax, manifest string) (targets []string) {
	config, err := alias.Resolve(fixture.Map(manifest), syntax)
	require.NoError(t, err)
	paths, err := marker.Editor{Syntax: syntax}.List(config)
	require.NoError(t, err)
	for _, path := range paths {
		targets = append(targets, path.String())
	}
	return targets
}

func TestAMarkerForOneNameUnsetsBoth(t *testing.T) {
	both := []string{".spec.serviceAccount", ".spec.serviceAccountName"}
	const pod = "{apiVersion: v1, kind: Pod, spec: {%s}}"
	for mode, given := range map[escape.Mode]string{
		escape.Both:   "unset_k8s_io__serviceAccount: true, serviceAccountName: {k8s_io__value: unset}",
		escape.Prefix: "unset_k8s_io__serviceAccountName: true",
		escape.Value:  "serviceAccount: {k8s_io__value: unset}",
	} {
		assert.ElementsMatch(t, both, targetsOf(t, escape.Syntax{Mode: mode}, fmt.Sprintf(pod, given)))
	}
	assert.Empty(t, targetsOf(t, escape.Syntax{}, fmt.Sprintf(pod, "unset_k8s_io__serviceAccountName: false")))
	custom := "{apiVersion: a.io/v1, kind: Pod, spec: {unset_k8s_io__serviceAccount: true}}"
	assert.Equal(t, both[:1], targetsOf(t, escape.Syntax{}, custom))
}

func TestAMarkerThatTheServerWouldUndoIsRefused(t *testing.T) {
	for cause, content := range map[string]string{
		"also sets serviceAccount": "kind: Pod, spec: {serviceAccount: admin, unset_k8s_io__serviceAccountName: " +
			"true}",
		"never stores stringData":    "kind: Secret, stringData: {k8s_io__value: unset}",
		"unset its keys":             "kind: Secret, unset_k8s_io__stringData: true",
		".data.a: the request":       "kind: Secret, unset_k8s_io__data: true, stringData: {a: b}",
		".data.b: the request":       "kind: Secret, data: {unset_k8s_io__b: true}, stringData: {b: c}",
		".stringData.c: the request": "kind: Secret, data: {c: eA==}, stringData: {c: {k8s_io__value: unset}}",
	} {
		_, err := alias.Resolve(fixture.Map("{apiVersion: v1, "+content+"}"), escape.Syntax{})
		assert.True(t, apierrors.IsBadRequest(err), content)
		assert.ErrorContains(t, err, cause)
	}
}

// A kind that a new Kubernetes adds must get its row.
func TestEveryKindWithAPodSpecHasTheAlias(t *testing.T) {
	found := 0
	for _, resource := range (*mergeschema.Catalog)(builtin.Schemas()).Resources() {
		kind, err := builtin.Schemas().Type(resource.GVK())
		require.NoError(t, err)
		for _, path := range podSpecsIn((*mergeschema.Type)(kind).Root(), nil) {
			found++
			config := map[string]any{"apiVersion": resource.GVK().GroupVersion().String(), "kind": resource.Kind}
			config = jsonvalue.With(config, map[string]any{"unset_k8s_io__serviceAccountName": true}, path...)
			resolved, err := alias.Resolve(config, escape.Syntax{})
			require.NoError(t, err)
			assert.Contains(t, jsonvalue.MapAt(resolved, path...), "unset_k8s_io__serviceAccount", resource.Kind)
		}
	}
	assert.Equal(t, 9, found)
}

func podSpecsIn(node *mergeschema.Node, path []string) (found [][]string) {
	const deepest = 6
	if node.Map == nil || len(path) > deepest {
		return nil
	}
	if node.Map.Fields["serviceAccount"] != nil && node.Map.Fields["serviceAccountName"] != nil {
		return [][]string{path}
	}
	for name, field := range node.Map.Fields {
		found = append(found, podSpecsIn(field.Node, append(slices.Clip(path), name))...)
	}
	return found
}
