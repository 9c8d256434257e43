package deploy

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/apiclient"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
)

// This file has what Flux and Argo CD have in common when an object has left their source.

// A GitOpsCluster can also say what those controllers have marked.
type GitOpsCluster interface {
	Cluster
	Tracked(ctx context.Context, namespace string, except func(api.Ref) bool) ([]dump.Tracked, error)
}

// A Candidate is an object that a tool may prune.
type Candidate struct {
	Ref api.Ref
	// Why is a clause.
	Why string
}

// readSettings returns the first of some objects that exists and can be read, or nil.
func readSettings(ctx context.Context, cluster Cluster, refs ...api.Ref) api.Object {
	for _, ref := range refs {
		if ref.Validate() != nil {
			continue
		}
		if found, _ := cluster.Get(apiclient.ForPlanner(ctx), ref); found != nil { // The tool then does without.
			return found
		}
	}
	return nil
}

// inputs reports whether an object has a manifest.
func (r *Run) inputs() func(api.Ref) bool {
	keys := sets.New[api.Key]()
	for _, m := range r.Manifests {
		keys.Insert(storedKey(m.Ref))
	}
	return func(ref api.Ref) bool { return keys.Has(storedKey(ref)) }
}

// marked returns the objects in the manifests' namespaces that have a mark, and no manifest.
func (r *Run) marked(ctx context.Context, cluster GitOpsCluster, isOurs func(dump.Tracked) bool) (found []api.Ref) {
	namespaces := sets.New(r.Options.Namespace.Name)
	for _, m := range r.Manifests {
		namespaces.Insert(m.Ref.Namespace)
	}
	isInput := r.inputs()
	for _, namespace := range sets.List(namespaces.Delete("")) {
		all, err := cluster.Tracked(ctx, namespace, isInput)
		if err != nil {
			r.Options.NotChecked.Add("what "+r.Tool.Name()+" prunes, since the dump lacks the other objects of",
				namespace)
		}
		for _, tracked := range all {
			if isOurs(tracked) {
				found = append(found, tracked.Ref)
			}
		}
	}
	return found
}

// readLeftover returns nil for an object that has gone. It reports one that cannot be read.
func (r *Run) readLeftover(ctx context.Context, ref api.Ref) (api.Object, error) {
	live, err := r.Cluster.Get(ctx, ref)
	switch {
	case api.IsUnread(err):
		cause := fmt.Errorf("it has left the source, so %s may prune it, but %w", r.Tool.Name(), err)
		return nil, r.report(refusalOf(ref, r.Options.Manager, cause))
	case api.IsNotServed(err):
		return nil, nil
	}
	return live, err
}

// keep reports an object that has left the tool's source, and stays. why is a sentence.
func (r *Run) keep(ref api.Ref, why string) error {
	kept := Report{Ref: ref, Request: sim.Request{Verb: sim.Delete, Manager: r.Options.Manager}, Skipped: true}
	kept.Result.Outcome = sim.Unchanged
	kept.Result.Notes = api.Explanations(why)
	return r.report(kept)
}

// remove deletes objects, one after the other.
func (r *Run) remove(role Role, objects ...api.Object) error {
	for _, live := range objects {
		if err := r.stage(role, r.deleteStep(func(_, _ api.Object) bool { return true }), toDelete(live)); err != nil {
			return err
		}
	}
	return nil
}

// setIn returns those of some fields that an object sets.
func setIn(object api.Object, fields ...string) []string {
	return slices.DeleteFunc(fields, func(field string) bool { return object[field] == nil })
}
