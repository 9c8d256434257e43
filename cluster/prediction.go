package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/journal"
	"github.com/ssa-sim/ssa-sim/plan"
)

// A Prediction is what the clients of a [Simulation] would have done to the cluster.
type Prediction struct {
	// Changes have the net effect on each object that was written, or that went with another.
	Changes []plan.Change
	// Asides have a line for each object that came and went, as a hook does, and one for Helm's records.
	Asides []string
	// NotChecked has a line for each thing that the simulation could not take into account.
	NotChecked []string
}

// PredictionOptions say how to sum up a [Simulation].
type PredictionOptions struct {
	// Failed says that the client gave up. Its refused requests are then among the changes.
	Failed bool
	// ShowSecrets leaves the values of Secrets unmasked.
	ShowSecrets bool
	// Tool names the client in notes.
	Tool string
	// HelmValues says where a Helm upgrade takes its values from, which matters if the dump is redacted.
	HelmValues helmrelease.Values
	// Shell writes the commands of fixes.
	Shell plan.Shell
}

// ErrNotContacted is the error for a simulation that has had no request, and so proves nothing.
var ErrNotContacted = errors.New("nothing has contacted the simulated cluster")

// Predict sums up what has been written so far. If its error wraps [plan.ErrUnknown], some answer may not have been
// the cluster's, and the prediction has only what was done in spite of that.
func (s *Simulation) Predict(ctx context.Context, options PredictionOptions) (Prediction, error) {
	if ctx == nil {
		return Prediction{}, errors.New("the context is nil")
	}
	if !s.front.Contacted() {
		return Prediction{}, ErrNotContacted
	}
	unknown := s.source.Unknown(options.Failed) // What the experiments on forks cannot read does not touch the run.
	summary, err := s.journal.Summarize(ctx, journal.Options{
		Failed:      options.Failed,
		ShowSecrets: options.ShowSecrets,
		HelmValues:  options.HelmValues,
		Examiner: plan.Examiner{
			Syntax:      s.options.Syntax,
			Tool:        cmp.Or(options.Tool, "the client"),
			Shell:       options.Shell,
			WithoutExec: !s.options.UnderExec,
		},
	})
	if unknown = append(unknown, summary.Unknown...); unknown != nil {
		err = fmt.Errorf("%w: %w", plan.ErrUnknown, errors.Join(append(unknown, err)...))
	}
	return Prediction{Changes: summary.Changes, Asides: summary.Asides, NotChecked: s.notChecked()}, err
}

func (s *Simulation) notChecked() []string {
	list := &s.source.Unchecked
	survey := s.origin.Survey()
	list.AddSurvey(survey)
	for _, apiVersion := range survey.Undiscovered {
		list.Add("the APIs that the cluster could not describe, which the client was not told of", apiVersion)
	}
	list.Add("that workloads become ready and Jobs succeed: no container ran", "")
	list.Add("that you have the permission to write", "")
	return list.Lines()
}
