package fieldset_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

func TestWidenLearnsListKeysFromOwnership(t *testing.T) {
	known, err := builtin.Schemas().Type(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	require.NoError(t, err)
	live := fixture.Merged(fixture.Named("v1", "ConfigMap", "a", "future: {items: [{id: a}], whole: [1]}"),
		`metadata: {managedFields: [{manager: m, operation: Apply, apiVersion: v1, fieldsType: FieldsV1,
		 fieldsV1: {"f:future": {"f:items": {'k:{"id":"a"}': {"f:id": {}}}, "f:whole": {}}}}]}`)

	future := fieldset.Widen((*mergeschema.Type)(known), live).Root().Map.Field("future").Node
	assert.Equal(t, []string{"id"}, future.Map.Field("items").List.KeyNames)
	assert.True(t, future.Map.Field("whole").List.Atomic)
	assert.Nil(t, (*mergeschema.Type)(known).Root().Map.Field("future"))
}
