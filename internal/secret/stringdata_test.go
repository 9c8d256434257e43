package secret_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/marker"
)

const unsetMarker = "{k8s_io__value: unset}"

func secretWith(fields string) api.Object { return fixture.Named("v1", "Secret", "s", fields) }

func TestMarkersMoveFromStringDataToData(t *testing.T) {
	for given, want := range map[string]string{
		"stringData: {old: " + unsetMarker + "}":         "data: {old: " + unsetMarker + "}",
		"stringData: {old: " + unsetMarker + ", new: a}": "data: {old: " + unsetMarker + "}, stringData: {new: a}",
		"data: {old: " + unsetMarker + "}":               "data: {old: " + unsetMarker + "}",
	} {
		moved, err := secret.MoveMarkers(secretWith(given), marker.Editor{}.List)
		require.NoError(t, err)
		assert.Equal(t, secretWith(want), moved)
	}
}

func TestAKeyCannotBeBothSetAndUnset(t *testing.T) {
	for given, want := range map[string]string{
		"data: {key: YQ==}, stringData: {key: " + unsetMarker + "}": ".stringData.key: the request unsets this key",
		"data: {key: " + unsetMarker + "}, stringData: {key: a}":    ".data.key: the request unsets this key",
		"stringData: " + unsetMarker:                                "never stores stringData",
	} {
		_, err := secret.MoveMarkers(secretWith(given), marker.Editor{}.List)
		assert.ErrorContains(t, err, want)
	}
}

func TestWhoWroteThroughStringDataOwnsTheKeyThatIsUnset(t *testing.T) {
	live := fixture.Merged(secretWith("data: {old: YQ==, kept: YQ==}"), `metadata: {managedFields: [
		{manager: ci, operation: Apply, apiVersion: v1, fieldsType: FieldsV1,
		 fieldsV1: {"f:stringData": {"f:old": {}, "f:kept": {}}}}]}`)
	seen := secret.AliasOwners(live, secretWith("data: {old: "+unsetMarker+"}"), marker.Editor{}.List)
	entry := jsonvalue.ListAt(seen, "metadata", "managedFields")[0]
	assert.Equal(t, fixture.Map(`{"f:data": {"f:old": {}}, "f:stringData": {"f:kept": {}}}`),
		jsonvalue.At(entry, "fieldsV1"))
}
