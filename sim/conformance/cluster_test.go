package conformance

import (
	"context"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/essence"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/scenario"
	"github.com/ssa-sim/ssa-sim/transport"
)

// A remote is a server, with our client for it.
type remote struct {
	*testing.T
	client *cluster.Client
}

func newRemote(t *testing.T, config *rest.Config) remote {
	client, err := cluster.New(config)
	require.NoError(t, err)
	return remote{t, client}
}

func configMap(name, data string) object { return fixture.ConfigMap(name, data).Object }

func TestClusterEndsTheMarkerCasesAsTheSimulatorDoes(t *testing.T) {
	onBothServers(t, func(t *testing.T, config *rest.Config) {
		eachScenario(t, "markers", func(t *testing.T, _ string, s *scenario.Scenario) {
			if slices.ContainsFunc(s.Steps, func(step scenario.Step) bool {
				return step.Requests[0].Verb == sim.Mutate
			}) {
				t.Skip("a server has no request that mutates")
			}
			stock, err := connect(config)
			require.NoError(t, err)
			defer func() { require.NoError(t, stock.cleanUp(context.Background())) }()
			require.NoError(t, stock.prepare(t.Context(), s))
			r := newRemote(t, config)
			for _, e := range replay(t, s) {
				request := s.Steps[e.Step-1].Requests[0]
				got := r.answer(stock, request, s.Options.Syntax)
				differences := essence.Differences("", answerOf(e).essence(""), got.essence(""))
				require.Empty(t, differences, "step %d: %v", e.Step, got.Status)
			}
		})
	})
}

func TestTheTransportEndsTheMarkerCasesAsTheSimulatorDoes(t *testing.T) {
	onBothServers(t, func(t *testing.T, config *rest.Config) {
		eachScenario(t, "markers", func(t *testing.T, _ string, s *scenario.Scenario) {
			if slices.ContainsFunc(s.Steps, func(step scenario.Step) bool {
				return step.Requests[0].Verb == sim.Mutate
			}) {
				t.Skip("a server has no request that mutates")
			}
			wrapped := rest.CopyConfig(config)
			wrapped.Wrap(transport.Wrapper(transport.Options{Syntax: s.Options.Syntax}))
			client, err := connect(wrapped)
			require.NoError(t, err)
			defer func() { require.NoError(t, client.cleanUp(context.Background())) }()
			require.NoError(t, client.prepare(t.Context(), s))
			for _, e := range replay(t, s) {
				got, err := client.do(t.Context(), s.Steps[e.Step-1].Requests[0])
				require.NoError(t, err)
				got.Warnings = slices.DeleteFunc(got.Warnings, ourOwnWarning.MatchString)
				differences := essence.Differences("", answerOf(e).essence(""), got.essence(""))
				require.Empty(t, differences, "step %d: %v", e.Step, got.Status)
			}
		})
	})
}

// ourOwnWarning matches what the transport adds to a server's answer.
var ourOwnWarning = regexp.MustCompile(`^only a server-side apply reads markers|has a value again`)

// answer sends an apply through package cluster, and any other request as it is.
func (r remote) answer(stock *realServer, request sim.Request, syntax escape.Syntax) answer {
	if request.Verb != sim.Apply || request.Subresource == "scale" ||
		jsonvalue.At(request.Object.Object, "spec", "versions") != nil {
		got, err := stock.do(r.Context(), request)
		require.NoError(r, err)
		return got
	}
	stock.touched = append(stock.touched, stock.collection(r.Context(), request.Object)+"/"+request.Object.GetName())
	result, err := r.client.Apply(r.Context(), request.Object, cluster.Options{
		Manager:     request.Manager,
		Force:       request.Force,
		DryRun:      request.DryRun,
		Subresource: request.Subresource,
		Syntax:      syntax,
	})
	return answerOf(scenario.Exchange{Result: result.Result, Err: err})
}
