package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/marker"
)

func newEmbed() *cobra.Command {
	command := &cobra.Command{
		Use:   "embed -f CRD.yaml --at PATH",
		Short: "Make part of a CRD able to store markers",
		Long: `Print a CRD in which the schema under each path can store prefix markers. --from fills
the path from a known kind first: give it once for all paths, or once for each.`,
		Example: "  ssa-sim crd embed -f crd.yaml --at .spec.deploymentTemplates --from apps/v1/Deployment:.spec",
		Args:    cobra.NoArgs,
	}
	var paths, sources []string
	command.Flags().StringArrayVar(&paths, "at", nil, "the path of a template, or of a list of them")
	command.Flags().StringArrayVar(&sources, "from", nil, "APIVERSION/KIND[:PATH], whose schema the template takes")
	input := addInputFlags(command).withSchemas(command)
	flags := addSimulatorFlags(command, "both")
	requireFlags(command, "at")
	command.RunE = func(*cobra.Command, []string) error {
		templates, err := readTemplates(paths, sources, input, flags)
		if err != nil {
			return err
		}
		input.keepOriginals = true
		documents, err := input.read(input.files...)
		if err != nil {
			return err
		}
		return rewrite(documents, func(crd map[string]any) (map[string]any, error) {
			return marker.Embed(crd, templates...)
		})
	}
	return command
}

func readTemplates(paths, sources []string, input *inputFlags, flags *simulatorFlags) ([]marker.Template, error) {
	if len(sources) > 1 && len(sources) != len(paths) {
		return nil, errors.New("give --from once, or once for each --at")
	}
	simulator, options, err := newSimulator(input, flags, nil)
	if err != nil {
		return nil, err
	}
	templates := make([]marker.Template, len(paths))
	for i, path := range paths {
		templates[i] = (marker.Template{At: path, Syntax: options.Syntax})
		if sources == nil {
			continue
		}
		source := sources[min(i, len(sources)-1)]
		kind, within, _ := strings.Cut(source, ":")
		slash := strings.LastIndex(kind, "/")
		if slash < 0 {
			return nil, fmt.Errorf("--from %s: want APIVERSION/KIND[:PATH], such as apps/v1/Deployment:.spec", source)
		}
		templates[i].FromPath = within
		templates[i].From, err = simulator.Type(schema.FromAPIVersionAndKind(kind[:slash], kind[slash+1:]))
		if err != nil {
			return nil, fmt.Errorf("--from %s: %w", source, err)
		}
	}
	return templates, nil
}
