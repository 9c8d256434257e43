package conformance

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/sim/scenario"
	"github.com/ssa-sim/ssa-sim/sim/simtest"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Run(m)) }

// eachScenario runs a subtest for each scenario in a folder of testdata.
func eachScenario(t *testing.T, folder string, test func(t *testing.T, file string, s *scenario.Scenario)) {
	files, err := filepath.Glob(filepath.Join("testdata", folder, "*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range slices.DeleteFunc(files, func(file string) bool {
		return strings.HasSuffix(file, ".crd.yaml")
	}) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			s, err := scenario.Load(file)
			require.NoError(t, err)
			test(t, file, s)
		})
	}
}

func replay(t *testing.T, s *scenario.Scenario) []scenario.Exchange {
	exchanges, err := s.Replay(t.Context())
	require.NoError(t, err)
	return slices.Collect(exchanges)
}

// The scenarios of several versions run at once, in one process.
func TestVersionsRunConcurrently(t *testing.T) {
	for range 5 {
		eachScenario(t, "versions", func(t *testing.T, file string, s *scenario.Scenario) {
			t.Parallel()
			expectationsHold(t, file, s)
		})
	}
}

func expectationsHold(t *testing.T, _ string, s *scenario.Scenario) {
	for _, e := range replay(t, s) {
		assert.False(t, e.Surprising, "step %d: %v %v", e.Step, e.Unmet, e.Err)
	}
}

func TestMarkerCases(t *testing.T) { eachScenario(t, "markers", expectationsHold) }

func TestServerCases(t *testing.T) { eachScenario(t, "cases", expectationsHold) }

func TestCompareReportsADifference(t *testing.T) {
	s, err := scenario.Load("testdata/newer-than-the-server.yaml")
	require.NoError(t, err)
	found, err := Compare(t.Context(), simtest.Start(t), s)
	require.NoError(t, err)
	require.Len(t, found, 1)
	assert.Contains(t, found[0].String(), "want rejected, got created")
}
