package deploy

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
)

// prune deletes what the Kustomization's inventory has and the manifests lack.
func (f *flux) prune(ctx context.Context, r *Run) error {
	if f.kustomization == nil {
		f.nameCandidates(ctx, r)
		return nil
	}
	isInput := r.inputs()
	for _, entry := range slices.Backward(jsonvalue.ListAt(f.kustomization, "status", "inventory", "entries")) {
		if ref := inventoryRef(entry); ref.Validate() == nil && !isInput(ref) {
			if err := f.pruneOne(ctx, r, ref); err != nil {
				return err
			}
		}
	}
	return nil
}

// inventoryRef reads an id of the form NAMESPACE_NAME_GROUP_KIND. A colon in the name of a role is two underscores.
func inventoryRef(entry any) api.Ref {
	parts := strings.Split(jsonvalue.TextAt(entry, "id"), "_")
	last := len(parts) - 1
	if last < 3 {
		return api.Ref{}
	}
	kind := schema.GroupVersionKind{Group: parts[last-1], Version: jsonvalue.TextAt(entry, "v"), Kind: parts[last]}
	return api.NewRef(kind, parts[0], strings.ReplaceAll(strings.Join(parts[1:last-1], "_"), "__", ":"))
}

func (f *flux) pruneOne(ctx context.Context, r *Run, ref api.Ref) error {
	live, err := r.readLeftover(ctx, ref)
	switch {
	case live == nil || FluxKustomizationOf(live) != f.namespace+"/"+f.name:
		return err
	case f.spec()["prune"] != true:
		return r.keep(ref, "It has left the source, and the Kustomization does not prune.")
	case isSparedByFlux(live):
		return r.keep(ref, "It has left the source, and Flux is told not to prune it.")
	}
	return r.remove(Member, live)
}

func isSparedByFlux(live api.Object) bool {
	return fluxSays("prune", "disabled", live) || fluxSays("reconcile", "disabled", live)
}

func (f *flux) nameCandidates(ctx context.Context, r *Run) {
	if f.name == "" {
		return
	}
	isOurs := func(t dump.Tracked) bool { return t.Kustomization == f.namespace+"/"+f.name }
	for _, ref := range r.marked(ctx, f.cluster, isOurs) {
		if live, _ := r.Cluster.Get(ctx, ref); !isSparedByFlux(live) { // One that cannot be read is named too.
			const why = "it has the Kustomization's labels and no manifest, so Flux deletes it if that prunes"
			r.MayPrune = append(r.MayPrune, Candidate{ref, why})
		}
	}
}
