package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/complete"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

func newDump() *cobra.Command {
	command := &cobra.Command{
		Use:   "dump [flags] (-- COMMAND | -f FILE)",
		Short: "Print what a plan needs to run without the cluster",
		Long: `Print all that the plan of a command, or of some manifests, reads: the live objects,
their CRDs, the policies and namespaces that admission reads, the Helm release, and the
cluster's version. The first document lists what was looked for and what could not be
read, and names the cluster. The values of Secrets are redacted, and so are those of a
Helm release. A plan that needs them is unknown, unless you give --show-secrets.`,
		Example: `  ssa-sim dump -- helm upgrade --install shop ./chart -n shop > dump.yaml
  ssa-sim dump -f rendered.yaml -n shop --helm-release shop > dump.yaml`,
		Args: wordsAfterDash("filename", "kustomize", "selector", "helm-release", "applyset"),
	}
	source := addManifestFlags(command)
	redact := command.Flags().Bool("redact", true, "replace the values of Secrets, those in the release too")
	var showSecrets bool
	addShowSecrets(command, &showSecrets)
	command.MarkFlagsMutuallyExclusive("redact", "show-secrets")
	applySet := command.Flags().String("applyset", "",
		"also read this [RESOURCE/]NAME of an ApplySet parent, and its members")
	running := addCommandFlags(command)
	must(complete.Flags(command, source.connection))
	command.RunE = endingAtSignal(func(command *cobra.Command, words []string) error {
		showSecrets = showSecrets || !*redact
		if len(words) > 0 {
			return dumpRun(command.Context(), running, words, source.connection, showSecrets)
		}
		options := plan.Options{ApplySet: *applySet, Report: plan.ReportOptions{ShowSecrets: showSecrets}}
		return dumpManifests(command.Context(), source, options)
	})
	return command
}

func dumpManifests(ctx context.Context, source *manifestFlags, options plan.Options) error {
	manifests, err := source.documents()
	if err != nil {
		return err
	}
	live, err := source.connect(ctx)
	if err != nil {
		return err
	}
	source.describeRelease(&options)
	documents, err := plan.Dump(ctx, manifests, live, options)
	return errors.Join(printDump(documents), err)
}

// dumpRun prints the dump of a command that fails too, since that is a plan worth making again.
func dumpRun(
	ctx context.Context, flags *commandFlags, words []string, from *connection.Settings, showSecrets bool,
) error {
	run, err := flags.run(ctx, words, from, nil, plan.SimulationOptions{})
	if err != nil {
		return err
	}
	_, unknown := run.predict(ctx, plan.ReportOptions{})
	if unknown != nil && !errors.Is(unknown, plan.ErrUnknown) {
		return run.withOutput(unknown, showSecrets)
	}
	live, err := run.live.Dump(plan.DumpOptions{ShowSecrets: showSecrets})
	if live == nil { // Otherwise the prediction has named the reads that failed.
		return err
	}
	if run.exit.Status != 0 {
		warn(run.ending() + ":\n" + run.lastOutput(showSecrets))
	}
	return errors.Join(printDump(live), unknown)
}

func printDump(live []plan.Document) (err error) {
	objects := make([]map[string]any, len(live))
	for i, document := range live {
		objects[i], err = document.Object()
		if err != nil {
			return err
		}
	}
	return printYAML(objects...)
}
