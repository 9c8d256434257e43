package main

import (
	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/internal/manifest"
)

func newDump() *cobra.Command {
	command := &cobra.Command{
		Use:   "dump -f FILE [--helm-release NAME]",
		Short: "Print what an offline plan of some manifests needs",
		Long: `Print the live objects of the manifests, their CRDs, the policies and namespaces that
admission reads, the Helm release, and the cluster's version. The first document lists
what was looked for and what could not be read. Without --redact the output holds the
values of Secrets.`,
		Example: "  ssa-sim dump -f rendered.yaml -n shop --helm-release shop --redact > dump.yaml",
		Args:    cobra.NoArgs,
	}
	source := addManifestFlags(command)
	redact := command.Flags().Bool("redact", false, "replace the values of Secrets, those in the release too")
	applySet := command.Flags().String("applyset", "",
		"also read this [RESOURCE/]NAME of an ApplySet parent, and its members")
	command.RunE = func(command *cobra.Command, _ []string) error {
		documents, err := source.documents()
		if err != nil {
			return err
		}
		live, err := source.dump(command.Context(), documents, *applySet, *redact)
		objects := make([]map[string]any, len(live))
		for i := 0; err == nil && i < len(live); i++ {
			objects[i], err = manifest.Document{JSON: live[i].JSON}.Object()
		}
		if err != nil {
			return err
		}
		return printYAML(objects...)
	}
	return command
}
