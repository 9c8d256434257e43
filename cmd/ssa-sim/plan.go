package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/report"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/plan"
)

func newPlan() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan -f FILE [--live DUMP] --field-manager NAME",
		Short: "Show what an apply would do, without doing it",
		Long: `Show, for each manifest, the result of a server-side apply: its diff, its conflicts
with the ways out, the ownership that moves, and the fields that are pruned or
left behind. The live objects come from a dump, or else from the current cluster,
which is only read.

Exit status: 0 when all would apply, 1 for a conflict or a refusal, 2 for a wrong
call or input that cannot be read.`,
		Example: `  kubectl get deploy,svc,cm,secret -o yaml --show-managed-fields > dump.yaml
  ssa-sim plan -f manifests/ --live dump.yaml --field-manager ci
  helm template shop ./chart | ssa-sim plan -f - --helm-release shop
  kubectl kustomize overlay | ssa-sim plan -f - --field-manager ci --applyset shop --prune`,
		Args: cobra.NoArgs,
	}
	source, apply, asJSON := addPlanFlags(command), addApplyFlags(command), addOutputFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if err := apply.check(); err != nil {
			return err
		}
		options := plan.Options{Manager: apply.manager, Force: apply.force, ApplySet: apply.applySet, ShowSecrets: apply.showSecrets}
		manifests, live, err := source.read(command.Context(), &options)
		if err != nil {
			return err
		}
		printer, tally, bar := newPrinter(), &report.Tally{}, newProgress("planning")
		bar.enabled = bar.enabled && !isTerminal(os.Stdout) // There the plan itself shows progress.
		err = plan.Run(manifests, live, options, func(change plan.Change) error {
			bar.set(change.Step, len(manifests))
			tally.Add(change)
			if asJSON() {
				return printJSON(change)
			}
			printer.Planned(change)
			return nil
		})
		bar.clear()
		if err == nil && !asJSON() {
			printer.Summary("Plan", tally, "pruned")
		}
		if err = errors.Join(err, printer.Flush()); err == nil && tally.Failed() {
			return errRefused
		}
		return err
	}
	return command
}

// planFlags say where manifests, live objects and schemas come from.
type planFlags struct {
	*inputFlags
	*clusterFlags
	simulator   *simulatorFlags
	dumps       []string
	helmRelease string
}

func addPlanFlags(command *cobra.Command) *planFlags {
	f := &planFlags{inputFlags: addInputFlags(command).withSchemas(command), clusterFlags: addClusterFlags(command), simulator: addSimulatorFlags(command)}
	command.Flags().StringSliceVar(&f.dumps, "live", nil, "a file or folder from kubectl get -o yaml --show-managed-fields (default: read the cluster)")
	command.Flags().StringVar(&f.helmRelease, "helm-release", "", "add what Helm adds for this release, and apply as helm")
	return f
}

// read returns the manifests and the live objects, and completes the options.
func (f *planFlags) read(ctx context.Context, options *plan.Options) (manifests, live []plan.Document, err error) {
	options.HelmRelease, options.Namespace, options.EnforceNamespace = f.helmRelease, f.namespace(), f.namespace() != "" && f.helmRelease == ""
	if options.Manager == "" && f.helmRelease == "" {
		return nil, nil, errors.New("give --field-manager, or --helm-release")
	}
	if err := f.simulator.apply(&options.Options); err != nil {
		return nil, nil, err
	}
	if options.Schemas, err = f.schemas(); err != nil {
		return nil, nil, err
	}
	documents, err := f.inputFlags.read(f.files...)
	if err != nil {
		return nil, nil, err
	}
	if f.dumps == nil {
		live, err = f.readCluster(ctx, documents, options)
		return forPlan(documents), live, err
	}
	if options.Namespace, err = f.offlineNamespace(); err != nil {
		return nil, nil, err
	}
	dump, err := f.inputFlags.read(f.dumps...)
	return forPlan(documents), forPlan(dump), err
}

func (f *planFlags) readCluster(ctx context.Context, documents []manifest.Document, options *plan.Options) ([]plan.Document, error) {
	client, namespace, err := f.connect()
	if err != nil {
		return nil, fmt.Errorf("without --live, the cluster is read: %w", err)
	}
	if options.KubernetesVersion == "" {
		var warning string
		if options.KubernetesVersion, warning, err = client.KubernetesVersion(ctx); err != nil {
			return nil, err
		}
		warn(warning)
	}
	objects, err := objectsOf(documents)
	if err != nil {
		return nil, err
	}
	live, schemas, err := client.Snapshot(ctx, cluster.Batch{Objects: objects, Namespace: namespace, ApplySet: options.ApplySet})
	options.Schemas, options.Namespace, options.Untracked = append(schemas, options.Schemas...), namespace, true
	return live, err
}
