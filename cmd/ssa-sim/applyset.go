package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/internal/applyset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/sim"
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
		simulator, err := sim.New(sim.Options{Schemas: schemas})
		if err != nil {
			return err
		}
		parent, err := applyset.Find(args[0], namespace, simulator.Resources())
		if errors.Is(err, applyset.ErrUnknownResource) {
			return fmt.Errorf("%w; give it with --schema", err)
		} else if err != nil {
			return err
		}
		if faults := apivalidation.NameIsDNSSubdomain(parent.Ref().Name, false); faults != nil {
			return fmt.Errorf("the name %q is invalid: %s", parent.Ref().Name, strings.Join(faults, "; "))
		}
		for _, schema := range schemas {
			crd, _ := (manifest.Document{JSON: schema}).Object()
			if jsonvalue.TextAt(crd, "metadata", "name") == parent.CRD && parent.CheckType(crd) != nil {
				fmt.Fprintln(os.Stderr, "warning:", printable.Text(parent.CheckType(crd).Error()))
			}
		}
		return printYAML(parent.Manifest(applyset.Contents{}, nil))
	}
	return command
}
