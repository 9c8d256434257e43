package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/complete"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/report"
	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/typed"
)

// A planCommand is the flags of ssa-sim plan.
type planCommand struct {
	source *planFlags
	apply  *applyFlags

	command      *commandFlags
	options      plan.Options
	view         report.PlanOptions
	format       *choice
	tool         *choice
	serverSide   *choice
	exitCode     bool
	serverDryRun bool
}

// planManifestFlags are those that do not go with a command to run.
var planManifestFlags = []string{
	"filename", "kustomize", "selector", "helm-release", "field-manager", "force-conflicts", "applyset", "tool",
	"server-side", "application", "take-ownership", "create-namespace", "server-dry-run", "schema",
}

func newPlan() *cobra.Command {
	command, _ := newPlanWithSettings()
	return command
}

func newPlanWithSettings() (*cobra.Command, *connection.Settings) {
	command := &cobra.Command{
		Use:   "plan [flags] (-- COMMAND | -f FILE)",
		Short: "Show what a deploy would do, without doing it",
		Long: `Show what would become of each object: its diff, its conflicts with their causes and
fixes, the ownership that moves, and what is pruned, deleted or left behind. The live
objects come from a dump, or else from the current cluster, which is only read. The
plan ends with what it could not check.

After --, give your own helm or kubectl command. It runs against a simulator that
reads through to the cluster. With -f or -k, give --field-manager, --helm-release or
--tool, and the tool is imitated.

Exit status: 0 when all would apply; 1 for a conflict, a refusal, a rollout that
cannot finish or a command that fails; 2 for a wrong call, input that cannot be
read or a result that cannot be told; with --exit-code, 3 when all would apply and
something changes.`,
		Example: `  ssa-sim plan -- helm upgrade --install shop ./chart -n shop -f prod.yaml --wait
  ssa-sim plan -o markdown -- kubectl apply -k overlay --prune -l app=shop
  ssa-sim plan -k overlay --tool flux
  ssa-sim plan -f manifests/ --live dump.yaml --field-manager ci`,
		Args: wordsAfterDash(planManifestFlags...),
	}
	p := &planCommand{
		source:  addPlanFlags(command, "off, or both with --field-manager alone"),
		apply:   addApplyFlags(command),
		command: addCommandFlags(command),
	}
	p.format = addChoice(command, "output", "o", "the format", "text", "text", "json", "markdown")
	p.tool = addChoice(command, "tool", "", "add what this tool does around an apply", "",
		managers.Kubectl, managers.FluxTool, managers.ArgoCDTool)
	p.serverSide = addChoice(command, "server-side", "", "as in helm upgrade, or Argo CD's ServerSideApply",
		"auto", "auto", "true", "false")
	flags := command.Flags()
	flags.Lookup("server-side").NoOptDefVal = "true"
	flags.StringVar(&p.options.Application, "application", "",
		"Flux's [NAMESPACE/]NAME of the Kustomization, or Argo CD's Application (default: as the live objects have it)")
	flags.BoolVar(&p.options.Helm.TakeOwnership, "take-ownership", false, "as in helm upgrade")
	flags.BoolVar(&p.options.Helm.CreateNamespace, "create-namespace", false,
		"as in helm upgrade, or Argo CD's CreateNamespace")
	flags.BoolVar(&p.view.OnlySummary, "summary", false, "list the objects that change, without their diffs")
	flags.StringArrayVar(&p.options.Report.IgnoredPaths, "ignore-path", nil,
		"leave this path out of the diffs, unless the object fails")
	flags.BoolVar(&p.exitCode, "exit-code", false, "exit with 3 if anything would change")
	flags.BoolVar(&p.serverDryRun, "server-dry-run", false,
		"also ask the server about each object, and show where it disagrees")
	command.MarkFlagsMutuallyExclusive("server-dry-run", "live")
	command.MarkFlagsMutuallyExclusive("selector", "applyset")
	must(complete.Flags(command, p.source.connection))
	command.RunE = endingAtSignal(p.run)
	return command, p.source.connection
}

func (p *planCommand) run(command *cobra.Command, words []string) error {
	if err := errors.Join(p.apply.check(), p.checkToolFlags(command), checkPaths(p.options.Report.IgnoredPaths)); err != nil {
		return err
	}
	p.options.Report.ShowSecrets = p.apply.showSecrets
	p.view.Format = p.format.value
	p.view.Deleted = "pruned"
	if p.source.helmRelease != "" || len(words) > 0 {
		p.view.Deleted = "deleted"
	}
	if len(words) > 0 {
		return p.planRun(command, words)
	}
	return p.planManifests(command)
}

func (p *planCommand) planManifests(command *cobra.Command) error {
	ctx := command.Context()
	options := p.options
	options.Manager = p.apply.manager
	options.Force = p.apply.force
	options.ApplySet = p.apply.applySet
	options.Tool = p.tool.value
	options.Helm.ServerSide = p.serverSide.value
	live, err := p.source.read(ctx, &options)
	if err != nil {
		return err
	}
	options.Markers = markersOf(command, options.Syntax)
	options.Report.Shell = p.shell(command, options, live)
	if p.serverDryRun {
		options.ServerDryRun = dryRunOn(ctx, p.source.client, options.ReadSyntax())
	}
	out := newPrinter()
	view := report.NewPlanView(out, p.view)
	bar := newProgress("planning")
	bar.enabled = bar.enabled && !isTerminal(os.Stdout) // There the plan itself shows progress.
	options.Each = func(change plan.Change) {
		bar.set(change.Step, len(p.source.manifests))
		view.Add(change)
	}
	prediction, err := plan.Run(ctx, p.source.manifests, live, options)
	bar.clear()
	return p.close(out, view, report.Ending{Prediction: prediction}, err)
}

// markersOf takes a tool to run under ssa-sim exec if --markers is given.
func markersOf(command *cobra.Command, syntax escape.Syntax) plan.Markers {
	if command.Flags().Changed("markers") && syntax.Mode != escape.Off {
		return plan.MarkersByProtocol
	}
	return plan.MarkersAsData
}

func dryRunOn(ctx context.Context, client *cluster.Client, syntax escape.Syntax) func(sim.Request) (sim.Result, error) {
	return func(r sim.Request) (sim.Result, error) {
		options := cluster.Options{Manager: r.Manager, Force: r.Force, DryRun: true, Syntax: syntax}
		answer, err := client.Apply(ctx, r.Object, options)
		return answer.Result, err
	}
}

// close ends the report, unless the plan was cut short, and chooses the exit status.
func (p *planCommand) close(out *report.Printer, view report.PlanView, ending report.Ending, err error) error {
	if errors.Is(err, plan.ErrUnknown) {
		ending.Unknown = err
	}
	if err == nil || errors.Is(err, plan.ErrUnknown) || errors.Is(err, typed.ErrUnknownKind) {
		view.Close(ending, os.Stderr)
	}
	err = errors.Join(err, out.Flush())
	switch {
	case err != nil:
		return err
	case ending.Prediction.Tally.Failed() || ending.Failure != "":
		return errRefused
	case p.exitCode && ending.Prediction.Tally.Changed():
		return exitStatus(exitChanges)
	}
	return nil
}

func (p *planCommand) checkToolFlags(command *cobra.Command) error {
	for _, name := range []string{"server-side", "take-ownership", "create-namespace"} {
		isArgoOption := p.tool.value == managers.ArgoCDTool && name != "take-ownership"
		if command.Flags().Changed(name) && p.source.helmRelease == "" && !isArgoOption {
			return fmt.Errorf("--%s is Helm's, and needs --helm-release", name)
		}
	}
	return nil
}

func checkPaths(paths []string) error {
	for _, path := range paths {
		if !strings.HasPrefix(path, ".") {
			return fmt.Errorf("the path %q must start with a dot, as in .metadata.labels.helm.sh/chart", path)
		}
	}
	return nil
}
