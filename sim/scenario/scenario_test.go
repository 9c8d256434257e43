package scenario_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/scenario"
)

func Example() {
	s, err := scenario.Load("../../examples/helm-label-conflict.yaml")
	if err != nil {
		panic(err)
	}
	exchanges, err := s.Replay(context.Background())
	if err != nil {
		panic(err)
	}
	for e := range exchanges {
		fmt.Println(e.Step, e.Request.Manager, e.Result.Outcome, e.Surprising)
	}
	// Output:
	// 1 helm created false
	// 2 kubectl-label configured false
	// 3 helm conflict false
	// 4 helm configured false
}

func replay(t *testing.T, file string) []scenario.Exchange {
	s, err := scenario.Load(file)
	require.NoError(t, err)
	exchanges, err := s.Replay(t.Context())
	require.NoError(t, err)
	return slices.Collect(exchanges)
}

func TestTheExamplesHold(t *testing.T) {
	files, err := filepath.Glob("../../examples/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		for _, e := range replay(t, file) {
			assert.False(t, e.Surprising, "%s: step %d: %v %v", file, e.Step, e.Unmet, e.Err)
		}
	}
}

func save(t *testing.T, rest string) string {
	file := filepath.Join(t.TempDir(), "s.yaml")
	require.NoError(t, os.WriteFile(file, []byte("apiVersion: ssa-sim/v1\nkind: Scenario\n"+rest), 0o600))
	return file
}

const settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: v}}"

func TestEveryExpectationCanFail(t *testing.T) {
	for expect, want := range map[string]string{
		"outcome: unchanged": "outcome: want unchanged, got created",
		"code: 409":          "code: want 409, got 0",
		"error: oops":        `error: want one with "oops", got ""`,
		"conflicts: [{manager: x, field: .data.k}]": "conflicts: want [x .data.k], got []",
		"values: {.data.k: w}":                      `.data.k: want "w", got "v"`,
		"values: {.data.missing: null}":             ".data.missing: want null, got nothing there",
		"absent: [.data.k]":                         `.data.k: want nothing there, got "v"`,
		"owners: {.data.k: []}":                     "owners of .data.k: want [], got [m]",
	} {
		e := replay(t, save(t, "steps: [{manager: m, apply: "+settings+", expect: {"+expect+"}}]"))[0]
		assert.Equal(t, []string{want}, e.Unmet)
		assert.True(t, e.Surprising)
	}
}

func TestBadFilesNameThePlaceAndTheCause(t *testing.T) {
	step := func(options string) string { return "steps: [{apply: " + settings + "}, {" + options + "}]" }
	for text, want := range map[string]string{
		"step: []":                                       `unknown field "step"`,
		"steps: []":                                      "needs at least one",
		"steps: 3":                                       "steps must be a list, not number",
		"markers: sometimes":                             "markers: ",
		"schemas: [none.yaml]":                           "schemas[0]: ",
		"schemas: [s.yaml]":                              `kind "Scenario" is not a CustomResourceDefinition`,
		step("manager: m"):                               "step 2: want exactly one of",
		step("apply: s.yaml, patch: s.yaml"):             "found [apply patch]",
		step("apply: s.yaml, apply: s.yaml"):             `step 2: duplicate field "apply"`,
		step("apply: 3"):                                 "step 2: apply: want an object",
		step("apply: none.yaml"):                         "none.yaml",
		step("apply: s.yaml, forse: true"):               `step 2: unknown field "forse"`,
		step("apply: s.yaml, force: maybe"):              "force must be a bool",
		step("patch: s.yaml, type: json"):                "operations and type: json go together",
		step("apply: s.yaml, expect: {outcom: created}"): `unknown field "expect.outcom"`,
		step("apply: s.yaml, expect: {absent: [spec]}"):  "must begin with a dot",
	} {
		_, err := scenario.Load(save(t, text))
		assert.ErrorContains(t, err, "s.yaml: ", text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAnUpdateWithoutAVersionReplacesTheObject(t *testing.T) {
	budget := func(spec string) string {
		return "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {" + spec + "}}"
	}
	exchanges := replay(t, save(t,
		"steps: [{create: "+budget("minAvailable: 1")+"}, {update: "+budget("minAvailable: 2")+"}]"))
	require.NoError(t, exchanges[1].Err)
	assert.Equal(t, sim.Configured, exchanges[1].Result.Outcome)
}
