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

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/complete"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/report"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/owners"
)

// A blameCommand is the flags of ssa-sim blame.
type blameCommand struct {
	connection  *connection.Settings
	syntax      *syntaxFlags
	asJSON      func() bool
	manager     string
	showSecrets bool
}

func newBlame() *cobra.Command {
	command := &cobra.Command{
		Use:   "blame (FILE | KIND/NAME | KIND NAME) [PATH]",
		Short: "Show who owns each field",
		Long: `Print objects with their owners beside each line, and the claims on absent fields.
With a path, written as in conflicts, say who owns it and what would remove it.
KIND/NAME reads the current cluster; a file of that name comes first.`,
		Example: `  kubectl get deploy web -o yaml --show-managed-fields | ssa-sim blame -
  ssa-sim blame deployment/web '.spec.template.spec.containers[name="app"].image'`,
		Args: cobra.RangeArgs(1, 3),
	}
	b := &blameCommand{
		connection: addConnectionFlags(command),
		syntax:     addSyntaxFlags(command),
		asJSON:     addOutputFlag(command),
	}
	addShowSecrets(command, &b.showSecrets)
	command.Flags().StringVar(&b.manager, "manager", "", "show only what this manager owns")
	must(complete.Flags(command, b.connection))
	command.ValidArgsFunction = complete.Object(b.connection)
	command.RunE = b.run
	return command
}

func (b *blameCommand) run(command *cobra.Command, args []string) error {
	syntax, err := b.syntax.syntax()
	if err != nil {
		return err
	}
	if startsWithKindAndName(args) {
		args = append([]string{args[0] + "/" + args[1]}, args[2:]...)
	}
	if len(args) > 2 {
		return errors.New("want one object, and at most one path")
	}
	objects, err := b.objects(command.Context(), args[0])
	if err != nil {
		return err
	}
	out := &report.Blame{Out: newPrinter(), AsJSON: b.asJSON(), Manager: b.manager}
	var faults []error
	for _, object := range objects {
		if err := b.blame(out, object, args[1:], marker.Editor{Syntax: syntax}); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", args[0], err))
		}
	}
	if len(faults) > 0 && len(faults) == len(objects) {
		return faults[0]
	}
	if len(args) == 1 && faults != nil { // Among several objects, only some need have a path.
		warn(errors.Join(faults...).Error())
	}
	return out.Out.Flush()
}

func startsWithKindAndName(args []string) bool {
	if len(args) < 2 || strings.HasPrefix(args[1], ".") {
		return false
	}
	_, missing := os.Stat(args[0])
	return missing != nil && args[0] != "-" && !strings.Contains(args[0], "/") && !isManifestName(args[0])
}

func (b *blameCommand) blame(
	out *report.Blame, object *unstructured.Unstructured, paths []string, editor marker.Editor,
) error {
	if !b.showSecrets {
		object = api.Wrap(secret.Mask(object.Object))
	}
	if len(paths) == 0 {
		ownership, err := owners.Blame(object)
		if err == nil {
			out.Object(object, ownership)
		}
		return err
	}
	path := "." + strings.TrimPrefix(paths[0], ".")
	provenance, err := owners.Trace(object, path, editor)
	if err == nil {
		out.Path(object, path, provenance)
	}
	return err
}

func isManifestName(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name))
}

func (b *blameCommand) objects(ctx context.Context, source string) ([]*unstructured.Unstructured, error) {
	kind, name, _ := strings.Cut(source, "/")
	_, err := os.Stat(source)
	looksLikeFile := kind == "" || kind[0] == '.' || strings.Contains(name, "/") || isManifestName(name)
	if name == "" || looksLikeFile || !errors.Is(err, fs.ErrNotExist) {
		objects, _, err := (&inputFlags{files: []string{source}}).objects()
		isSurvey := func(object *unstructured.Unstructured) bool { return api.RefTo(object.Object).IsSurvey() }
		return slices.DeleteFunc(objects, isSurvey), err
	}
	client, in, err := b.connection.Connect()
	if err != nil {
		return nil, fmt.Errorf("%s is not a file, so the cluster is read: %w", source, err)
	}
	object, err := client.Get(ctx, kind, in, name)
	return []*unstructured.Unstructured{object}, err
}
