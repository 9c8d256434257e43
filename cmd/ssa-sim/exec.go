package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/child"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/complete"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/proxy"
	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/transport"
)

func newExec() *cobra.Command {
	command := &cobra.Command{
		Use:   "exec [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run Helm, kubectl or any client so that its applies may carry markers",
		Long: `Run a command with a temporary kubeconfig that leads to the current cluster through a
proxy on loopback. The proxy carries out server-side applies that have markers, and
passes everything else on. The command does not get the real credentials.

Choose the cluster with the flags before the --, or with those of helm or kubectl. The
exit status is the command's, or 2 if the command would have gone to another cluster.`,
		Example: `  ssa-sim exec -- helm upgrade shop ./chart --force-conflicts
  ssa-sim exec --context staging -- kubectl apply --server-side -f web.yaml`,
		Args: cobra.MinimumNArgs(1),
	}
	command.Flags().SetInterspersed(false)
	settings := addConnectionFlags(command)
	syntaxFlags := addSyntaxFlags(command)
	must(complete.Flags(command, settings))
	command.RunE = func(command *cobra.Command, args []string) error {
		syntax, err := syntaxFlags.syntax()
		if err != nil {
			return err
		}
		return runThroughProxy(command.Context(), settings, syntax, args)
	}
	return command
}

func runThroughProxy(ctx context.Context, settings *connection.Settings, syntax escape.Syntax, words []string) error {
	call, err := settings.TakeFrom(connection.ParseCall(words))
	if err != nil {
		return err
	}
	config, namespace, err := settings.Config()
	if err != nil {
		return err
	}
	defaults, err := sim.New(sim.Options{})
	if err != nil {
		return err
	}
	config.Wrap(transport.Wrapper(transport.Options{Syntax: syntax, FinishInterrupted: true, Defaulter: defaults}))
	handler, err := proxy.New(config, warn)
	if err != nil {
		return err
	}
	exit, err := child.Command{
		Call:          call,
		OtherContexts: settings.ContextNames(),
		Context:       settings.ContextName(),
		Namespace:     namespace,
		Handler:       handler,
		Stdin:         os.Stdin,
		Stdout:        os.Stdout,
		Stderr:        os.Stderr,
	}.Run(ctx)
	if err != nil {
		return err
	}
	if !exit.Contacted && !exit.Probed && exit.Refusal == nil {
		warn(call.Name() + " never contacted ssa-sim. It may have reached a real cluster, past the flags before the --")
	}
	if exit.Refusal != nil || exit.Status == 0 {
		return exit.Refusal
	}
	return exitStatus(exit.Status)
}
