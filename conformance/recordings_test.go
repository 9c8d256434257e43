package conformance

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/testcluster"
	"github.com/ssa-sim/ssa-sim/scenario"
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
	exchanges, err := s.Replay()
	require.NoError(t, err)
	return slices.Collect(exchanges)
}

func TestRecordedAnswers(t *testing.T) {
	for _, folder := range []string{"recordings", "validation", "admission"} {
		matchRecordings(t, folder)
	}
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

func matchRecordings(t *testing.T, folder string) {
	eachScenario(t, folder, func(t *testing.T, file string, s *scenario.Scenario) {
		if s.Options.KubernetesVersion != "" { // No server of that version was to hand.
			expectationsHold(t, file, s)
			return
		}
		recording, err := os.ReadFile(strings.TrimSuffix(file, ".yaml") + ".expected.jsonl")
		require.NoError(t, err)
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		lines := slices.Collect(bytes.Lines(recording))
		exchanges := replay(t, s)
		require.Len(t, exchanges, len(lines))
		for i, e := range exchanges {
			var recorded answer
			require.NoError(t, kjson.Unmarshal(lines[i], &recorded))
			ours := answerOf(e)
			if mergeschema.IsCRD(recorded.Object) {
				recorded.Object = nil
				ours.Object = nil // Only its name is recorded.
			}
			assert.Empty(t, differences("", recorded.essence(string(source)), ours.essence(string(source))), "step %d",
				e.Step)
		}
	})
}

func expectationsHold(t *testing.T, _ string, s *scenario.Scenario) {
	for _, e := range replay(t, s) {
		assert.False(t, e.Surprising, "step %d: %v %v", e.Step, e.Unmet, e.Err)
	}
}

func TestMarkerCases(t *testing.T) { eachScenario(t, "markers", expectationsHold) }

// The cases' expectations are what a server answered, which the next test checks.
func TestServerCases(t *testing.T) { eachScenario(t, "cases", expectationsHold) }

func TestServerCasesOnARealServer(t *testing.T) {
	config := testcluster.Config(t)
	eachScenario(t, "cases", func(t *testing.T, _ string, s *scenario.Scenario) {
		found, err := Compare(t.Context(), config, s)
		require.NoError(t, err)
		assert.Empty(t, found)
	})
}

func TestCompareReportsADifference(t *testing.T) {
	s, err := scenario.Load("testdata/newer-than-the-server.yaml")
	require.NoError(t, err)
	found, err := Compare(t.Context(), testcluster.Config(t), s)
	require.NoError(t, err)
	require.Len(t, found, 1)
	assert.Contains(t, found[0].String(), "want rejected, got created")
}
