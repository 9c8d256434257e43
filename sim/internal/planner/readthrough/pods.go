package readthrough

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
)

// This file has what a sim.Source tells the controllers of workloads.

// HasPods is false for a dump from kubectl, or from an earlier release.
func (s *Source) HasPods() bool { return s.survey.HasPods }

// Nodes implements sim.Source.
func (s *Source) Nodes(ctx context.Context) (nodes []*corev1.Node, known bool) {
	s.reading.Add(1)
	defer s.reading.Add(-1)
	found, err := s.origin.Nodes(context.WithoutCancel(ctx))
	if err != nil {
		_, _ = s.orAssumed(ctx, dump.AllNodes, nil, err) // It notes the failure.
		return nil, false
	}
	for _, node := range found {
		nodes = append(nodes, node.Object())
	}
	return nodes, true
}

// HasUnreadParameters implements sim.Source.
func (s *Source) HasUnreadParameters() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range s.unread {
		if s.parameters.Has(key.Kind) {
			return true
		}
	}
	return false
}
