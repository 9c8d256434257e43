package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/child"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/plan"
)

// A commandRun is a user's command, and the simulated cluster that it has run against.
type commandRun struct {
	words      []string
	simulation *cluster.Simulation
	shell      plan.Shell
	status     int
	output     child.Tail
}

// commandFlags are those of plan and dump for a command after the --.
type commandFlags struct {
	trust      bool
	showOutput bool
}

func addCommandFlags(command *cobra.Command) *commandFlags {
	f := &commandFlags{}
	command.Flags().BoolVar(&f.trust, "trust-command", false,
		"run a COMMAND that is not helm or kubectl. This is no sandbox: the program's other effects do happen, "+
			"it may find your real credentials, and read-only credentials are the real guard")
	command.Flags().BoolVar(&f.showOutput, "show-output", false,
		"copy all that the COMMAND prints, unmasked, to standard error")
	return f
}

// wordsAfterDash is the Args of a command that takes either manifests or a command to run.
func wordsAfterDash(manifestFlags ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if command.ArgsLenAtDash() != 0 && len(args) > 0 {
			return fmt.Errorf("unexpected argument %q: a command to run goes after --", args[0])
		}
		if len(args) > 0 {
			return refuseFlags(command, manifestFlags, "is for manifests: a command takes its own flags, after the --")
		}
		return refuseFlags(command, []string{"trust-command", "show-output"}, "needs a command after --")
	}
}

func refuseFlags(command *cobra.Command, names []string, reason string) error {
	for _, name := range names {
		if command.Flags().Changed(name) {
			return fmt.Errorf("--%s %s", name, reason)
		}
	}
	return nil
}

// run runs a command against a simulation of the cluster, or of a dump if live is not nil.
func (f *commandFlags) run(
	ctx context.Context, words []string, settings *connection.Settings, live []plan.Document,
	options cluster.SimulationOptions,
) (run *commandRun, err error) {
	run = &commandRun{}
	run.words, err = settings.TakeFrom(words)
	if err != nil {
		return nil, err
	}
	if err := settings.CheckPlannable(run.words); err != nil &&
		(!f.trust || !errors.Is(err, connection.ErrUnknownProgram)) {
		return nil, err
	}
	run.simulation, err = simulate(ctx, settings, live, options)
	if err != nil {
		return nil, err
	}
	run.shell = plan.Shell{Line: settings.CommandLine, ForcedApply: forcedCommand(settings, run.words, options)}
	var output io.Writer = &run.output
	if f.showOutput {
		output = io.MultiWriter(output, os.Stderr)
	}
	run.status, err = child.Command{
		Words:     run.words,
		Context:   settings.ContextName(),
		Namespace: run.simulation.Namespace(),
		Handler:   run.simulation.Handler(),
		Stdin:     os.Stdin,
		Stdout:    output,
		Stderr:    output,
	}.Run(ctx)
	return run, err
}

func simulate(
	ctx context.Context, settings *connection.Settings, live []plan.Document, options cluster.SimulationOptions,
) (_ *cluster.Simulation, err error) {
	if live != nil {
		options.Namespace, err = settings.OfflineNamespace()
		if err != nil {
			return nil, err
		}
		return cluster.SimulateDump(live, options)
	}
	config, namespace, err := settings.Config()
	if err != nil {
		return nil, err
	}
	options.Namespace = namespace
	return cluster.Simulate(ctx, config, options)
}

// predict also returns the end of a failed command's output.
func (r *commandRun) predict(ctx context.Context, showSecrets bool) (_ cluster.Prediction, failure string, _ error) {
	name := filepath.Base(r.words[0])
	options := cluster.PredictionOptions{Failed: r.status != 0, ShowSecrets: showSecrets, Tool: name, Shell: r.shell}
	prediction, err := r.simulation.Predict(ctx, options)
	if errors.Is(err, cluster.ErrNotContacted) {
		err = fmt.Errorf("%s never contacted the simulated cluster, so there is no plan", name)
	}
	if r.status == 0 {
		return prediction, "", err
	}
	output := r.output.String()
	if !showSecrets {
		output = r.simulation.Mask(output)
	}
	return prediction, fmt.Sprintf("%s exits with %d:\n%s", name, r.status, child.LastLines(output)), err
}

func (p *planCommand) planRun(command *cobra.Command, words []string) (err error) {
	options := cluster.SimulationOptions{KubernetesVersion: p.source.simulator.version}
	options.Syntax, err = p.source.simulator.syntax.syntax()
	if err != nil {
		return err
	}
	options.UnderExec = command.Flags().Changed("markers") && options.Syntax.Mode != escape.Off
	var live []plan.Document
	if p.source.dumps != nil {
		documents, err := p.source.input.read(p.source.dumps...)
		if err != nil {
			return err
		}
		live = forPlan(documents)
	}
	run, err := p.command.run(command.Context(), words, p.source.connection, live, options)
	if err != nil {
		return err
	}
	prediction, failure, err := run.predict(command.Context(), p.apply.showSecrets)
	if err != nil && !errors.Is(err, plan.ErrUnknown) {
		return withFailure(err, failure)
	}
	for _, change := range prediction.Changes {
		p.out.Add(change)
	}
	p.out.Asides = prediction.Asides
	p.out.NotChecked = prediction.NotChecked
	p.out.Failure = failure
	p.out.Unknown = err
	return p.close(err)
}

func withFailure(err error, failure string) error {
	if failure == "" {
		return err
	}
	return errors.Join(err, errors.New(failure))
}
