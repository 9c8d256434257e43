package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"

	"github.com/spf13/cobra"
	"k8s.io/client-go/util/cert"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/loopback"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/standin"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/server"
)

// An apiServerCommand takes the flags that envtest gives kube-apiserver.
type apiServerCommand struct {
	simulator *simulatorFlags
	behaviour *standin.Flags

	host, port, folder, clientCAs string
}

func newAPIServer() *cobra.Command {
	command := &cobra.Command{Use: "as-kube-apiserver", Hidden: true, DisableFlagParsing: true}
	flags := command.Flags()
	a := &apiServerCommand{
		simulator: addServingFlags(command),
		behaviour: standin.AddFlags(flags),
	}
	flags.StringVar(&a.host, "bind-address", "", "")
	flags.StringVar(&a.port, "secure-port", "6443", "")
	flags.StringVar(&a.folder, "cert-dir", "", "")
	flags.StringVar(&a.clientCAs, "client-ca-file", "", "")
	command.RunE = a.run
	return command
}

func (a *apiServerCommand) run(command *cobra.Command, args []string) error {
	ctx, stop := untilSignal(command)
	defer stop()
	if err := command.Flags().Parse(args); err != nil {
		return err
	}
	certificate, err := tls.LoadX509KeyPair(
		filepath.Join(a.folder, "apiserver.crt"), filepath.Join(a.folder, "apiserver.key"))
	if err != nil {
		return err
	}
	// A health check that comes before the simulator is ready waits for it, and not for its next turn.
	listener, err := listenOnLoopback(a.host, a.port)
	if err != nil {
		return err
	}
	handler, err := a.handler(args)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	return loopback.Serve(ctx, tls.NewListener(listener, &tls.Config{
		Certificates: []tls.Certificate{certificate},
		ClientAuth:   tls.RequestClientCert,
		NextProtos:   loopback.Protocols,
	}), handler)
}

func (a *apiServerCommand) handler(args []string) (http.Handler, error) {
	authorities, err := cert.NewPool(a.clientCAs)
	if err != nil {
		return nil, fmt.Errorf("--client-ca-file: %w", err)
	}
	var options sim.Options
	if err := a.simulator.apply(&options); err != nil {
		return nil, err
	}
	warnings, err := a.behaviour.Apply(args, &options)
	if err != nil {
		return nil, err
	}
	for _, warning := range warnings {
		warn(warning)
	}
	options.ShareResults = true // They are only sent.
	simulator, err := sim.New(options)
	if err != nil {
		return nil, err
	}
	serving := server.Options{ClientCAs: authorities}
	return standin.WarnEachClient(server.New(simulator, serving), warnings), nil
}
