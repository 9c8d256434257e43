package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/report"
	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/typed"
)

func newPlan() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan -f FILE [--live DUMP] (--field-manager NAME | --helm-release NAME | --tool NAME)",
		Short: "Show what an apply would do, without doing it",
		Long: `Show, for each manifest, the result of a server-side apply: its diff, its conflicts
with the ways out, the ownership that moves, and what is pruned, deleted or left
behind. The live objects come from a dump, or else from the current cluster,
which is only read. The plan ends with what it could not check.

Exit status: 0 when all would apply; 1 for a conflict or a refusal; 2 for a wrong
call, input that cannot be read or an object that cannot be judged; with
--exit-code, 3 when all would apply and something changes.`,
		Example: `  helm template shop ./chart -n shop --is-upgrade --dry-run=server --include-crds | ssa-sim plan -f - -n shop --helm-release shop
  ssa-sim plan -k overlay --tool kubectl -o markdown
  ssa-sim dump -f manifests/ > dump.yaml && ssa-sim plan -f manifests/ --live dump.yaml --field-manager ci`,
		Args: cobra.NoArgs,
	}
	var options plan.Options
	var out report.Plan
	source, apply, flags := addPlanFlags(command), addApplyFlags(command), command.Flags()
	format := addChoice(command, "output", "o", "the format", "text", "text", "json", "markdown")
	tool := addChoice(command, "tool", "", "add what this tool does around an apply", "", "kubectl", "flux", "argocd")
	serverSide := addChoice(command, "server-side", "", "as in helm upgrade", "auto", "auto", "true", "false")
	flags.Lookup("server-side").NoOptDefVal = "true"
	flags.StringVar(&options.Application, "application", "", "Flux's [NAMESPACE/]NAME of the Kustomization, or Argo CD's Application (default: as the live objects have it)")
	flags.BoolVar(&options.Helm.TakeOwnership, "take-ownership", false, "as in helm upgrade")
	flags.BoolVar(&options.Helm.CreateNamespace, "create-namespace", false, "as in helm upgrade")
	flags.BoolVar(&out.OnlySummary, "summary", false, "list the objects that change, without their diffs")
	flags.StringArrayVar(&out.Ignored, "ignore-path", nil, "leave this path out of the diffs, unless the object fails")
	exitCode := flags.Bool("exit-code", false, "exit with 3 if anything would change")
	askServer := flags.Bool("server-dry-run", false, "also ask the server about each object, and show where it disagrees")
	command.MarkFlagsMutuallyExclusive("server-dry-run", "live")
	command.MarkFlagsMutuallyExclusive("selector", "applyset")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if err := errors.Join(apply.check(), checkHelmFlags(command, source.helmRelease), checkPaths(out.Ignored)); err != nil {
			return err
		}
		options.Manager, options.Force, options.ApplySet, options.ShowSecrets = apply.manager, apply.force, apply.applySet, apply.showSecrets
		options.Tool, options.Helm.ServerSide, options.ShareResults = tool.value, serverSide.value, true
		options.NotChecked = func(what string) { out.NotChecked = append(out.NotChecked, what) }
		out.Out, out.Format, out.Deleted = newPrinter(), format.value, "pruned"
		if source.helmRelease != "" {
			out.Deleted = "deleted"
		}
		if source.helmRelease != "" || tool.value != "" {
			options.Syntax.Mode = escape.Off // Unless --markers says otherwise.
		}
		manifests, live, err := source.read(command.Context(), &options)
		if err != nil {
			return err
		}
		if *askServer {
			options.ServerDryRun = func(r sim.Request) (sim.Result, error) {
				answer, err := source.client.Apply(command.Context(), r.Object, cluster.Options{Manager: r.Manager, Force: r.Force, DryRun: true, Syntax: options.Syntax})
				return answer.Result, err
			}
		}
		return runPlan(manifests, live, options, &out, *exitCode)
	}
	return command
}

func checkHelmFlags(command *cobra.Command, release string) error {
	for _, name := range []string{"server-side", "take-ownership", "create-namespace"} {
		if release == "" && command.Flags().Changed(name) {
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

func runPlan(manifests, live []plan.Document, options plan.Options, out *report.Plan, exitCode bool) error {
	bar := newProgress("planning")
	bar.enabled = bar.enabled && !isTerminal(os.Stdout) // There the plan itself shows progress.
	err := plan.Run(manifests, live, options, func(change plan.Change) error {
		bar.set(change.Step, len(manifests))
		return out.Add(change)
	})
	bar.clear()
	if err == nil || errors.Is(err, plan.ErrUnknown) || errors.Is(err, typed.ErrUnknownKind) {
		out.Close(os.Stderr)
	}
	switch err = errors.Join(err, out.Out.Flush()); {
	case err != nil:
		return err
	case out.Tally.Failed():
		return errRefused
	case exitCode && out.Tally.Changed():
		return exitStatus(exitChanges)
	}
	return nil
}
