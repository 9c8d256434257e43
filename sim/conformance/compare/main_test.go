package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ssa-sim/ssa-sim/sim/simtest"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

func TestDifferencesDecideTheExitStatus(t *testing.T) {
	kubeconfig := testcluster.OnLoopback(t, simtest.Start(t))
	for file, want := range map[string]int{
		"cases/autoscaler-versions.yaml": 0, "newer-than-the-server.yaml": 1, "absent.yaml": 2,
	} {
		assert.Equal(t, want, run(kubeconfig, []string{filepath.Join("..", "testdata", file)}), file)
	}
	assert.Equal(t, 2, run("", nil))
}
