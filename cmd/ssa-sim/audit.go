package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/complete"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/heap"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/report"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

func newAudit() *cobra.Command {
	command := &cobra.Command{
		Use:   "audit [DUMP] [-n NAMESPACE | -A] [-l SELECTOR]",
		Short: "Find what is wrong with ownership, and the commands that fix it",
		Long: `Find edits by hand that no apply will remove, leftovers of client-side apply, fields
that two appliers share, objects near the cap of updaters, and managers in versions that
are no longer served. Without a dump, the current cluster is read.

Each command has been tried in a simulator, followed by the current applier's apply,
and is shown with what that apply would then change.

Exit status: 0 whatever is found, or with --exit-code 3 if there are findings; 2 for a
wrong call, or if something could not be read.`,
		Example: "  ssa-sim audit -n shop\n  ssa-sim audit dump.yaml -o json",
		Args:    cobra.MaximumNArgs(1),
	}
	settings := addConnectionFlags(command)
	many := addSelectionFlags(command)
	asJSON := addOutputFlag(command)
	exitCode := command.Flags().Bool("exit-code", false, "exit with 3 if there are findings")
	must(complete.Flags(command, settings))
	command.RunE = func(command *cobra.Command, args []string) error {
		if _, err := labels.Parse(many.selector); err != nil {
			return fmt.Errorf("--selector: %w", err)
		}
		out := &report.Audit{Out: newPrinter(), AsJSON: asJSON()}
		options := plan.AuditOptions{Found: out.Add, MostTried: out.MostShown(), Warn: warn}
		options.Shell.Line = settings.CommandLine
		var err error
		if len(args) == 1 {
			err = auditDump(command.Context(), options, args[0], settings, many)
		} else {
			err = auditCluster(command.Context(), options, settings, many)
		}
		if err := errors.Join(err, out.Close()); err != nil || !*exitCode || !out.HasFindings() {
			return err
		}
		return exitStatus(exitChanges)
	}
	return command
}

func auditCluster(
	ctx context.Context, options plan.AuditOptions, settings *connection.Settings, many *selectionFlags,
) error {
	client, in, err := settings.Connect()
	if err != nil {
		return err
	}
	live, err := readCluster(ctx, settings)
	if err != nil {
		return err
	}
	options.Objects = client.Each(ctx, many.in(in, ""))
	return plan.Audit(ctx, live, options)
}

func auditDump(
	ctx context.Context, options plan.AuditOptions, file string, settings *connection.Settings, many *selectionFlags,
) error {
	heap.Limit(420 << 20) // With the program itself, that is under 500 MiB.
	documents, err := (&inputFlags{}).read(file)
	if err != nil {
		return err
	}
	live, err := openDump(settings, documents)
	if err != nil {
		return err
	}
	options.Namespace = many.in(settings.NamespaceFlag(), "").Namespace
	options.Selector = many.selector
	return plan.Audit(ctx, live, options)
}
