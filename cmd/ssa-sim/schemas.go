package main

import (
	"bytes"
	"os"

	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/complete"
)

func newSchemasPull() *cobra.Command {
	command := &cobra.Command{
		Use:   "pull [FILE]",
		Short: "Save the current cluster's schemas, for --schema",
		Long: `Save the cluster's OpenAPI v3 documents and, if they may be listed, its CRDs, as
one stream of documents. Without a file, print them. The cluster is only read.`,
		Example: "  ssa-sim schemas pull schemas.yaml\n  ssa-sim plan -f app.yaml --live dump.yaml --field-manager " +
			"ci --schema schemas.yaml",
		Args: cobra.MaximumNArgs(1),
	}
	settings := addConnectionFlags(command)
	must(complete.Flags(command, settings))
	command.RunE = func(command *cobra.Command, args []string) error {
		client, _, err := settings.Connect()
		if err != nil {
			return err
		}
		documents, err := client.Schemas(command.Context())
		if err != nil {
			return err
		}
		stream := append(bytes.Join(documents, []byte("\n---\n")), '\n')
		if len(args) == 1 && args[0] != "-" {
			return os.WriteFile(args[0], stream, 0o644)
		}
		_, err = os.Stdout.Write(stream)
		return err
	}
	return command
}
