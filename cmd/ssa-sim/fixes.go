package main

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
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

func (p *planCommand) shell(command *cobra.Command, options plan.Options) plan.Shell {
	settings := p.source.connection
	shell := plan.Shell{Line: settings.CommandLine}
	if options.HelmRelease == "" && options.Tool == "" && p.source.selector == "" {
		shell.ForcedApply = forcedApply(command, settings, p.source.input, "ssa-sim", "apply", "--field-manager",
			options.Manager)
	}
	return shell
}

// forcedApply returns the command line that applies the input with force, or "" if the input is in no file.
func forcedApply(command *cobra.Command, settings *connection.Settings, input *inputFlags, words ...string) string {
	if input.files == nil || slices.Contains(input.files, "-") {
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

// forcedCommand returns a user's own command with force, or "" if it may have no such flag or holds a value that may
// be secret. It runs under exec, which gives it the plan's cluster and user.
func forcedCommand(settings *connection.Settings, words []string, options cluster.SimulationOptions) string {
	setsValue := func(word string) bool { return strings.HasPrefix(word, "--set") || strings.HasPrefix(word, "--pass") }
	if connection.ProgramOf(words) == connection.Other || slices.ContainsFunc(words, setsValue) ||
		slices.Contains(words, "-") || slices.Contains(words, "--") {
		return ""
	}
	exec := []string{"ssa-sim", "exec"}
	if !options.UnderExec {
		exec = append(exec, "--markers=off")
	}
	if namespace := settings.NamespaceFlag(); namespace != "" {
		exec = append(exec, "-n", namespace)
	}
	return settings.CommandLine(exec...) + " -- " + shellescape.QuoteCommand(append(words, "--force-conflicts"))
}
