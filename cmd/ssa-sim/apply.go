package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/complete"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/report"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/plan"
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
	out := &report.Applies{Out: newPrinter(), AsJSON: a.asJSON(), DryRun: batch.Options.DryRun}
	forced := func() string {
		return forcedApply(command, a.connection, a.input, "ssa-sim", "apply", "--field-manager", batch.Options.Manager)
	}
	explainer := plan.NewExplainer(batch.Objects, plan.ExplainerOptions{
		Syntax:      batch.Options.Syntax,
		ShowSecrets: a.apply.showSecrets,
		Shell:       plan.Shell{Line: a.connection.CommandLine, ForcedApply: forced},
		Cluster:     func() (*plan.Cluster, error) { return readCluster(ctx, a.connection) },
	})
	err = client.ApplyAll(ctx, batch, func(r cluster.Report) { out.Add(explainer.Explain(ctx, r), r.Result.Progress) })
	if errors.Is(err, api.ErrNamespaceRefused) {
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
	batch.Options.Syntax, err = a.syntax.syntax()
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
