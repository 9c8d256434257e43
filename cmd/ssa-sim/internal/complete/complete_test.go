package complete_test

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/complete"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

// offered returns what a shell is offered after a line.
func offered(t *testing.T, line ...string) []string {
	command := &cobra.Command{Use: "blame", Run: func(*cobra.Command, []string) {}}
	settings := connection.New(command.Flags())
	command.Flags().String("manager", "", "")
	command.ValidArgsFunction = complete.Object(settings)
	require.NoError(t, complete.Flags(command, settings))

	var out strings.Builder
	command.SetOut(&out)
	command.SetErr(io.Discard)
	command.SetArgs(append([]string{cobra.ShellCompNoDescRequestCmd}, line...))
	require.NoError(t, command.Execute())
	words := strings.Fields(out.String())
	return words[:len(words)-1] // The last is for the shell.
}

func TestWhatAShellIsOffered(t *testing.T) {
	config := testcluster.Stock(t).Config()
	t.Setenv("KUBECONFIG", testcluster.OnLoopback(t, config))
	stock := testcluster.NewClient(t, config)
	stock.Apply("helm", fixture.ConfigMap("first", "{a: b}").Object)
	stock.Apply("flux", fixture.ConfigMap("second", "{a: b}").Object)
	in := "--namespace=" + stock.Namespace

	require.Equal(t, []string{"test"}, offered(t, "--context", ""))
	require.Equal(t, []string{stock.Namespace}, offered(t, "-n", "te"))
	require.Equal(t, []string{"deployments/"}, offered(t, "depl"))
	require.Equal(t, []string{"cm/first", "cm/second"}, offered(t, in, "cm/"))
	require.Equal(t, []string{"flux", "helm"}, offered(t, in, "--manager", ""))
	require.Equal(t, []string{"helm"}, offered(t, in, "cm/first", "--manager", ""))
	require.Empty(t, offered(t, "cm/first", ""))
}

func TestNothingIsOfferedWithoutACluster(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	require.Empty(t, offered(t, "-n", ""))
}
