package deploy

import (
	"context"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
)

// schedulePruning finds what the Application tracks and the manifests lack.
func (s *argoSync) schedulePruning(ctx context.Context) error {
	var pruned []api.Object
	for _, ref := range s.leftovers(ctx) {
		live, err := s.readPrunable(ctx, ref)
		if err != nil {
			return err
		}
		if live != nil {
			pruned = append(pruned, live)
		}
	}
	waves := sets.New[int]()
	for _, live := range pruned {
		waves.Insert(waveOf(live))
	}
	inOrder := sets.List(waves)
	for _, live := range pruned {
		wave := inOrder[len(inOrder)-1-slices.Index(inOrder, waveOf(live))] // What came last goes first.
		if s.says("PruneLast=true", live) {
			wave = math.MaxInt
		}
		w := s.at(moment{mainSync, wave})
		w.pruned = append(w.pruned, live)
	}
	return nil
}

// leftovers goes by the Application's own list, which also has its cluster-scoped objects, and else by the annotations.
func (s *argoSync) leftovers(ctx context.Context) (refs []api.Ref) {
	if s.instance == "" {
		return nil
	}
	resources := jsonvalue.ListAt(s.application, "status", "resources")
	if resources == nil {
		return s.run.marked(ctx, s.cluster, func(t dump.Tracked) bool { return t.Application == s.instance })
	}
	isInput := s.run.inputs()
	for _, resource := range resources {
		text := func(name string) string { return jsonvalue.TextAt(resource, name) }
		kind := schema.GroupVersionKind{Group: text("group"), Version: text("version"), Kind: text("kind")}
		if ref := api.NewRef(kind, text("namespace"), text("name")); ref.Validate() == nil && !isInput(ref) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// readPrunable returns an object that the sync is sure to delete, or nil. It reports the others.
func (s *argoSync) readPrunable(ctx context.Context, ref api.Ref) (api.Object, error) {
	r := s.run
	live, err := r.readLeftover(ctx, ref)
	automated := jsonvalue.MapAt(s.application, "spec", "syncPolicy", "automated")
	mayPrune := func(why string) { r.MayPrune = append(r.MayPrune, Candidate{ref, why}) }
	switch {
	case live == nil || isArgoHook(live) || !s.tracks(live):
		return nil, err
	case s.says("Prune=false", live):
		return nil, r.keep(ref, "It has left the source, and Argo CD is told not to prune it.")
	case automated == nil || automated["enabled"] == false:
		mayPrune("the Application tracks it and it has no manifest, so Argo CD deletes it in a sync that prunes")
	case automated["prune"] != true:
		return nil, r.keep(ref, "It has left the source, and the Application does not prune.")
	case s.says("Prune=confirm", live):
		mayPrune("it has left the source, so Argo CD deletes it once somebody confirms that")
	default:
		return live, nil
	}
	return nil, nil
}

// tracks also knows the label, by which an older Argo CD goes.
func (a *argoCD) tracks(live api.Object) bool {
	if annotation(live, argoTracking) != "" {
		return dump.TrackingOf(live).Application == a.instance
	}
	return label(live, "app.kubernetes.io/instance") == a.instance && !api.RefTo(live).IsCRD()
}
