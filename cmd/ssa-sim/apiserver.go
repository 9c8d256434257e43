package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/util/cert"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/loopback"
	"github.com/ssa-sim/ssa-sim/server"
	"github.com/ssa-sim/ssa-sim/sim"
)

// harmless has the flags of kube-apiserver that ask for what the simulator does anyway, each with its value, or "" for
// any.
var harmless = map[string]string{
	"etcd-servers":                     "",
	"service-account-issuer":           "",
	"service-account-key-file":         "",
	"service-account-signing-key-file": "",
	"advertise-address":                "",
	"allow-privileged":                 "true",
	"authorization-mode":               "RBAC",
	"service-cluster-ip-range":         "10.0.0.0/24",
	"insecure-port":                    "0",
}

// newAPIServer takes the flags that envtest gives kube-apiserver.
func newAPIServer() *cobra.Command {
	command := &cobra.Command{Use: "as-kube-apiserver", Hidden: true, DisableFlagParsing: true}
	simulatorFlags := addSimulatorFlags(command).withControllers(command)
	flags := command.Flags()
	host := flags.String("bind-address", "", "")
	port := flags.String("secure-port", "6443", "")
	folder := flags.String("cert-dir", "", "")
	clientCAs := flags.String("client-ca-file", "", "")
	enabled := flags.StringSlice("enable-admission-plugins", nil, "")
	disabled := flags.StringSlice("disable-admission-plugins", nil, "")
	flags.ParseErrorsAllowlist.UnknownFlags = true
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, stop := untilSignal(command)
		defer stop()
		if err := flags.Parse(args); err != nil {
			return err
		}
		for _, arg := range args {
			name, value, _ := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
			usual, known := harmless[name]
			if strings.HasPrefix(arg, "--") && flags.Lookup(name) == nil && (!known || cmp.Or(usual, value) != value) {
				warn("ssa-sim does not honour " + arg)
			}
		}
		for _, plugin := range slices.Concat(*enabled, *disabled) {
			if !slices.Contains(sim.OptionalAdmissionPlugins(), plugin) {
				warn("ssa-sim runs the default admission plugins, and cannot turn " + plugin + " on or off")
			}
		}
		simulatorFlags.bootstrap = true
		simulatorFlags.callWebhooks = true
		simulatorFlags.plugins = slices.DeleteFunc(sim.OptionalAdmissionPlugins(), func(plugin string) bool {
			return slices.Contains(*disabled, plugin)
		})
		certificate, err := tls.LoadX509KeyPair(filepath.Join(*folder, "apiserver.crt"),
			filepath.Join(*folder, "apiserver.key"))
		if err != nil {
			return err
		}
		authorities, err := cert.NewPool(*clientCAs)
		if err != nil {
			return fmt.Errorf("--client-ca-file: %w", err)
		}
		// A health check that comes before the simulator is ready waits for it, and not for its next turn.
		listener, err := listenOnLoopback(*host, *port)
		if err != nil {
			return err
		}
		simulator, _, err := newSimulator(&inputFlags{}, simulatorFlags, nil)
		if err != nil {
			return errors.Join(err, listener.Close())
		}
		listener = tls.NewListener(listener, &tls.Config{
			Certificates: []tls.Certificate{certificate},
			ClientAuth:   tls.RequestClientCert,
			NextProtos:   loopback.Protocols,
		})
		return loopback.Serve(ctx, listener, server.New(simulator, server.Options{ClientCAs: authorities}))
	}
	return command
}
