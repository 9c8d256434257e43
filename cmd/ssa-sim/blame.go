package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/report"
	"github.com/ssa-sim/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/internal/survey"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/plan"
)

func newBlame() *cobra.Command {
	command := &cobra.Command{
		Use:   "blame (FILE | KIND/NAME | KIND NAME) [PATH]",
		Short: "Show who owns each field",
		Long: `Print objects with their owners beside each line, and the claims on absent fields.
With a path, spelled as in conflicts, say who owns it and what would remove it.
KIND/NAME reads the current cluster; a file of that name comes first.`,
		Example: `  kubectl get deploy web -o yaml --show-managed-fields | ssa-sim blame -
  ssa-sim blame deployment/web '.spec.template.spec.containers[name="app"].image'`,
		Args: cobra.RangeArgs(1, 3),
	}
	var showSecrets bool
	addShowSecrets(command, &showSecrets)
	connection, syntaxFlags, asJSON := addClusterFlags(command), addSyntaxFlags(command), addOutputFlag(command)
	manager := command.Flags().String("manager", "", "show only what this manager owns")
	command.RunE = func(command *cobra.Command, args []string) error {
		syntax, err := syntaxFlags.syntax()
		if err != nil {
			return err
		}
		if _, missing := os.Stat(args[0]); len(args) > 1 && missing != nil && args[0] != "-" && !strings.Contains(args[0], "/") && !strings.HasPrefix(args[1], ".") && !isManifestName(args[0]) {
			args = append([]string{args[0] + "/" + args[1]}, args[2:]...)
		}
		if len(args) > 2 {
			return errors.New("want one object, and at most one path")
		}
		objects, err := objectsToBlame(command.Context(), args[0], connection)
		if err != nil {
			return err
		}
		printer, shown := newPrinter(), 0
		var faults []error
		for _, object := range objects {
			if survey.Is(object.Object) {
				continue
			}
			if !showSecrets {
				object = plan.Mask(object)
			}
			if err := blame(report.Blame{Out: printer, AsJSON: asJSON(), Manager: *manager, Follows: shown > 0}, object, args[1:], marker.Editor{Syntax: syntax}); err != nil {
				faults = append(faults, fmt.Errorf("%s: %w", args[0], err))
			} else {
				shown++
			}
		}
		if shown == 0 && faults != nil {
			return faults[0]
		}
		if len(args) == 1 && faults != nil { // Among several objects, only some need have a path.
			fmt.Fprintln(os.Stderr, "warning:", printable.Lines(errors.Join(faults...).Error(), "warning: "))
		}
		return printer.Flush()
	}
	return command
}

func blame(out report.Blame, object *unstructured.Unstructured, paths []string, editor marker.Editor) error {
	if len(paths) == 0 {
		ownership, err := plan.Blame(object)
		if err == nil {
			out.Object(object, ownership)
		}
		return err
	}
	path := "." + strings.TrimPrefix(paths[0], ".")
	provenance, err := plan.Trace(object, path, editor)
	if err == nil {
		out.Path(object, path, provenance)
	}
	return err
}

func isManifestName(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name))
}

func objectsToBlame(ctx context.Context, source string, connection *clusterFlags) ([]*unstructured.Unstructured, error) {
	kind, name, _ := strings.Cut(source, "/")
	_, err := os.Stat(source)
	looksLikeFile := kind == "" || kind[0] == '.' || strings.Contains(name, "/") || isManifestName(name)
	if name == "" || looksLikeFile || !errors.Is(err, fs.ErrNotExist) {
		objects, _, err := (&inputFlags{files: []string{source}}).objects()
		return objects, err
	}
	client, namespace, err := connection.connect()
	if err != nil {
		return nil, fmt.Errorf("%s is not a file, so the cluster is read: %w", source, err)
	}
	object, err := client.Get(ctx, kind, namespace, name)
	return []*unstructured.Unstructured{object}, err
}
