package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/complete"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/gate"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/report"
	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/typed"
)

// A planCommand is the flags of ssa-sim plan.
type planCommand struct {
	source *planFlags
	apply  *applyFlags

	command       *commandFlags
	failOn, allow []string
	options       plan.Options
	view          report.PlanOptions
	format        *choice
	tool          *choice
	serverSide    *choice
	exitCode      bool
}

// planManifestFlags are those that do not go with a command to run.
var planManifestFlags = []string{
	"filename", "kustomize", "selector", "helm-release", "field-manager", "force-conflicts", "applyset", "tool",
	"server-side", "application", "take-ownership", "create-namespace", "schema",
}

func newPlan() *cobra.Command {
	command, _ := newPlanWithSettings()
	return command
}

func newPlanWithSettings() (*cobra.Command, *connection.Settings) {
	command := &cobra.Command{
		Use:   "plan [flags] (-- COMMAND | -f FILE)",
		Short: "Show what a deploy would do, without doing it",
		Long: `Show whether a deploy would succeed: first what fails, loses data, runs or restarts,
and what could not be checked, and then the diffs, with causes and fixes. The live
objects come from a dump, or else from the current cluster, which is only read.

After --, give your own helm or kubectl command. It runs against a simulator that
reads through to the cluster. With -f or -k, give --field-manager, --helm-release or
--tool, and the tool is imitated.

Exit status: 0 when all would apply; 1 for a conflict, a refusal, a rollout that
cannot finish, a command that fails or a risk of --fail-on; 2 for a wrong call, input
that cannot be read or a result that cannot be told; with --exit-code, 3 when all
would apply and something changes.`,
		Example: `  ssa-sim plan -- helm upgrade --install shop ./chart -n shop -f prod.yaml --wait
  ssa-sim plan -o markdown -- kubectl apply -k overlay --prune -l app=shop
  ssa-sim plan -k overlay --tool flux --fail-on data-loss
  ssa-sim plan -f manifests/ --live dump.yaml --field-manager ci`,
		Args: wordsAfterDash(planManifestFlags...),
	}
	p := &planCommand{
		source:  addPlanFlags(command, "off, or both with --field-manager alone"),
		apply:   addApplyFlags(command),
		command: addCommandFlags(command),
	}
	p.format = addChoice(command, "output", "o", "the format", "text", "text", "json", "markdown", "document")
	p.tool = addChoice(command, "tool", "", "add what this tool does around an apply", "",
		managers.Kubectl, managers.FluxTool, managers.ArgoCDTool)
	p.serverSide = addChoice(command, "server-side", "", "as in helm upgrade, or Argo CD's ServerSideApply",
		"auto", "auto", "true", "false")
	flags := command.Flags()
	flags.Lookup("server-side").NoOptDefVal = "true"
	flags.StringVar(&p.options.Application, "application", "",
		"the [NAMESPACE/]NAME of Flux's Kustomization or Argo CD's Application (default: as the live objects have it)")
	flags.BoolVar(&p.options.Helm.TakeOwnership, "take-ownership", false, "as in helm upgrade")
	flags.BoolVar(&p.options.Helm.CreateNamespace, "create-namespace", false,
		"as in helm upgrade, or Argo CD's CreateNamespace")
	flags.BoolVar(&p.view.OnlySummary, "summary", false, "list the objects that change, without their diffs")
	flags.StringArrayVar(&p.options.Report.IgnoredPaths, "ignore-path", nil,
		"leave this path out of the diffs, unless the object fails")
	flags.BoolVar(&p.exitCode, "exit-code", false, "exit with 3 if anything would change")
	flags.BoolVar(&p.view.FullDiffs, "full-diffs", false, "print the whole diff of each object, repeats included")
	flags.StringSliceVar(&p.failOn, "fail-on", nil, "exit with 1 for risks of these classes: "+gate.Classes())
	flags.StringArrayVar(&p.allow, "allow", nil, "accept the risks of KIND/NAMESPACE/NAME, in which * matches anything")
	flags.BoolVar(&p.options.ServerDryRun, "server-dry-run", false,
		"also send each write to the server as a dry run, so that its webhooks count")
	command.MarkFlagsMutuallyExclusive("summary", "full-diffs")
	command.MarkFlagsMutuallyExclusive("server-dry-run", "live")
	command.MarkFlagsMutuallyExclusive("selector", "applyset")
	must(complete.Flags(command, p.source.connection))
	command.RunE = endingAtSignal(p.run)
	return command, p.source.connection
}

func (p *planCommand) run(command *cobra.Command, words []string) (err error) {
	p.view.Gate, err = gate.New(p.failOn, p.allow)
	err = errors.Join(err, p.apply.check(), p.checkToolFlags(command), checkPaths(p.options.Report.IgnoredPaths))
	if err != nil {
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
	options.Deployer, err = p.command.deployer.choose(p.source.connection)
	if err != nil {
		return err
	}
	options.Markers = markersOf(command, options.Syntax)
	options.Report.Shell = p.shell(command, options, live)
	out := newPrinter()
	view := report.NewPlanView(out, p.view)
	options.Each = view.Add
	stop := p.showProgress()
	prediction, err := plan.Run(ctx, p.source.manifests, live, options)
	stop()
	return p.close(out, view, report.Ending{Prediction: prediction}, err)
}

// showProgress shows none where that would mix with other output.
func (p *planCommand) showProgress() (stop func()) {
	if p.command.showOutput || p.view.Format == "json" && isTerminal(os.Stdout) {
		return func() {}
	}
	return newProgress("planning").tick()
}

// markersOf takes a tool to run under ssa-sim exec if --markers is given.
func markersOf(command *cobra.Command, syntax escape.Syntax) plan.Markers {
	if command.Flags().Changed("markers") && syntax.Mode != escape.Off {
		return plan.MarkersByProtocol
	}
	return plan.MarkersAsData
}

// close ends the report, unless the plan was cut short, and chooses the exit status.
func (p *planCommand) close(out *report.Printer, view report.PlanView, ending report.Ending, err error) error {
	if errors.Is(err, plan.ErrUnknown) || errors.Is(err, typed.ErrUnknownKind) {
		ending.Unknown = err
	}
	if err == nil || ending.Unknown != nil {
		view.Close(ending, os.Stderr)
	}
	err = errors.Join(err, out.Flush())
	switch {
	case err != nil:
		return err
	case ending.Prediction.Tally.Failed() || ending.Failure != "" || p.view.Gate.Stops(ending.Prediction):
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

func (p *planCommand) planRun(command *cobra.Command, words []string) (err error) {
	options := plan.SimulationOptions{
		KubernetesVersion: p.source.simulator.version,
		ServerDryRun:      p.options.ServerDryRun,
	}
	options.Syntax, err = p.source.simulator.syntax.syntax()
	if err != nil {
		return err
	}
	options.Markers = markersOf(command, options.Syntax)
	var live []plan.Document
	if p.source.dumps != nil {
		live, err = p.source.input.read(p.source.dumps...)
		if err != nil {
			return err
		}
	}
	stop := p.showProgress()
	defer stop()
	run, err := p.command.run(command.Context(), words, p.source.connection, live, options)
	if err != nil {
		return err
	}
	prediction, err := run.predict(command.Context(), p.options.Report)
	stop()
	if err != nil && !errors.Is(err, plan.ErrUnknown) {
		return run.withOutput(err, p.apply.showSecrets)
	}
	out := newPrinter()
	view := report.NewPlanView(out, p.view)
	for _, change := range prediction.Changes {
		view.Add(change)
	}
	ending := report.Ending{Prediction: prediction}
	if run.exit.Status != 0 {
		ending.Failure = run.ending()
		ending.Output = run.lastOutput(p.apply.showSecrets)
	}
	return p.close(out, view, ending, err)
}
