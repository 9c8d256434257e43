package packaging

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"al.essio.dev/pkg/shellescape"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/simtest"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Run(m)) }

// A user has a home folder with nothing in it but the unpacked archive of a snapshot.
type user struct {
	*testing.T
	home, path string
	env        []string
}

func fromEnvironment(t *testing.T, name string) string {
	value := os.Getenv(name)
	if value == "" {
		t.Skip("needs a snapshot: run scripts/check-release")
	}
	return value
}

func releaseTools(t *testing.T) string { return fromEnvironment(t, "SSA_SIM_RELEASE_TOOLS") }

// inSnapshot returns the one file of the snapshot that matches a pattern.
func inSnapshot(t *testing.T, pattern string) string {
	found, err := filepath.Glob(filepath.Join(fromEnvironment(t, "SSA_SIM_SNAPSHOT"), pattern))
	require.NoError(t, err)
	require.Len(t, found, 1, pattern)
	return found[0]
}

func newUser(t *testing.T) *user {
	u := &user{T: t, home: t.TempDir(), path: "/usr/bin:/bin"}
	u.env = []string{"HOME=" + u.home, "KUBECONFIG=" + filepath.Join(u.home, "no-cluster")}
	u.must("tar -xzf " + shellescape.Quote(inSnapshot(t, "*.tar.gz")))
	u.addToPath(u.home)
	return u
}

func (u *user) addToPath(folder string) { u.path = folder + string(os.PathListSeparator) + u.path }

// joinPracticeCluster gives the user a stock cluster of their own, with the example shop in it.
func (u *user) joinPracticeCluster() {
	cluster := simtest.New(u, simtest.Options{Simulator: sim.Options{
		Syntax:         escape.Syntax{Mode: escape.Off},
		ReadyWorkloads: true,
	}})
	_, err := cluster.Simulator().Load(fixture.Objects(string(fixture.File("examples/shop/cluster.yaml")))...)
	require.NoError(u, err)
	kubeconfig := filepath.Join(u.home, "practice.kubeconfig")
	require.NoError(u, os.Rename(testcluster.OnLoopback(u, cluster.Config()), kubeconfig))
	u.env = append(u.env, "KUBECONFIG="+kubeconfig)
}

// run returns all that a shell script prints, and its exit status.
func (u *user) run(script string) (output string, status int) {
	u.Helper()
	shell := exec.CommandContext(u.Context(), "bash", "-o", "pipefail", "-c", script)
	shell.Dir = u.home
	shell.Env = append(u.env, "PATH="+u.path)
	printed, err := shell.CombinedOutput()
	if !errors.As(err, new(*exec.ExitError)) {
		require.NoError(u, err)
	}
	return string(printed), shell.ProcessState.ExitCode()
}

func (u *user) must(script string) string {
	u.Helper()
	output, status := u.run(script)
	require.Zero(u, status, "%s\n%s", script, output)
	return output
}
