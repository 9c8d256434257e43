package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/complete"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

func newDump() *cobra.Command {
	command := &cobra.Command{
		Use:   "dump [flags] (-- COMMAND | -f FILE | -n NAMESPACE | --namespaces A,B)",
		Short: "Print what a plan needs to run without the cluster",
		Long: `Print all that the plan of a command, or of some manifests, reads: the live objects,
their CRDs, the policies and namespaces that admission reads, the Helm release, and the
cluster's version. The first document lists what was looked for and what could not be
read, and names the cluster. The values of Secrets are redacted, and so are those of a
Helm release. A plan that needs them is unknown, unless you give --show-secrets.

With no command and no manifests, print whole namespaces and the cluster-wide objects
that plans need. Any deploy into those namespaces can be planned against that.`,
		Example: `  ssa-sim dump -- helm upgrade --install shop ./chart -n shop > dump.yaml
  ssa-sim dump -f rendered.yaml -n shop --helm-release shop > dump.yaml
  ssa-sim dump --namespaces shop,payments > dump.yaml`,
		Args: wordsAfterDash("filename", "kustomize", "selector", "helm-release", "applyset", "namespaces"),
	}
	source := addManifestFlags(command)
	redact := command.Flags().Bool("redact", true, "replace the values of Secrets, those in the release too")
	var showSecrets bool
	addShowSecrets(command, &showSecrets)
	command.MarkFlagsMutuallyExclusive("redact", "show-secrets")
	applySet := command.Flags().String("applyset", "",
		"also read this [RESOURCE/]NAME of an ApplySet parent, and its members")
	namespaces := command.Flags().StringSlice("namespaces", nil, "dump these namespaces whole, as -n alone does one")
	command.MarkFlagsMutuallyExclusive("namespaces", "filename", "kustomize")
	running := addCommandFlags(command)
	must(complete.Flags(command, source.connection))
	command.RunE = endingAtSignal(func(command *cobra.Command, words []string) error {
		showSecrets = showSecrets || !*redact
		if len(words) > 0 {
			return dumpRun(command.Context(), running, words, source.connection, showSecrets)
		}
		if source.input.files == nil && source.kustomization == "" {
			return dumpNamespaces(command.Context(), source, *namespaces, showSecrets)
		}
		options := plan.Options{ApplySet: *applySet, Report: plan.ReportOptions{ShowSecrets: showSecrets}}
		return dumpManifests(command.Context(), source, running.deployer, options)
	})
	return command
}

func dumpNamespaces(ctx context.Context, source *manifestFlags, namespaces []string, showSecrets bool) error {
	chosen := sets.New(namespaces...).Insert(source.connection.NamespaceFlag()).Delete("")
	if chosen.Len() == 0 {
		return errors.New("give a command after --, manifests with --filename or --kustomize, or a namespace with -n")
	}
	live, err := source.connect(ctx)
	if err != nil {
		return err
	}
	documents, err := plan.DumpNamespaces(ctx, live, sets.List(chosen), plan.DumpOptions{ShowSecrets: showSecrets})
	return errors.Join(printDump(documents), err)
}

func dumpManifests(ctx context.Context, source *manifestFlags, deployer *deployerFlags, options plan.Options) error {
	manifests, err := source.documents()
	if err != nil {
		return err
	}
	options.Deployer, err = deployer.choose(source.connection)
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
