package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
)

func newApplySetParent() *cobra.Command {
	command := &cobra.Command{
		Use:   "parent [RESOURCE/]NAME",
		Short: "Print an ApplySet parent that kubectl accepts",
		Long: `Print the manifest of an empty ApplySet's parent, with its ID. The parent is a Secret
unless the resource is configmaps, or a custom resource whose CRD --schema gives.`,
		Example: `  ssa-sim applyset parent shop -n prod
  ssa-sim applyset parent applysets.example.com/shop --schema crd.yaml | kubectl create -f -`,
		Args: cobra.ExactArgs(1),
	}
	var namespace string
	command.Flags().StringVarP(&namespace, "namespace", "n", "", connection.NamespaceUsage)
	input := (&inputFlags{}).withSchemas(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		schemas, err := input.schemas()
		if err != nil {
			return err
		}
		parent, warning, err := cluster.ApplySetParent(args[0], namespace, schemas)
		if errors.Is(err, cluster.ErrUnknownResource) {
			return fmt.Errorf("%w; give it with --schema", err)
		} else if err != nil {
			return err
		}
		warn(warning)
		return printYAML(parent)
	}
	return command
}
