//go:build unix

package child_test

import (
	"bufio"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/child"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
)

// The test binary plays the other processes too. Its first argument names the role.
func TestMain(m *testing.M) {
	roles := map[string]func(){"client": playClient, "parent": playParent, "counter": playCounter}
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		roles[os.Args[1]]()
		return
	}
	os.Exit(m.Run())
}

// playClient makes one write, with the token of its arguments if there is one, and gives it a moment.
func playClient() {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	utilruntime.Must(err)
	config.Timeout = time.Second
	if len(os.Args) > 2 {
		config.BearerToken = os.Args[2]
	}
	client, err := rest.HTTPClientFor(config)
	utilruntime.Must(err)
	if response, err := client.Post(config.Host, "", nil); err == nil {
		fmt.Print(response.StatusCode)
		utilruntime.Must(response.Body.Close())
	}
}

func playParent() {
	_, err := child.Command{Call: call(os.Args[0], "counter"), Stdout: os.Stdout}.Run(context.Background())
	utilruntime.Must(err)
}

// playCounter says how many interrupts came close to the first.
func playCounter() {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, os.Interrupt)
	fmt.Println("ready")
	<-signals
	time.Sleep(300 * time.Millisecond)
	fmt.Println(1 + len(signals))
}

func call(words ...string) connection.Call { return connection.ParseCall(words) }

func run(t *testing.T, handler http.HandlerFunc, words ...string) (status int, output string) {
	var printed strings.Builder
	command := child.Command{Call: call(words...), Context: "staging", Namespace: "shop", Stdout: &printed}
	command.Handler = handler
	exit, err := command.Run(t.Context())
	require.NoError(t, err)
	return exit.Status, printed.String()
}

func TestTheStatusIsThatOfAShell(t *testing.T) {
	for script, want := range map[string]int{"exit 0": 0, "exit 7": 7, "kill -TERM $$": 143} {
		status, _ := run(t, nil, "sh", "-c", script)
		assert.Equal(t, want, status, script)
	}
	_, err := child.Command{Call: call(filepath.Join(t.TempDir(), "absent"))}.Run(t.Context())
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestTheKubeconfigLastsAsLongAsTheCommand(t *testing.T) {
	_, output := run(t, nil, "sh", "-c", `echo "$KUBECONFIG"; cat "$KUBECONFIG"`)
	path, content, _ := strings.Cut(output, "\n")
	assert.Contains(t, content, "current-context: staging")
	assert.Contains(t, content, "namespace: shop")
	assert.NoDirExists(t, filepath.Dir(path))
}

func TestOnlyTheTokenGetsIn(t *testing.T) {
	handler := func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusAccepted)
	}
	_, output := run(t, handler, os.Args[0], "client")
	assert.Equal(t, "202", output)
	_, output = run(t, handler, os.Args[0], "client", "wrong")
	assert.Equal(t, "401", output)
}

func TestRunWaitsForAWriteThatOutlivesTheCommand(t *testing.T) {
	var undone atomic.Bool
	run(t, func(_ http.ResponseWriter, r *http.Request) {
		<-r.Context().Done()
		time.Sleep(300 * time.Millisecond)
		undone.Store(true)
	}, os.Args[0], "client")
	assert.True(t, undone.Load())
}

func TestASignalToUsIsPassedOn(t *testing.T) {
	status, _ := run(t, nil, "sh", "-c", "kill -TERM $PPID; exec sleep 20")
	assert.Equal(t, 143, status)
}

func TestASignalToTheGroupArrivesOnce(t *testing.T) {
	parent := exec.CommandContext(t.Context(), os.Args[0], "parent")
	parent.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	lines := bufio.NewScanner(output)
	require.True(t, lines.Scan())
	require.NoError(t, syscall.Kill(-parent.Process.Pid, syscall.SIGINT))
	require.True(t, lines.Scan())
	assert.Equal(t, "1", lines.Text())
	assert.NoError(t, parent.Wait())
}

func TestTheCommandDiesWithUs(t *testing.T) {
	temporary := t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0], "parent")
	parent.Env = append(os.Environ(), "TMPDIR="+temporary)
	output, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	lines := bufio.NewScanner(output)
	require.True(t, lines.Scan())
	require.NoError(t, parent.Process.Kill())
	assert.False(t, lines.Scan(), "the output ends only with the command")
	assert.Error(t, parent.Wait())
	assert.Eventually(t, func() bool {
		left, _ := os.ReadDir(temporary)
		return len(left) == 0
	}, time.Minute, 10*time.Millisecond)
}

func TestABackgroundJobDoesNotHoldARehearsal(t *testing.T) {
	command := child.Command{Call: call("sh", "-c", "sleep 3600 &"), Rehearsal: true, Stdout: new(child.Tail)}
	exit, err := command.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, child.Exit{LeftJob: true}, exit)
}

func TestQuestionsAreFound(t *testing.T) {
	for output, want := range map[string]string{
		"configmap/a\nDo you want to continue? (y/N): cancelled\n": "Do you want to continue? (y/N)",
		"Continue? [yN]: ":     "Continue? [yN]",
		"Which stage? ":        "Which stage?",
		"Why not? It is so.\n": "",
	} {
		found := ""
		_, err := child.QuestionFinder(func(question string) { found = question }).Write([]byte(output))
		require.NoError(t, err)
		assert.Equal(t, want, found)
	}
}
