package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/child"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// A commandRun is a user's command, and the simulated cluster that it has run against.
type commandRun struct {
	call       connection.Call
	live       *plan.Cluster
	simulation *plan.Simulation
	shell      plan.Shell
	// command is how the call was run, and input what it got, if that was kept.
	command child.Command
	input   []byte
	exit    child.Exit
	output  child.Tail
	// isStopped is set if the command was killed in a wait that could not succeed.
	isStopped bool
}

// commandFlags are those of plan and dump for a command after the --.
type commandFlags struct {
	trust      bool
	showOutput bool
	deployer   *deployerFlags
}

func addCommandFlags(command *cobra.Command) *commandFlags {
	f := &commandFlags{deployer: addDeployerFlags(command)}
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

// run runs a command against a simulation of the cluster, or of a dump if that is not nil.
func (f *commandFlags) run(
	ctx context.Context, words []string, settings *connection.Settings, dump []plan.Document,
	options plan.SimulationOptions,
) (run *commandRun, err error) {
	run = &commandRun{}
	run.call, err = f.accept(words, settings)
	if err != nil {
		return nil, err
	}
	options.Deployer, err = f.deployer.choose(settings)
	if err != nil {
		return nil, err
	}
	var namespace string
	run.live, namespace, err = openLive(ctx, settings, dump)
	if err != nil {
		return nil, err
	}
	run.simulation, err = plan.Simulate(run.live, options)
	if err != nil {
		return nil, err
	}
	run.shell = commandShell(run.call, settings, options, namespace)
	run.command = child.Command{
		Call:          run.call,
		Context:       settings.ContextName(),
		OtherContexts: settings.ContextNames(),
		Namespace:     namespace,
		Rehearsal:     true,
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	first := run.command
	first.Stdout = f.outputOf(run, cancel)
	if first.Stdin, err = f.inputOf(run); err != nil {
		return nil, err
	}
	if dump == nil {
		run.readAhead(context.WithoutCancel(ctx), namespace)
	}
	run.exit, run.isStopped, err = runAgainst(ctx, first, run.simulation)
	return run, err
}

// inputOf keeps the input of a command that may be run again.
func (f *commandFlags) inputOf(run *commandRun) (_ io.Reader, err error) {
	switch {
	case isTerminal(os.Stdin) && !f.showOutput:
		return nil, nil // It would wait in silence for an answer.
	case run.call.IsRepeatable() && run.call.ReadsStdin():
		run.input, err = io.ReadAll(os.Stdin)
		return bytes.NewReader(run.input), err
	}
	return os.Stdin, nil
}

// runAgainst stops a command that waits in vain.
func runAgainst(
	ctx context.Context, command child.Command, simulation *plan.Simulation,
) (exit child.Exit, isStopped bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-simulation.Stalled():
			cancel(errWaitsInVain)
		case <-ctx.Done():
		}
	}()
	command.Handler = simulation.Handler()
	command.Stderr = command.Stdout
	exit, err = command.Run(ctx)
	if errors.Is(context.Cause(ctx), errWaitsInVain) {
		return child.Exit{Status: 1, Contacted: true, Refusal: exit.Refusal}, true, nil
	}
	return exit, false, cmp.Or(err, context.Cause(ctx))
}

// again is for plan.PredictionOptions.
func (r *commandRun) again(ctx context.Context, simulation *plan.Simulation, how plan.Rerun) (failed bool, err error) {
	command := r.command
	command.Call = r.call.Without(how.WithoutFlag)
	if how.Force {
		command.Call = command.Call.With(forceFlag)
	}
	command.Stdin = bytes.NewReader(r.input)
	command.Stdout = io.Discard
	exit, _, err := runAgainst(ctx, command, simulation)
	return exit.Status != 0, cmp.Or(err, exit.Refusal)
}

var errWaitsInVain = errors.New("the command waits for a workload that will not become ready")

// accept returns a command without the settings that are obeyed for it, or refuses it.
func (f *commandFlags) accept(words []string, settings *connection.Settings) (connection.Call, error) {
	call, err := settings.TakeFrom(connection.ParseCall(words))
	if err != nil {
		return call, err
	}
	err = call.CheckPlannable()
	if isTrusted := f.trust && errors.Is(err, connection.ErrUnknownProgram); err != nil && !isTrusted {
		return call, err
	}
	return settings.TakeTimeoutFrom(call)
}

// outputOf returns where a command prints. If nobody sees that, a question ends the run.
func (f *commandFlags) outputOf(run *commandRun, end context.CancelCauseFunc) io.Writer {
	switch {
	case f.showOutput:
		return io.MultiWriter(&run.output, os.Stderr)
	case !run.call.MayAsk():
		return &run.output
	}
	return io.MultiWriter(&run.output, child.QuestionFinder(func(question string) {
		end(fmt.Errorf("%s asks a question that you cannot see, so there is no plan: "+
			"turn its questions off, or give --show-output and answer them\n%s",
			run.call.Name(), run.simulation.Mask(question)))
	}))
}

// predict gives no prediction for a command whose end says nothing about the deploy.
func (r *commandRun) predict(ctx context.Context, options plan.ReportOptions) (plan.Prediction, error) {
	name := r.call.Name()
	switch {
	case r.exit.Refusal != nil:
		return plan.Prediction{}, r.exit.Refusal
	case r.exit.Signaled:
		return plan.Prediction{}, fmt.Errorf("%s was ended by a signal, so there is no plan", name)
	case !r.exit.Contacted:
		return plan.Prediction{}, fmt.Errorf("%s never contacted the simulated cluster, so there is no plan. "+
			"It may have reached a real cluster", name)
	}
	options.Shell = r.shell
	how := plan.PredictionOptions{
		Failed:     r.exit.Status != 0,
		Tool:       name,
		HelmValues: r.call.HelmValues(),
		Report:     options,
		Output:     r.output.String(),
	}
	if r.call.IsRepeatable() {
		how.Again = r.again
		how.SuspectFlags = r.call.SuspectFlags()
		how.Upgrades = r.call.Tool == connection.Helm && r.call.Verb() == "upgrade"
	}
	prediction, err := r.simulation.Predict(ctx, how)
	if r.exit.LeftJob {
		prediction.NotChecked = append(prediction.NotChecked, "what the command's background jobs would go on to do")
	}
	return prediction, err
}

// ending says how the command ended.
func (r *commandRun) ending() string {
	if r.isStopped {
		return r.call.Name() + " was stopped in a wait that cannot succeed"
	}
	return fmt.Sprintf("%s exits with %d", r.call.Name(), r.exit.Status)
}

// lastOutput returns the end of what the command printed.
func (r *commandRun) lastOutput(showSecrets bool) string {
	if showSecrets {
		return child.LastLines(r.output.String())
	}
	return child.LastLines(r.simulation.Mask(r.output.String()))
}

// withOutput adds the command's own words to the reason why there is no plan.
func (r *commandRun) withOutput(err error, showSecrets bool) error {
	return fmt.Errorf("%w\n%s:\n%s", err, r.ending(), r.lastOutput(showSecrets))
}
