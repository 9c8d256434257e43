package testplan

import (
	"maps"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/sim"
)

// A State has what a deploy tool decides of some objects, by their kinds and names.
type State map[string]api.Object

// StateOf leaves out what a server chooses at random, and what controllers write.
func StateOf(objects ...api.Object) State {
	state := State{}
	for _, object := range objects {
		state[keyOf(api.RefTo(object))] = decided(object)
	}
	return state
}

func keyOf(ref api.Ref) string { return ref.Kind + "/" + ref.Name }

// After returns the state in which the plan would leave some objects.
func (p Planned) After(before State) State {
	after := maps.Clone(before)
	for _, change := range p.Changes {
		switch {
		case change.Outcome == sim.Deleted:
			delete(after, keyOf(change.Target))
		case change.Err == nil && change.Object != nil:
			after[keyOf(change.Target)] = decided(change.Object.Object)
		}
	}
	return after
}

var undecided = [][]string{
	{"status"},
	{"metadata", "generation"},
	{"metadata", "annotations", "deployment.kubernetes.io/revision"},
	{"metadata", "labels", "controller-uid"},
	{"metadata", "labels", "batch.kubernetes.io/controller-uid"},
	{"spec", "clusterIP"},
	{"spec", "clusterIPs"},
	{"spec", "selector", "matchLabels", "batch.kubernetes.io/controller-uid"},
	{"spec", "template", "metadata", "labels", "controller-uid"},
	{"spec", "template", "metadata", "labels", "batch.kubernetes.io/controller-uid"},
}

func decided(object api.Object) api.Object {
	isOfController := func(entry any) bool {
		return jsonvalue.At(entry, "manager") == managers.Controllers || jsonvalue.At(entry, "subresource") == "status"
	}
	entries := slices.Clone(jsonvalue.ListAt(object, "metadata", "managedFields"))
	object = Essence(jsonvalue.With(object, slices.DeleteFunc(entries, isOfController), "metadata", "managedFields"))
	for _, path := range undecided {
		if jsonvalue.At(object, path...) != nil {
			object = jsonvalue.With(object, nil, path...)
		}
	}
	if len(jsonvalue.MapAt(object, "metadata", "annotations")) == 0 {
		object = jsonvalue.With(object, nil, "metadata", "annotations")
	}
	return object
}
