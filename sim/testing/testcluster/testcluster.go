// Package testcluster starts a real API server on loopback, for tests.
package testcluster

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
)

// switchName is the environment variable that asks for the tests that need a real server.
const switchName = "SSA_SIM_REAL_SERVER"

func wanted() bool { return os.Getenv(switchName) != "" }

func skipUnlessWanted(t testing.TB) {
	t.Helper()
	if !wanted() {
		t.Skipf("needs Kubernetes binaries: set %s=1", switchName)
	}
}

var state string // the server's folder, once it has been started

func script(name string, args ...string) (string, error) {
	var complaints strings.Builder
	command := exec.Command("bash", append([]string{fixture.Path("scripts/" + name)}, args...)...)
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("scripts/%s: %w: %s", name, err, &complaints)
	}
	return strings.TrimSpace(string(output)), nil
}

// Start runs a server with its state in a folder, and returns when it is ready.
func Start(folder string) error {
	_, err := script("control-plane", "start", folder, strconv.Itoa(freePorts(3)))
	return err
}

// Stop ends the server of a folder.
func Stop(folder string) error {
	_, err := script("control-plane", "stop", folder)
	return err
}

var start = sync.OnceValue(func() (err error) {
	state, err = os.MkdirTemp("", "ssa-sim-server-")
	if err != nil {
		return err
	}
	return Start(state)
})

// freePorts returns the first of several free ports in a row, below those that the system hands out.
func freePorts(count int) int {
	for {
		first, free := 20000+rand.N(10000), true
		for port := first; port < first+count && free; port++ {
			listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
			free = err == nil && listener.Close() == nil
		}
		if free {
			return first
		}
	}
}

// Kubeconfig returns the file for the server of this test binary, which it starts if need be.
func Kubeconfig(t testing.TB) string {
	t.Helper()
	skipUnlessWanted(t)
	if err := start(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(state, "kubeconfig")
}

// Config is Kubeconfig for client-go.
func Config(t testing.TB) *rest.Config {
	t.Helper()
	return configFrom(t, Kubeconfig(t))
}

func configFrom(t testing.TB, kubeconfig string) *rest.Config {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	config.QPS = -1
	return config
}

// Binaries returns the folder that has kubectl and helm, which it installs if need be.
func Binaries(t testing.TB) string {
	t.Helper()
	skipUnlessWanted(t)
	folder, err := script("install-kubernetes")
	if err != nil {
		t.Fatal(err)
	}
	return folder
}

// Run runs a package's tests, stops the server if they started it, and returns the exit status.
func Run(m interface{ Run() int }) int {
	if !wanted() {
		fmt.Printf("skipping the tests that need a real API server: set %s=1 to run them\n", switchName)
	}
	status := m.Run()
	if state != "" {
		if err := Stop(state); err != nil {
			fmt.Println("stopping the API server:", err)
		}
		_ = os.RemoveAll(state) // It is in the system's folder for such leftovers.
	}
	return status
}

// WithAllPlugins starts a server for one test, with every default admission plugin.
func WithAllPlugins(t *testing.T) *rest.Config {
	t.Helper()
	return configFrom(t, filepath.Join(startWithAllPlugins(t), "kubeconfig"))
}

func startWithAllPlugins(t *testing.T) (folder string) {
	t.Helper()
	skipUnlessWanted(t)
	folder = t.TempDir()
	t.Setenv("ALL_PLUGINS", "1")
	t.Cleanup(func() { _ = Stop(folder) }) // It only sends signals.
	if err := Start(folder); err != nil {
		t.Fatal(err)
	}
	return folder
}

// Version returns the minor version of the real server, which the variable KUBE_VERSION chooses.
func Version() string {
	return utilversion.MustParseMajorMinor(cmp.Or(os.Getenv("KUBE_VERSION"), sim.DefaultKubernetesVersion)).String()
}
