package main

import (
	"context"
	"fmt"
	"iter"
	"os"

	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/scenario"
)

func newReplay() *cobra.Command {
	command := &cobra.Command{
		Use:   "replay FILE...",
		Short: "Play scenarios of several managers' requests",
		Long: `Play each scenario file on a fresh simulator, and show what every request changes
and who gains and loses which fields. Flags override the file.

Exit status: 0 when every step went as expected; 1 when an expectation failed, or
a step without one ended in a conflict or a refusal; 2 for a wrong call or file.`,
		Example: "  ssa-sim replay examples/unset-a-field.yaml\n  ssa-sim replay -o json --markers off scenario.yaml",
		Args:    cobra.MinimumNArgs(1),
	}
	asJSON := addOutputFlag(command)
	flags := addSimulatorFlags(command, "both").withAdmission(command)
	command.RunE = func(command *cobra.Command, files []string) (outcome error) {
		replays := make([]replay, len(files))
		for i, file := range files {
			if err := replays[i].load(command.Context(), file, flags); err != nil {
				return err
			}
		}
		for _, r := range replays {
			surprising, err := r.play(asJSON())
			if err != nil {
				return err
			}
			if surprising {
				outcome = errRefused
			}
		}
		return outcome
	}
	return command
}

type replay struct {
	*scenario.Scenario
	file      string
	exchanges iter.Seq[scenario.Exchange]
}

func (r *replay) load(ctx context.Context, file string, flags *simulatorFlags) (err error) {
	r.Scenario, err = scenario.Load(file)
	if err != nil {
		return err
	}
	if err := flags.apply(&r.Options); err != nil {
		return err
	}
	r.file = file
	r.exchanges, err = r.Replay(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

func (r *replay) play(asJSON bool) (surprising bool, err error) {
	printer, tally := newPrinter(), plan.Tally{}
	if !asJSON {
		printer.Paragraph(r.Description)
	}
	var surprises []string
	for e := range r.exchanges {
		if asJSON {
			change := plan.Answer(e.Request, e.Result, e.Err)
			change.Step = e.Step
			printer.JSON(change)
		} else {
			change := plan.Explain(e.Request, e.Result, e.Err, marker.Editor{Syntax: r.Options.Syntax, Type: e.Type})
			change.Step = e.Step
			tally.Add(change)
			printer.Step(change, r.Steps[e.Step-1].Name, e.Unmet)
		}
		if e.Surprising && e.Unmet == nil {
			e.Unmet = []string{fmt.Sprintf("%s: %v", e.Result.Outcome, e.Err)}
		}
		for _, fault := range e.Unmet {
			surprises = append(surprises, fmt.Sprintf("%s: step %d: %s", r.file, e.Step, fault))
		}
	}
	if !asJSON {
		printer.Summary(r.file, tally, "deleted")
	}
	err = printer.Flush()
	for _, surprise := range surprises {
		fmt.Fprintln(os.Stderr, printable.Lines(surprise, "  "))
	}
	return surprises != nil, err
}
