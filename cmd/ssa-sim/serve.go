package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/loopback"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/server"
)

func newServe() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve --write-kubeconfig FILE",
		Short: "Serve the simulator to kubectl, Helm and client-go",
		Long: `Serve the Kubernetes API on a free loopback port, with TLS and a random token, until
a signal comes. The kubeconfig appears when the server is ready, and is removed
when it stops. The state is in memory only, and no controllers run unless a flag asks.
Like a real server, it reads no markers, unless --markers asks.`,
		Example: `  ssa-sim serve --write-kubeconfig sim.kubeconfig --load dump.yaml &
  helm --kubeconfig sim.kubeconfig upgrade shop ./chart`,
		Args: cobra.NoArgs,
	}
	var kubeconfig string
	input := (&inputFlags{}).withSchemas(command)
	flags := addServingFlags(command).withAdmission(command)
	command.Flags().StringVar(&kubeconfig, "write-kubeconfig", "",
		"where to write the kubeconfig; only one that serve wrote is replaced")
	command.Flags().StringSliceVar(&input.files, "load", nil,
		"a file or folder of objects to start with, such as a dump with managedFields")
	command.Flags().BoolVarP(&input.recursive, "recursive", "R", false, "read the folders within a folder too")
	command.Flags().BoolVar(&flags.bootstrap, "bootstrap", false, "start as a new cluster does, and require namespaces")
	requireFlags(command, "write-kubeconfig")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx, stop := untilSignal(command)
		defer stop()
		logger := log.New(os.Stderr, "", log.Ltime)
		simulator, _, err := newSimulator(input, flags, nil)
		if err == nil {
			err = loadDump(simulator, input, logger)
		}
		if err != nil {
			return err
		}
		return serve(ctx, simulator, kubeconfig, logger, flags.garbageCollection || flags.readyWorkloads)
	}
	return command
}

func loadDump(simulator *sim.Simulator, input *inputFlags, logger *log.Logger) error {
	objects, _, err := input.objects()
	if err != nil {
		return err
	}
	warnings, err := simulator.Load(objects...)
	if len(objects) > 0 && !slices.ContainsFunc(objects, func(o *unstructured.Unstructured) bool {
		return o.GetManagedFields() != nil
	}) {
		warnings = append(warnings, "the loaded objects have "+plan.ErrNoOwners.Error())
	}
	for _, warning := range warnings {
		logger.Print("warning: ", printable.Text(warning))
	}
	if err != nil {
		return fmt.Errorf("--load %s: %w", strings.Join(input.files, ","), err)
	}
	return nil
}

func serve(
	ctx context.Context, simulator *sim.Simulator, kubeconfig string, logger *log.Logger, controllersRun bool,
) error {
	listener, err := loopback.Listen()
	if err != nil {
		return err
	}
	remove, err := listener.WriteKubeconfig(kubeconfig)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	defer remove()
	state := "The state is in memory only, and no controllers run."
	if controllersRun {
		state = "The state is in memory only."
	}
	logger.Printf("serving on %s, with the kubeconfig %s. %s", listener.URL, printable.Text(kubeconfig), state)
	return loopback.Serve(ctx, listener, server.New(simulator, server.Options{
		Token:   listener.Token,
		OnWrite: logWrites(logger),
	}))
}

func logWrites(logger *log.Logger) func(sim.Request, sim.Result, error) {
	return func(request sim.Request, result sim.Result, err error) {
		named := cmp.Or(result.Object, request.Object)
		line := fmt.Sprintf("%s %s %v", request.Manager, request.Verb, plan.Target{
			Kind:      named.GetKind(),
			Namespace: named.GetNamespace(),
			Name:      named.GetName(),
		})
		if request.Subresource != "" {
			line += " (" + request.Subresource + ")"
		}
		line += ": " + string(result.Outcome)
		if request.DryRun {
			line += " (dry run)"
		}
		if err != nil { // Its text may quote a Secret.
			line += fmt.Sprintf(" (%d)", sim.StatusOf(err).Code)
		}
		logger.Print(printable.Text(line))
	}
}
