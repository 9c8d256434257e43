package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/report"
	"github.com/ssa-sim/ssa-sim/internal/namespace"
	"github.com/ssa-sim/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/plan"
)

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
	input, apply, connection, syntax := addInputFlags(command), addApplyFlags(command), addClusterFlags(command), addSyntaxFlags(command)
	dryRun := addDryRunFlag(command)
	subresource, asJSON := addChoice(command, "subresource", "", "the subresource to apply to", "", "status"), addOutputFlag(command)
	tool := addChoice(command, "tool", "", "migrate from client-side apply as this tool does, and default to its manager", "", "kubectl")
	command.MarkFlagsOneRequired("field-manager", "tool")
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		batch := cluster.Batch{ApplySet: apply.applySet, EnforceNamespace: connection.namespace() != "", Options: cluster.Options{
			Manager: cmp.Or(apply.manager, tool.value), MigrateClientSide: tool.value != "", Force: apply.force, DryRun: dryRun(), Subresource: subresource.value,
		}}
		if batch.Syntax, err = syntax.syntax(); err != nil {
			return err
		}
		if err := errors.Join(apply.check(), readBatch(&batch, input)); err != nil {
			return err
		}
		var client *cluster.Client
		if client, batch.Namespace, err = connection.connect(); err != nil {
			return err
		}
		ctx, stop := untilSignal(command)
		defer stop()
		account := &account{printer: newPrinter(), asJSON: asJSON(), showSecrets: apply.showSecrets, editor: marker.Editor{Syntax: batch.Syntax}}
		err = client.ApplyAll(ctx, batch, account.add)
		if errors.Is(err, namespace.ErrRefused) {
			return err
		}
		return account.close(err, batch.DryRun)
	}
	return command
}

// readBatch refuses, before anything is written, what can be told from the files.
func readBatch(batch *cluster.Batch, input *inputFlags) error {
	objects, documents, err := input.objects()
	batch.Objects = objects
	if err == nil && len(documents) == 0 {
		err = errors.New("the input has no objects to apply")
	}
	for i := 0; err == nil && i < len(documents); i++ {
		if object := batch.Objects[i]; object.GetAPIVersion() == "" || object.GetKind() == "" || object.GetName() == "" {
			err = fmt.Errorf("%s: an object needs apiVersion, kind and metadata.name", documents[i].Place)
		}
	}
	return err
}

// An account prints what became of each object, as it happens.
type account struct {
	printer             *report.Printer
	asJSON, showSecrets bool
	editor              marker.Editor
	tally               report.Tally
	steps               int
	err                 error
}

var remarks = map[cluster.Progress]string{
	cluster.NotWritten:     "It was not written.",
	cluster.Written:        "It was written.",
	cluster.PartlyWritten:  "It was partly written. Apply again to finish.",
	cluster.PerhapsWritten: "It may or may not have been written. It is safe to apply again.",
}

func (a *account) add(r cluster.Report) {
	a.editor.Type = r.Type
	change := plan.Explain(r.Request, r.Result.Result, r.Err, a.editor)
	if !a.showSecrets {
		change = change.Masked(r.Request.Object)
	}
	a.steps++
	change.Step = a.steps
	a.tally.Add(change)
	remark := ""
	if r.Err != nil {
		remark = remarks[r.Progress]
	}
	if !a.asJSON {
		a.printer.Applied(change, remark)
		a.err = cmp.Or(a.err, a.printer.Flush())
		return
	}
	if remark != "" {
		change.Notes = append(change.Notes, remark)
	}
	a.err = cmp.Or(a.err, printJSON(change))
}

func (a *account) close(failure error, dryRun bool) error {
	if title := map[bool]string{false: "Applied", true: "Dry run"}[dryRun]; !a.asJSON && a.steps > 0 {
		a.printer.Summary(title, &a.tally, "pruned")
	}
	failure = errors.Join(failure, a.err, a.printer.Flush())
	if failure != nil && a.steps == 0 {
		failure = fmt.Errorf("%w\nNothing was written", failure)
	}
	if failure != nil {
		fmt.Fprintln(os.Stderr, "ssa-sim apply:", printable.Lines(failure.Error(), "  "))
	}
	if failure != nil || a.tally.Failed() {
		return errRefused
	}
	return nil
}
