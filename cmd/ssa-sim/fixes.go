package main

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/dump"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/sim"
)

// This file has what the commands add to the search for fixes.

// diagnoser returns a function that looks for causes and fixes in a simulation of the cluster. That is only made, and
// the cluster only read again, for an object that fails or leaves fields behind.
func (a *applyCommand) diagnoser(
	ctx context.Context, command *cobra.Command, options cluster.Options,
) func(cluster.Report, *plan.Change) {
	simulated := sync.OnceValues(func() (*cluster.Simulation, error) {
		return simulate(ctx, a.connection, nil, cluster.SimulationOptions{UnderExec: true, Syntax: options.Syntax})
	})
	shell := plan.Shell{Line: a.connection.CommandLine}
	shell.ForcedApply = forcedApply(command, a.connection, a.input, "ssa-sim", "apply", "--field-manager",
		options.Manager)
	return func(r cluster.Report, change *plan.Change) {
		isJudged := change.Outcome == sim.Conflict || apierrors.IsInvalid(r.Err) || apierrors.IsForbidden(r.Err)
		if r.Request.Verb != sim.Apply || !isJudged && change.LeftBehind == nil {
			return
		}
		simulation, err := simulated()
		if err != nil {
			return
		}
		examiner := plan.Examiner{Simulator: simulation.Fork(), Syntax: options.Syntax, Applied: !options.DryRun,
			Shell: shell}
		request := r.Request
		result := r.Result.Result
		if r.Err != nil {
			request.DryRun = true
			result, err = examiner.Simulator.DoContext(ctx, request)
			if result.Outcome != change.Outcome {
				return // A webhook or RBAC has refused it, so a fork would prove nothing.
			}
		}
		examined := examiner.Examine(ctx, request, result, err)
		change.Causes = examined.Causes
		change.Fixes = examined.Fixes
		if r.Err == nil {
			change.LeftBehind = examined.LeftBehind
		}
	}
}

// shellFor returns a shell whose commands go to the cluster of some settings. syntax is that of the tool's markers.
func shellFor(settings *connection.Settings, syntax escape.Syntax) plan.Shell {
	return plan.Shell{
		Line:     settings.CommandLine,
		HelmLine: func(driver string, words ...string) string { return settings.HelmLine(driver, syntax, words...) },
	}
}

func (p *planCommand) shell(command *cobra.Command, options plan.Options) plan.Shell {
	source := p.source
	shell := shellFor(source.connection, options.MarkerSyntax())
	if options.HelmRelease != "" || options.Tool != "" || source.selector != "" {
		return shell
	}
	words := []string{"ssa-sim", "apply", "--field-manager", options.Manager}
	if source.dumps != nil && source.connection.NamespaceFlag() == "" {
		// The context may have another namespace than the dump. With -n, though, apply refuses any other.
		namespace := cmp.Or(source.dumpNamespace, metav1.NamespaceDefault)
		if namesOtherNamespace(source.manifests, namespace) {
			return shell
		}
		words = append(words, "-n", namespace)
	}
	shell.ForcedApply = forcedApply(command, source.connection, source.input, words...)
	return shell
}

func namesOtherNamespace(manifests []manifest.Document, namespace string) bool {
	return slices.ContainsFunc(manifests, func(document manifest.Document) bool {
		entry, err := dump.ReadEntry(document)
		return err != nil || cmp.Or(entry.Ref.Namespace, namespace) != namespace
	})
}

// forcedApply returns the command line that applies the input with force, or "" if the input is in no file.
func forcedApply(command *cobra.Command, settings *connection.Settings, input *inputFlags, words ...string) string {
	if input.files == nil || slices.ContainsFunc(input.files, connection.IsStream) {
		return ""
	}
	for _, file := range input.files {
		absolute, _ := filepath.Abs(file) // The file has been read, so there is a working folder.
		words = append(words, "-f", absolute)
	}
	for _, name := range []string{"recursive", "namespace", "markers", "escape-prefix", "applyset", "prune", "tool"} {
		if flag := command.Flags().Lookup(name); flag != nil && flag.Changed {
			words = append(words, "--"+name+"="+flag.Value.String())
		}
	}
	return settings.CommandLine(append(words, "--force-conflicts")...)
}
