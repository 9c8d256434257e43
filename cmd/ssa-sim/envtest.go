package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/loopback"
)

// standIn is the script that envtest takes for a binary. It answers --help itself, which envtest asks only to learn
// that there is no --insecure-port.
const standIn = `#!/bin/sh
# Written by ssa-sim envtest.
[ "$1" = --help ] && exit
exec %s "$@"
`

func newEnvtest() *cobra.Command {
	command := &cobra.Command{
		Use:   "envtest DIR",
		Short: "Stand in for etcd and kube-apiserver in controller-runtime's envtest",
		Long: `Write scripts named etcd and kube-apiserver into a folder, and print its path. envtest
then starts the simulator in their place. kubectl is linked there if it is on the PATH.`,
		Example: "  export KUBEBUILDER_ASSETS=$(ssa-sim envtest bin/ssa-sim)\n  go test ./...",
		Args:    cobra.ExactArgs(1),
	}
	addServingFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		folder, err := filepath.Abs(args[0])
		self, unknown := os.Executable()
		err = errors.Join(err, unknown, os.MkdirAll(folder, 0o755))
		if err != nil {
			return err
		}
		apiServer := []string{self, "as-kube-apiserver"}
		command.Flags().Visit(func(flag *pflag.Flag) {
			apiServer = append(apiServer, "--"+flag.Name+"="+flag.Value.String())
		})
		err = writeStandIns(folder, map[string][]string{"etcd": {self, "as-etcd"}, "kube-apiserver": apiServer})
		if err != nil {
			return err
		}
		if kubectl, err := exec.LookPath("kubectl"); err == nil {
			_ = os.Symlink(kubectl, filepath.Join(folder, "kubectl")) // One that is there will do.
		}
		command.Println(folder)
		return nil
	}
	return command
}

func writeStandIns(folder string, commands map[string][]string) error {
	heading, _, _ := strings.Cut(standIn, "[")
	for name := range commands {
		existing, err := os.ReadFile(filepath.Join(folder, name))
		if !errors.Is(err, fs.ErrNotExist) && !bytes.HasPrefix(existing, []byte(heading)) {
			return fmt.Errorf("%s exists, and was not written by ssa-sim envtest: choose another folder",
				filepath.Join(folder, name))
		}
	}
	for name, words := range commands {
		err := os.WriteFile(filepath.Join(folder, name), fmt.Appendf(nil, standIn, shellescape.QuoteCommand(words)),
			0o755)
		if err != nil {
			return err
		}
	}
	return nil
}

// listenOnLoopback takes the addresses that mean all interfaces for 127.0.0.1.
func listenOnLoopback(host, port string) (net.Listener, error) {
	address := net.ParseIP(host)
	if host == "" || host == "localhost" || address.IsUnspecified() {
		address = net.IPv4(127, 0, 0, 1)
	}
	if !address.IsLoopback() {
		return nil, fmt.Errorf("the simulator listens only on loopback, not on %s", host)
	}
	return net.Listen("tcp", net.JoinHostPort(address.String(), port))
}

// newEtcd answers envtest's health check, and holds nothing.
func newEtcd() *cobra.Command {
	command := &cobra.Command{
		Use:                "as-etcd",
		Hidden:             true,
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
	}
	urls := command.Flags().String("listen-client-urls", "", "")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx, stop := untilSignal(command)
		defer stop()
		address, err := url.Parse(*urls)
		if err != nil {
			return err
		}
		listener, err := listenOnLoopback(address.Hostname(), address.Port())
		if err != nil {
			return err
		}
		mux := http.NewServeMux()
		mux.HandleFunc("/health", func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"health":"true"}`)
		})
		return loopback.Serve(ctx, listener, mux)
	}
	return command
}
