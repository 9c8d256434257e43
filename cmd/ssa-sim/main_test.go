package main

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

type withCluster struct{ *testing.M }

func (m withCluster) Run() int { return testcluster.Run(m.M) }

func TestMain(m *testing.M) { testscript.Main(withCluster{m}, map[string]func(){"ssa-sim": main}) }

// runScripts gives each script $REPO, and a $KUBECONFIG that is the given one or does not exist yet.
func runScripts(t *testing.T, folder, kubeconfig, binaries string) {
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", folder),
		RequireExplicitExec: true,
		UpdateScripts:       fixture.Updating(),
		Setup: func(env *testscript.Env) error {
			env.Setenv("REPO", fixture.Path("."))
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("XDG_CACHE_HOME", cache)
			env.Setenv("KUBECTL_APPLYSET", "true")
			env.Setenv("KUBECONFIG", cmp.Or(kubeconfig, filepath.Join(env.WorkDir, "kubeconfig")))
			if binaries != "" {
				env.Setenv("PATH", env.Getenv("PATH")+string(os.PathListSeparator)+binaries)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status, "await": await},
	})
}

// status CODE COMMAND...: the command exits with that status.
func status(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if exit := (*exec.ExitError)(nil); errors.As(ts.Exec(args[1], args[2:]...), &exit) {
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("want exit status %s, got %d", args[0], code)
	}
}

// await FILE: the file comes to exist.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
			return
		}
	}
	ts.Fatalf("%s did not appear", args[0])
}

func TestScripts(t *testing.T) { runScripts(t, "script", "", "") }

func TestScriptsWithRealClients(t *testing.T) { runScripts(t, "clients", "", testcluster.Binaries(t)) }

func TestScriptsWithARealServer(t *testing.T) {
	runScripts(t, "cluster", testcluster.Kubeconfig(t), testcluster.Binaries(t))
}
