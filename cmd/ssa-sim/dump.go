package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/complete"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/plan"
)

func newDump() *cobra.Command {
	command := &cobra.Command{
		Use:   "dump [flags] (-- COMMAND | -f FILE)",
		Short: "Print what a plan needs to run without the cluster",
		Long: `Print all that the plan of a command, or of some manifests, reads: the live objects,
their CRDs, the policies and namespaces that admission reads, the Helm release, and the
cluster's version. The first document lists what was looked for and what could not be
read. Without --redact the output holds the values of Secrets. With it, the plan of a
command that reads a Secret, as Helm does, is unknown.`,
		Example: `  ssa-sim dump -- helm upgrade --install shop ./chart -n shop > dump.yaml
  ssa-sim dump -f rendered.yaml -n shop --helm-release shop --redact > dump.yaml`,
		Args: wordsAfterDash("filename", "kustomize", "selector", "helm-release", "applyset"),
	}
	source := addManifestFlags(command)
	redact := command.Flags().Bool("redact", false, "replace the values of Secrets, those in the release too")
	applySet := command.Flags().String("applyset", "",
		"also read this [RESOURCE/]NAME of an ApplySet parent, and its members")
	running := addCommandFlags(command)
	must(complete.Flags(command, source.connection))
	command.RunE = func(command *cobra.Command, words []string) error {
		if len(words) > 0 {
			return dumpRun(command.Context(), running, words, source.connection, *redact)
		}
		documents, err := source.documents()
		if err != nil {
			return err
		}
		live, err := source.dump(command.Context(), documents, *applySet, *redact)
		if err != nil {
			return err
		}
		return printDump(live)
	}
	return command
}

// dumpRun prints the dump of a command that fails too, since that is a plan worth making again.
func dumpRun(ctx context.Context, flags *commandFlags, words []string, from *connection.Settings, redact bool) error {
	run, err := flags.run(ctx, words, from, nil, cluster.SimulationOptions{Redact: redact})
	if err != nil {
		return err
	}
	_, failure, unknown := run.predict(ctx, false)
	if unknown != nil && !errors.Is(unknown, plan.ErrUnknown) {
		return withFailure(unknown, failure)
	}
	live, err := run.simulation.Dump()
	if err != nil {
		return err
	}
	warn(failure)
	return errors.Join(printDump(live), unknown)
}

func printDump(live []plan.Document) (err error) {
	objects := make([]map[string]any, len(live))
	for i, document := range live {
		objects[i], err = manifest.Document{JSON: document.JSON}.Object()
		if err != nil {
			return err
		}
	}
	return printYAML(objects...)
}
