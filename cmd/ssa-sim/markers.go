package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/complete"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

func newMarkers() *cobra.Command {
	var to *choice
	convert := newRewrite("convert", "Write all markers in one syntax", " --to prefix",
		func(editor marker.Editor, config api.Object) (api.Object, error) {
			mode, _ := escape.ParseMode(to.value) // The flag has checked it.
			return editor.Convert(config, mode)
		})
	to = addChoice(convert, "to", "", "the syntax", "", "value", "prefix")
	requireFlags(convert, "to")
	return group("markers", "Convert, strip, escape, check and write markers", convert,
		newRewrite("strip", "Remove the markers, for stock kubectl", " | kubectl create -f -",
			func(editor marker.Editor, config api.Object) (api.Object, error) {
				if _, err := editor.List(config); err != nil {
					return nil, err
				}
				return editor.Strip(config)
			}),
		newRewrite("escape", "Escape the markers, so that one apply stores them", "",
			func(editor marker.Editor, config api.Object) (api.Object, error) {
				return editor.Syntax.Escape(config), nil
			}),
		newRewrite("unescape", "Undo one escape", "",
			func(editor marker.Editor, config api.Object) (api.Object, error) {
				return editor.Syntax.Unescape(config)
			}),
		newCheck(), newCover(),
	)
}

// newRewrite makes a command that prints each of its objects, edited, as YAML.
func newRewrite(name, short, example string, edit func(marker.Editor, api.Object) (api.Object, error)) *cobra.Command {
	command := &cobra.Command{
		Use:     name + " -f FILE",
		Short:   short,
		Example: "  ssa-sim markers " + name + " -f app.yaml" + example,
		Args:    cobra.NoArgs,
	}
	input := addInputFlags(command).withSchemas(command)
	flags := addSimulatorFlags(command, "both")
	input.keepOriginals = true
	command.RunE = func(*cobra.Command, []string) error {
		documents, err := input.read(input.files...)
		if err != nil {
			return err
		}
		simulator, options, err := newSimulator(input, flags, documents)
		if err != nil {
			return err
		}
		return rewrite(documents, func(config api.Object) (api.Object, error) {
			// An editor can do without.
			t, _ := simulator.Type((&unstructured.Unstructured{Object: config}).GroupVersionKind())
			return edit(marker.Editor{Syntax: options.Syntax, Type: t}, config)
		})
	}
	return command
}

func newCheck() *cobra.Command {
	command := &cobra.Command{
		Use:   "check -f FILE",
		Short: "Name every marker that an apply would refuse",
		Long: "Name every marker that an apply would refuse, and exit with 1 if there is one.\nAn object with " +
			"markers needs a schema.",
		Example: "  ssa-sim markers check -f manifests/ -R --schema crds/",
		Args:    cobra.NoArgs,
	}
	input := addInputFlags(command).withSchemas(command)
	flags := addSimulatorFlags(command, "both")
	command.RunE = func(command *cobra.Command, _ []string) (outcome error) {
		objects, documents, err := input.objects()
		if err != nil {
			return err
		}
		simulator, options, err := newSimulator(input, flags, documents)
		if err != nil {
			return err
		}
		for i, config := range objects {
			targets, malformed := marker.Editor{Syntax: options.Syntax}.List(config.Object)
			if targets == nil && malformed == nil {
				continue
			}
			t, err := simulator.Type(config.GroupVersionKind())
			if err != nil {
				return fmt.Errorf("%s: %w", documents[i].Place, errors.Join(err, malformed))
			}
			_, err = merge.Mutate(t, nil, config, merge.Options{Syntax: options.Syntax})
			if refusal := (*merge.MarkerError)(nil); errors.As(err, &refusal) {
				for _, fault := range refusal.Faults {
					command.Println(printable.Text(fmt.Sprintf("%s: %s %s: %s: %s", documents[i].Place,
						config.GetKind(), config.GetName(), fault.Path, fault.Cause)))
				}
				outcome = errRefused
			}
		}
		return outcome
	}
	return command
}

func newCover() *cobra.Command {
	command := &cobra.Command{
		Use:   "cover -f MANIFEST --live DUMP --field-manager NAME",
		Short: "Add markers for what other managers have added",
		Long: `Print the manifests with a marker for each field that other managers have added, so
that a forced apply makes them the whole truth. Status, server defaults and the
fields of --keep-manager managers are left alone.`,
		Example: "  ssa-sim markers cover -f web.yaml --live dump.yaml --field-manager ci --under .spec.template " +
			"--keep-manager istio",
		Args: cobra.NoArgs,
	}
	var apply plan.Options
	var options plan.CoverOptions
	command.Flags().StringVar(&apply.Manager, "field-manager", "", "the manager that applies the manifests")
	command.Flags().StringVar(&options.Under, "under", "", "add markers only beneath this path")
	command.Flags().StringSliceVar(&options.Keep, "keep-manager", nil, "a manager whose fields stay")
	source := addPlanFlags(command, "both")
	source.input.keepOriginals = true
	must(complete.Flags(command, source.connection))
	command.RunE = func(command *cobra.Command, _ []string) error {
		live, err := source.read(command.Context(), &apply)
		if err != nil {
			return err
		}
		covered, err := plan.Cover(command.Context(), source.manifests, live, apply, options)
		if err != nil {
			return err
		}
		return printCovered(source.manifests, covered)
	}
	return command
}

// printCovered also prints the documents that Cover leaves out, such as Helm's hooks.
func printCovered(documents []manifest.Document, covered []api.Object) error {
	waiting := map[api.Ref][]api.Object{}
	for _, o := range covered {
		waiting[api.RefTo(o)] = append(waiting[api.RefTo(o)], o)
	}
	return rewrite(documents, func(o api.Object) (api.Object, error) {
		if ref := api.RefTo(o); len(waiting[ref]) > 0 {
			o = waiting[ref][0]
			waiting[ref] = waiting[ref][1:]
		}
		return o, nil
	})
}
