package main

import (
	"context"
	"crypto/subtle"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/loopback"
	"github.com/ssa-sim/ssa-sim/transport"
)

func newExec() *cobra.Command {
	command := &cobra.Command{
		Use:   "exec [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run Helm, kubectl or any client so that its applies may carry markers",
		Long: `Run a command with a temporary kubeconfig that leads to the current cluster through a
proxy on loopback. The proxy carries out server-side applies that have markers, and
passes everything else on. The command does not get the real credentials.

Choose the cluster with the flags before the --: a --kubeconfig among the command's own
arguments would go past the proxy. The exit status is the command's.`,
		Example: "  ssa-sim exec -- helm upgrade shop ./chart --force-conflicts\n  ssa-sim exec --context staging -- kubectl apply --server-side -f web.yaml",
		Args:    cobra.MinimumNArgs(1),
	}
	command.Flags().SetInterspersed(false)
	connection, syntaxFlags := addClusterFlags(command), addSyntaxFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		syntax, err := syntaxFlags.syntax()
		if err != nil {
			return err
		}
		config, namespace, err := connection.config()
		if err != nil {
			return err
		}
		config.Wrap(transport.Wrapper(transport.Options{Syntax: syntax}))
		return runThroughProxy(command.Context(), config, namespace, args)
	}
	return command
}

func runThroughProxy(ctx context.Context, config *rest.Config, namespace string, args []string) error {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT) // From here on, none may skip the clean-up.
	defer signal.Stop(signals)
	listener, err := loopback.Listen()
	if err != nil {
		return err
	}
	proxy, err := newProxy(config, listener.Token)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() { _ = loopback.Serve(ctx, listener, proxy) }() // If it fails, so do the command's requests.
	folder, err := os.MkdirTemp("", "ssa-sim-exec-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }() // What stays is harmless: its token is dead.
	kubeconfig := filepath.Join(folder, "kubeconfig")
	if _, err := writeKubeconfig(kubeconfig, listener, namespace); err != nil {
		return err
	}
	child := exec.Command(args[0], args[1:]...)
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	// Helm's own variables would lead it past the proxy, and kubectl would keep a cache for each port.
	child.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "HELM_KUBE") })
	child.Env = append(child.Env, "KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+filepath.Join(folder, "cache"))
	return runPassingSignals(child, signals)
}

func newProxy(config *rest.Config, token string) (http.Handler, error) {
	config.NextProtos = []string{"http/1.1"} // HTTP/2 cannot upgrade a connection, as kubectl exec needs.
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	authenticated, err := rest.TransportFor(config)
	proxy := &httputil.ReverseProxy{
		Transport: authenticated, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(server)
			r.Out.Header.Del("Authorization")
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, "ssa-sim exec: "+err.Error(), http.StatusBadGateway)
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) == 0 {
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}), err
}

// runPassingSignals runs a command, passes signals on to it, and returns its exit status as a shell reports it.
func runPassingSignals(child *exec.Cmd, signals <-chan os.Signal) error {
	if err := child.Start(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- child.Wait() }()
	for {
		select {
		case received := <-signals:
			_ = child.Process.Signal(received) // It may just have ended.
		case err := <-done:
			if !errors.As(err, new(*exec.ExitError)) {
				return err
			}
			if status, ok := child.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				return exitStatus(128 + int(status.Signal()))
			}
			return exitStatus(child.ProcessState.ExitCode())
		}
	}
}
