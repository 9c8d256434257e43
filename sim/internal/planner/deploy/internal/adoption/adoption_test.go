package adoption

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

func TestEachRuleAdoptsItsOwnManagers(t *testing.T) {
	entry := func(manager, operation, fields string) string {
		return "{manager: " + manager + ", operation: " + operation +
			", apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {" + fields + "}}"
	}
	const key = corev1.LastAppliedConfigAnnotation
	live := fixture.Merged(fixture.Settings("a: v, b: v, c: v"),
		"metadata: {annotations: {"+key+": '{}'}, managedFields: ["+strings.Join([]string{
			entry("old", "Update", `"f:metadata": {"f:annotations": {"f:`+key+`": {}}}`),
			entry("kubectl-edit", "Update", `"f:data": {"f:a": {}}`),
			entry("flux", "Update", `"f:data": {"f:b": {}}`),
			entry("operator", "Apply", `"f:data": {"f:c": {}}`),
		}, ", ")+"]}")

	_, from := Kubectl(live, "ci")
	assert.Equal(t, []string{"old"}, from)
	same, from := Updaters("operator")(live, "ci")
	assert.True(t, from == nil && jsonvalue.SameMap(live, same))

	adopted, from := Flux(live, "flux")
	assert.Equal(t, []string{"kubectl-edit", "flux"}, from)
	assert.Empty(t, jsonvalue.At(adopted, "metadata", "annotations"))
	_, from = Flux(adopted, "flux")
	assert.Empty(t, from)
}
