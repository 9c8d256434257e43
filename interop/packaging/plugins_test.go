package packaging

import (
	"path/filepath"
	"testing"

	"al.essio.dev/pkg/shellescape"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

func TestTheSnapshotNamesItsRelease(t *testing.T) {
	u := newUser(t)
	require.Regexp(t, `^ssa-sim v\d\S+, simulating Kubernetes 1\.34, `, u.must("ssa-sim version"))
	u.must("cd " + shellescape.Quote(filepath.Dir(inSnapshot(t, "checksums.txt"))) + " && shasum -c checksums.txt")
}

func TestAsAHelmPlugin(t *testing.T) {
	for major, folder := range map[string]func(*testing.T) string{
		"v3": releaseTools,
		"v4": func(t *testing.T) string { return testcluster.Binaries(t) },
	} {
		t.Run(major, func(t *testing.T) {
			u := newUser(t)
			u.addToPath(folder(t))
			require.Contains(t, u.must("helm version --short"), major+".")
			u.must("mkdir plugin && cp ssa-sim plugin.yaml plugin && helm plugin install ./plugin")
			u.joinPracticeCluster()
			const upgrade = "upgrade shop examples/shop/chart -n shop --kube-context test"

			direct, _ := u.run("ssa-sim plan -o markdown -- helm " + upgrade)
			output, status := u.run("helm plan -o markdown " + upgrade)
			require.Equal(t, 1, status, output)
			require.Contains(t, direct, "tcpSocket")
			require.Contains(t, output, "tcpSocket")

			require.Contains(t, u.must("helm plan uninstall shop -n shop"), "1 deleted")
			require.Equal(t, "1\n", u.must("helm history shop -n shop | grep -c shop-"), "a plan has deployed")
		})
	}
}

func TestAsAKubectlPlugin(t *testing.T) {
	u := newUser(t)
	u.must(shellescape.QuoteCommand([]string{
		filepath.Join(releaseTools(t), "kubectl-krew"), "install",
		"--manifest", inSnapshot(t, "krew/ssa-sim.yaml"),
		"--archive", inSnapshot(t, "*.tar.gz"),
	}))
	u.addToPath(filepath.Join(u.home, ".krew", "bin"))
	u.addToPath(testcluster.Binaries(t))
	u.joinPracticeCluster()
	require.Contains(t, u.must("kubectl ssa-sim blame --help"), "kubectl ssa-sim blame (FILE")
	planned := u.must("kubectl ssa-sim plan -- kubectl scale deployment web -n shop --replicas 9")
	require.Contains(t, planned, "replicas: 9")
}
