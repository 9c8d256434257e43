package panics_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/sim/internal/panics"
)

func plantedPanic() {
	defer func() { _ = panics.Report(recover()) }()
	panic("planted")
}

func TestARecoveredPanicFailsTheTestRun(t *testing.T) {
	if os.Getenv("PLANT_A_PANIC") != "" {
		defer func() { _ = recover() }() // This is what net/http does.
		plantedPanic()
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), "PLANT_A_PANIC=1")
	output, err := child.CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "the request caused a panic: planted")
	assert.Contains(t, string(output), "plantedPanic", "the stack shows where it began")
}

func TestAProgramLogsTheStackAndGoesOn(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "run", "./testdata/program").CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "main.plantedPanic")
	assert.Contains(t, string(output), "survived: the request caused a panic: planted")
}
