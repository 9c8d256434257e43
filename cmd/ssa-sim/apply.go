package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/complete"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/report"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/namespace"
	"github.com/ssa-sim/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/internal/secret"
)

// An applyCommand is the flags of ssa-sim apply.
type applyCommand struct {
	input       *inputFlags
	apply       *applyFlags
	connection  *connection.Settings
	syntax      *syntaxFlags
	subresource *choice
	tool        *choice
	dryRun      func() bool
	asJSON      func() bool
}

func newApply() *cobra.Command {
	command := &cobra.Command{
		Use:   "apply -f FILE --field-manager NAME",
		Short: "Apply manifests, markers included, to a real cluster",
		Long: `Apply manifests to the current cluster. An object without markers goes as one
ordinary server-side apply. One with markers takes up to three writes, each conditional on
what was read; if a run is cut short between them, the next finishes it.

Exit status: 0 when all was applied; 1 for a conflict, a refusal or a server that
does not answer; 2 for a wrong call or file, and then nothing was written.`,
		Example: `  ssa-sim apply -f deployment.yaml --field-manager ci --dry-run
  ssa-sim apply -f manifests/ --field-manager ci -n shop --applyset shop --prune`,
		Args: cobra.NoArgs,
	}
	a := &applyCommand{
		input:       addInputFlags(command),
		apply:       addApplyFlags(command),
		connection:  addConnectionFlags(command),
		syntax:      addSyntaxFlags(command),
		subresource: addChoice(command, "subresource", "", "the subresource to apply to", "", "status"),
		tool: addChoice(command, "tool", "",
			"migrate from client-side apply as this tool does, and default to its manager", "", "kubectl"),
		dryRun: addDryRunFlag(command),
		asJSON: addOutputFlag(command),
	}
	command.MarkFlagsOneRequired("field-manager", "tool")
	must(complete.Flags(command, a.connection))
	command.RunE = a.run
	return command
}

func (a *applyCommand) run(command *cobra.Command, _ []string) error {
	batch, err := a.readBatch()
	if err != nil {
		return err
	}
	var client *cluster.Client
	client, batch.Namespace, err = a.connection.Connect()
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(command)
	defer stop()
	out := &report.Applies{
		Out:         newPrinter(),
		AsJSON:      a.asJSON(),
		ShowSecrets: a.apply.showSecrets,
		Syntax:      batch.Syntax,
		DryRun:      batch.DryRun,
	}
	var objects []api.Object
	for _, object := range batch.Objects {
		objects = append(objects, object.Object)
	}
	out.Secrets = secret.Know(objects...)
	out.Diagnose = a.diagnoser(ctx, command, batch.Options)
	err = client.ApplyAll(ctx, batch, out.Add)
	if errors.Is(err, namespace.ErrRefused) {
		return err
	}
	if err := out.Close(err); err != nil {
		fmt.Fprintln(os.Stderr, "ssa-sim apply:", printable.Lines(err.Error(), "  "))
		return errRefused
	}
	if out.Tally.Failed() {
		return errRefused
	}
	return nil
}

// readBatch refuses, before anything is written, what can be told from the flags and the files.
func (a *applyCommand) readBatch() (batch cluster.Batch, err error) {
	batch.ApplySet = a.apply.applySet
	batch.EnforceNamespace = a.connection.NamespaceFlag() != ""
	batch.Options = cluster.Options{
		Manager:           cmp.Or(a.apply.manager, a.tool.value),
		MigrateClientSide: a.tool.value != "",
		Force:             a.apply.force,
		DryRun:            a.dryRun(),
		Subresource:       a.subresource.value,
	}
	batch.Syntax, err = a.syntax.syntax()
	if err := errors.Join(err, a.apply.check()); err != nil {
		return batch, err
	}
	objects, documents, err := a.input.objects()
	if err != nil {
		return batch, err
	}
	if len(objects) == 0 {
		return batch, errors.New("the input has no objects to apply")
	}
	for i, object := range objects {
		if err := api.RefTo(object.Object).Validate(); err != nil {
			return batch, fmt.Errorf("%s: %w", documents[i].Place, err)
		}
	}
	batch.Objects = objects
	return batch, nil
}
