// Package child runs a command with a temporary kubeconfig that leads to a handler of ours, on loopback.
package child

import (
	"context"
	"crypto/subtle"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/loopback"
)

// A Command is a program to run, and what its kubeconfig says.
type Command struct {
	Words []string
	// Context and Namespace are those of the kubeconfig.
	Context   string
	Namespace string
	// Handler gets the requests that have the kubeconfig's token, without it.
	Handler http.Handler

	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer
}

// Run returns the command's exit status as a shell reports it. It returns only once the handler has finished every
// write, since an apply that is cut short still has something to undo.
func (c Command) Run(ctx context.Context) (status int, err error) {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer signal.Stop(signals) // Until then, no signal may skip the clean-up.

	listener, err := loopback.Listen()
	if err != nil {
		return 0, err
	}
	guard := &guard{token: listener.Token, next: c.Handler}
	defer guard.close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() { _ = loopback.Serve(ctx, listener, guard) }() // If it fails, so do the command's requests.

	folder, err := os.MkdirTemp("", "ssa-sim-exec-")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(folder) }() // What stays is harmless: its token is dead.
	kubeconfig := filepath.Join(folder, "kubeconfig")
	if _, err := listener.WriteKubeconfig(kubeconfig, c.Context, c.Namespace); err != nil {
		return 0, err
	}
	process := exec.Command(c.Words[0], c.Words[1:]...)
	process.Stdin = c.Stdin
	process.Stdout = c.Stdout
	process.Stderr = c.Stderr
	// kubectl would otherwise keep a cache for each port.
	process.Env = append(connection.Environment(), "KUBECONFIG="+kubeconfig,
		"KUBECACHEDIR="+filepath.Join(folder, "cache"))
	return runPassingSignals(process, signals)
}

func runPassingSignals(process *exec.Cmd, signals <-chan os.Signal) (int, error) {
	pass := prepareSignals(process)
	if err := process.Start(); err != nil {
		return 0, err
	}
	done := make(chan error, 1)
	go func() { done <- process.Wait() }()
	for {
		select {
		case received := <-signals:
			pass(received)
		case err := <-done:
			return exitStatus(process, err)
		}
	}
}

func exitStatus(process *exec.Cmd, err error) (int, error) {
	if !errors.As(err, new(*exec.ExitError)) {
		return 0, err
	}
	if status, ok := process.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return process.ProcessState.ExitCode(), nil
}

// A guard lets in the requests that have a token, and knows when their writes have finished.
type guard struct {
	token string
	next  http.Handler
	// writing is held for reading by each write that is under way.
	writing sync.RWMutex
	closed  bool
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+g.token)) == 0 {
		http.Error(w, "Unauthorized", http.StatusUnauthorized)
		return
	}
	r.Header.Del("Authorization")
	if r.Method != http.MethodGet {
		g.writing.RLock()
		defer g.writing.RUnlock()
		if g.closed {
			http.Error(w, "the command has ended", http.StatusServiceUnavailable)
			return
		}
	}
	g.next.ServeHTTP(w, r)
}

func (g *guard) close() {
	g.writing.Lock()
	defer g.writing.Unlock()
	g.closed = true
}
