package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/testing/essence"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
	"github.com/ssa-sim/ssa-sim/sim/scenario"
)

// Difference is a request that the simulator and a server answered differently.
type Difference struct {
	// Step counts from 1.
	Step int
	// Server and Simulator are the two outcomes.
	Server, Simulator sim.Outcome
	// Details say, for each path, what the server gave ("want") and what the simulator did ("got").
	Details []string
}

func (d Difference) String() string {
	return fmt.Sprintf("step %d:\n  %s", d.Step, strings.Join(d.Details, "\n  "))
}

// Compare replays a scenario, with markers off, on the simulator and on a real
// API server. It stops at the first request that only one of them accepts.
// Unless the scenario names a version of Kubernetes, the server's own is simulated.
//
// It writes to the server, so give it one that is there for tests. It touches no
// object that it did not create, and deletes those that it did, but for namespaces.
func Compare(ctx context.Context, config *rest.Config, s *scenario.Scenario) (found []Difference, err error) {
	server, err := connect(config)
	if err != nil {
		return nil, err
	}
	exchanges, err := server.replayLike(*s)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, server.cleanUp(context.WithoutCancel(ctx))) }()
	if err := server.prepare(ctx, s); err != nil {
		return nil, err
	}
	var requested strings.Builder
	for _, step := range s.Steps {
		for _, request := range step.Requests {
			fmt.Fprintf(&requested, "%s", mustEncode(request.Object.Object))
		}
	}
	step, index := 0, 0
	for e := range exchanges {
		index++
		if e.Step != step {
			step = e.Step
			index = 0
		}
		theirs, err := server.do(ctx, s.Steps[step-1].Requests[index])
		if err != nil {
			return found, fmt.Errorf("step %d: %w", step, err)
		}
		ours := answerOf(e)
		if ours.Outcome.Failed() != theirs.Outcome.Failed() {
			return append(found, Difference{step, theirs.Outcome, ours.Outcome, []string{
				fmt.Sprintf("want %s, got %s: %s", theirs.Outcome, ours.Outcome,
					cmp.Or(theirs.Status, ours.Status).Message),
			}}), nil
		}
		details := essence.Differences("", theirs.essence(requested.String()), ours.essence(requested.String()))
		if details != nil {
			found = append(found, Difference{step, theirs.Outcome, ours.Outcome, details})
		}
	}
	return found, nil
}

// replayLike replays a scenario on a simulator that is set up as the server is.
func (s *realServer) replayLike(stock scenario.Scenario) (iter.Seq[scenario.Exchange], error) {
	stock.Options.Syntax = escape.Syntax{Mode: escape.Off}
	if stock.Options.KubernetesVersion == "" {
		info, err := s.client.ServerVersion()
		if err != nil {
			return nil, err
		}
		stock.Options.KubernetesVersion, _ = dump.NearestVersion(info.GitVersion, sim.KubernetesVersions())
	}
	return stock.Replay(context.Background())
}
