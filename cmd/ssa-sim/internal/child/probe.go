package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
)

// probeTimeout is for a tool that has gone to a cluster which does not answer.
const probeTimeout = 30 * time.Second

// probe runs a harmless read with the command's tool, and fails unless that very read has reached us. A name proves
// nothing: a wrapper named helm may add a kubeconfig of its own. It returns false if the command has no tool.
func (s *session) probe(ctx context.Context) (probed bool, err error) {
	words := s.Call.Probe(s.guard.probeMark)
	if words == nil {
		return false, nil
	}
	s.guard.probing.Store(true)
	defer s.guard.probing.Store(false)

	var output Tail
	process := s.process(words)
	process.Stdout = io.Discard // It may have come from a real cluster.
	process.Stderr = &output
	if _, inCluster := helmrelease.KindFor(os.Getenv("HELM_DRIVER")); !inCluster {
		process.Env = append(slices.Clip(process.Env), "HELM_DRIVER=secret") // Helm would ask the cluster nothing.
	}
	limited, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	exit, err := s.run(limited, process)
	switch {
	case err != nil && !errors.Is(err, context.DeadlineExceeded):
		return false, err
	case exit.Signaled:
		return false, fmt.Errorf("%s was ended by a signal, before the command had started", words[0])
	case !s.guard.probeCame.Load():
		return false, probeFailure(words, &output)
	}
	return true, nil
}

func probeFailure(words []string, output *Tail) error {
	err := fmt.Errorf("the command was not started, since a harmless read (%s) did not reach ssa-sim: "+
		"the program may be a wrapper that chooses its own cluster, so name the real binary in its place",
		shellescape.QuoteCommand(words))
	if said := LastLines(output.String()); said != "" {
		return fmt.Errorf("%w\n%s", err, said)
	}
	return err
}
