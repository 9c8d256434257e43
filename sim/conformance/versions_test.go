package conformance

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/testing/essence"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/scenario"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

// CASE.expected.jsonl has the answers of 1.34 to a case, one for each request. CASE.1.36.jsonl has only those in
// which 1.36 differs from the version before it, each with the number of its request.

type recordedAnswer struct {
	answer
	Request int `json:"request,omitempty"`
}

// A recording is all that one version has answered to a case.
type recording struct {
	file, source, version string
	answers               []answer
}

func (r recording) path(version string) string {
	if version == sim.KubernetesVersions()[0] {
		version = "expected"
	}
	return strings.TrimSuffix(r.file, "yaml") + version + ".jsonl"
}

// readRecording stops before the version itself if that is to be recorded anew.
func readRecording(t *testing.T, file, version string, anew bool) recording {
	source, err := os.ReadFile(file)
	require.NoError(t, err)
	r := recording{file: file, source: string(source), version: version}
	for _, earlier := range sim.KubernetesVersions() {
		if earlier > version || anew && earlier == version && r.answers != nil {
			break
		}
		text, _ := os.ReadFile(r.path(earlier)) // Most versions have no file.
		for line := range bytes.Lines(text) {
			var recorded recordedAnswer
			require.NoError(t, kjson.Unmarshal(line, &recorded))
			if recorded.Request == 0 {
				r.answers = append(r.answers, recorded.answer)
			} else {
				r.answers[recorded.Request-1] = recorded.answer
			}
		}
	}
	return r
}

func (r recording) differencesAt(i int, got answer) []string {
	want := r.answers[i]
	if mergeschema.IsCRD(want.Object) {
		want.Object = nil
		got.Object = nil // Only its name is recorded.
	}
	return essence.Differences("", want.essence(r.source), got.essence(r.source))
}

func (r recording) assertMatches(t *testing.T, got []answer) {
	require.Len(t, got, len(r.answers))
	for i := range got {
		assert.Empty(t, r.differencesAt(i, got[i]), "request %d: %v", i+1, got[i].Status)
	}
}

// update writes what a server has answered. The answers of the first version are never replaced.
func (r recording) update(t *testing.T, got []answer) {
	if r.answers != nil && r.version == sim.KubernetesVersions()[0] {
		r.assertMatches(t, got)
		return
	}
	var lines []byte
	for i, a := range got {
		if r.answers == nil {
			lines = append(append(lines, mustEncode(a)...), '\n')
		} else if r.differencesAt(i, a) != nil {
			lines = append(append(lines, mustEncode(recordedAnswer{a, i + 1})...), '\n')
		}
	}
	require.NoError(t, os.RemoveAll(r.path(r.version)))
	if lines != nil {
		require.NoError(t, os.WriteFile(r.path(r.version), lines, 0o644))
	}
}

// eachRecordedCase leaves out the cases that are written for one version.
func eachRecordedCase(t *testing.T, test func(t *testing.T, file string, s *scenario.Scenario)) {
	for _, folder := range []string{"recordings", "validation", "admission", "cases"} {
		eachScenario(t, folder, func(t *testing.T, file string, s *scenario.Scenario) {
			if s.Options.KubernetesVersion == "" {
				test(t, file, s)
			} else {
				expectationsHold(t, file, s)
			}
		})
	}
}

func TestTheSimulatorGivesTheRecordedAnswers(t *testing.T) {
	for _, version := range sim.KubernetesVersions() {
		t.Run(version, func(t *testing.T) {
			eachRecordedCase(t, func(t *testing.T, file string, s *scenario.Scenario) {
				s.Options.KubernetesVersion = version
				var ours []answer
				for _, e := range replay(t, s) {
					ours = append(ours, answerOf(e))
				}
				readRecording(t, file, version, false).assertMatches(t, ours)
			})
		})
	}
}

func TestRecordingsAreWhatARealServerAnswers(t *testing.T) {
	config := testcluster.Config(t)
	eachRecordedCase(t, func(t *testing.T, file string, s *scenario.Scenario) {
		server, err := connect(config)
		require.NoError(t, err)
		defer func() { require.NoError(t, server.cleanUp(context.Background())) }()
		server.testsAdmission = filepath.Base(filepath.Dir(file)) == "admission"
		require.NoError(t, server.prepare(t.Context(), s))
		var theirs []answer
		for _, step := range s.Steps {
			for _, request := range step.Requests {
				got, err := server.do(t.Context(), request)
				require.NoError(t, err)
				theirs = append(theirs, got)
			}
		}
		if recorded := readRecording(t, file, testcluster.Version(), fixture.Updating()); fixture.Updating() {
			recorded.update(t, theirs)
		} else {
			recorded.assertMatches(t, theirs)
		}
	})
}

func TestTheCasesOfOneVersionAgreeWithARealServer(t *testing.T) {
	config := testcluster.Config(t)
	for _, folder := range []string{"versions", "admission"} {
		eachScenario(t, folder, func(t *testing.T, _ string, s *scenario.Scenario) {
			if s.Options.KubernetesVersion != testcluster.Version() {
				return
			}
			s.Options.RequireNamespaces = true
			found, err := Compare(t.Context(), config, s)
			require.NoError(t, err)
			assert.Empty(t, found)
		})
	}
}
