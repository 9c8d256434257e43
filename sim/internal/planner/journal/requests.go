package journal

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
)

// This file gives back what a run has asked for, so that it can be corrected and tried again.

// Requests returns the run's writes in order, with the manifests that patches were made from.
func (j *Journal) Requests() (requests []sim.Request) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, request := range j.requests {
		requests = append(requests, j.withManifest(request))
	}
	return requests
}

// Replay sends the writes of another run. It leaves out Helm's records, and what rests on that run's versions.
func (j *Journal) Replay(ctx context.Context, requests []sim.Request, force bool) {
	for _, request := range requests {
		ref := api.RefTo(request.Object.Object)
		if helmrelease.IsRecordName(ref.Kind, ref.Name) {
			continue
		}
		request.Preconditions = metav1.Preconditions{}
		request.Force = request.Force || force && request.Verb == sim.Apply
		live, _ := j.backend.Get(ctx, ref) // The write fails likewise.
		if request.Verb == sim.Update {
			version := jsonvalue.At(live, "metadata", "resourceVersion")
			request.Object = api.Wrap(jsonvalue.With(request.Object.Object, version, "metadata", "resourceVersion"))
		}
		if live == nil && (request.Verb == sim.Patch || request.Verb == sim.Update) {
			request = deploy.AsCreation(request)
		}
		_, _ = j.Write(ctx, request) // It is entered.
	}
}
