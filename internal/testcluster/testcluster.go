// Package testcluster starts a real API server on loopback, for tests.
package testcluster

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ssa-sim/ssa-sim/internal/fixture"
)

// switchName is the environment variable that asks for the tests that need a real server.
const switchName = "SSA_SIM_REAL_SERVER"

// Wanted reports whether tests with a real server and real clients are asked for.
func Wanted() bool { return os.Getenv(switchName) != "" }

// Require skips a test unless they are.
func Require(t testing.TB) {
	t.Helper()
	if !Wanted() {
		t.Skipf("needs Kubernetes binaries: set %s=1", switchName)
	}
}

var state string // the server's folder, once it has been started

func script(name string, args ...string) *exec.Cmd {
	return exec.Command("bash", append([]string{fixture.Path("scripts/" + name)}, args...)...)
}

var start = sync.OnceValue(func() (err error) {
	if state, err = os.MkdirTemp("", "ssa-sim-server-"); err != nil {
		return err
	}
	if output, err := script("control-plane", "start", state, strconv.Itoa(freePorts(3))).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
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
	Require(t)
	if err := start(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(state, "kubeconfig")
}

// Config is Kubeconfig for client-go.
func Config(t testing.TB) *rest.Config {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", Kubeconfig(t))
	if err != nil {
		t.Fatal(err)
	}
	config.QPS = -1
	return config
}

// Binaries returns the folder that has kubectl and helm, which it installs if need be.
func Binaries(t testing.TB) string {
	t.Helper()
	Require(t)
	folder, err := script("install-kubernetes").Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(folder[:len(folder)-1])
}

// Run runs a package's tests, stops the server if they started it, and returns the exit status.
func Run(m interface{ Run() int }) int {
	if !Wanted() {
		fmt.Printf("skipping the tests that need a real API server: set %s=1 to run them\n", switchName)
	}
	status := m.Run()
	if state != "" {
		if err := script("control-plane", "stop", state).Run(); err != nil {
			fmt.Println("stopping the API server:", err)
		}
		_ = os.RemoveAll(state) // It is in the system's folder for such leftovers.
	}
	return status
}
