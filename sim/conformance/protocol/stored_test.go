package protocol_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

// The files in testdata were written by the releases that they name, and must never be edited.
func TestEachReleasesUndoRecordGivesTheFieldsBack(t *testing.T) {
	for _, release := range []string{"8480c95", "c9a85db"} {
		text, err := os.ReadFile(filepath.Join("testdata", "undo-"+release+".yaml"))
		require.NoError(t, err)
		served := testcluster.Stock(t)
		client := testcluster.NewClient(t, served.Config())
		_, err = served.Simulator().Load(api.Wrap(client.In(fixture.Map(string(text)))))
		require.NoError(t, err)

		config := client.In(fixture.Settings(`a: "2"`))
		_, err = protocol.Apply(t.Context(), client.Server(config), protocol.Request{Manager: "ci", Config: config})
		require.NoError(t, err, release)
		stored := client.Get(config)
		assert.Equal(t, api.Object{"a": "2", "theirs": "1"}, stored["data"], release)
		assert.Equal(t, []string{"other"}, testcluster.ManagersAt(stored, ".data.theirs"), release)
		assert.Equal(t, []string{"other"}, testcluster.ManagersAt(stored, ".data.claimed"), release)
		assert.NotContains(t, fixture.JSON(stored), "undo", release)
	}
}
