// Package child runs a command with a temporary kubeconfig that leads to a handler of ours, on loopback.
package child

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/loopback"
)

// A Command is a program to run, and what its kubeconfig says.
type Command struct {
	Call connection.Call
	// Context and Namespace are those of the kubeconfig.
	Context   string
	Namespace string
	// OtherContexts are the user's. They are in the kubeconfig too, and lead to a refusal, since a script that fails
	// to switch to one of them would go on in the current one.
	OtherContexts []string
	// Handler gets the requests that have the kubeconfig's token, without it.
	Handler http.Handler
	// Rehearsal says that the handler writes nothing that lasts. The command is then killed when the context ends,
	// with all that it has started, and no write is waited for. Otherwise it is passed each signal that we get.
	Rehearsal bool

	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer
}

// An Exit is how a command has ended.
type Exit struct {
	// Status is as a shell reports it.
	Status   int
	Signaled bool
	// Contacted is set if the handler has had a request. Probed is set if the command's tool is known to reach it.
	Contacted bool
	Probed    bool
	// LeftJob is set if a background job still had the command's output.
	LeftJob bool
	// Refusal is the answer that the command got, if it has used another context.
	Refusal error
}

// A session is the server and the kubeconfig of one command.
type session struct {
	Command
	guard    *guard
	watchdog watchdog
	env      []string
	signals  chan os.Signal
}

// Run returns only once the handler has finished every write, since an apply that is cut short still has something to
// undo. Before the command starts, a probe makes sure that its tool obeys the kubeconfig.
func (c Command) Run(ctx context.Context) (exit Exit, err error) {
	s := &session{Command: c, signals: make(chan os.Signal, 4)}
	if !c.Rehearsal {
		signal.Notify(s.signals, Signals()...)
		defer signal.Stop(s.signals) // Until then, no signal may skip the clean-up.
	}
	listener, err := loopback.Listen()
	if err != nil {
		return exit, err
	}
	s.guard = newGuard(listener.Token, c.Handler)
	serving, stop := context.WithCancel(ctx)
	defer stop()
	go func() { _ = loopback.Serve(serving, listener, s.guard) }() // If it fails, so do the command's requests.

	folder, err := temporaryFolder()
	if err != nil {
		return exit, err
	}
	defer func() { _ = os.RemoveAll(folder) }() // What stays is harmless: its token is dead.
	s.watchdog = startWatchdog(folder)
	defer s.watchdog.dismiss()
	if err := s.writeKubeconfig(listener, folder); err != nil {
		return exit, err
	}
	probed, err := s.probe(ctx)
	if err != nil {
		return exit, err
	}
	exit, err = s.runCommand(ctx)
	stop()
	if err == nil || !c.Rehearsal {
		s.guard.close()
	}
	exit.Probed = probed
	exit.Contacted = s.guard.contacted.Load()
	exit.Refusal = s.guard.refusal()
	return exit, err
}

// Signals returns those that ask a program to end. Under nohup, SIGHUP is not among them.
func Signals() []os.Signal {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT}
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

// temporaryFolder returns an absolute path, since a script may change its folder.
func temporaryFolder() (string, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "ssa-sim-exec-")
}

func (s *session) writeKubeconfig(listener *loopback.Listener, folder string) error {
	config := listener.Kubeconfig(s.Context, s.Namespace)
	own := config.Contexts[config.CurrentContext]
	for _, name := range s.OtherContexts {
		if name != config.CurrentContext {
			user := "refused-" + name
			config.AuthInfos[user] = &clientcmdapi.AuthInfo{Token: s.guard.refuseContext(name)}
			config.Contexts[name] = &clientcmdapi.Context{Cluster: own.Cluster, AuthInfo: user}
		}
	}
	path := filepath.Join(folder, "kubeconfig")
	// kubectl would otherwise keep a cache for each port.
	s.env = append(connection.Environment(), "KUBECONFIG="+path, "KUBECACHEDIR="+filepath.Join(folder, "cache"))
	return clientcmd.WriteToFile(config, path)
}

func (s *session) runCommand(ctx context.Context) (Exit, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if s.Rehearsal && s.Call.WaitsWithoutLimit() {
		go s.guard.onStall(ctx, func() { cancel(errStalled) })
	}
	process := s.process(s.Call.Words())
	process.Stdin = s.Stdin
	process.Stdout = s.Stdout
	process.Stderr = s.Stderr
	return s.run(ctx, process)
}
