package merge

import (
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// A position is what the walk knows of a path before it looks at its values.
type position struct {
	// last is what the applier owned here before. The walk reuses it wherever it
	// still holds, so that an unchanged apply allocates nothing.
	last fieldset.Set
	// unowned is the part of neverOwned that lies here.
	unowned fieldset.Set
	// member is set for list items and map entries, which are owned as such. A
	// named field is owned only if it is a leaf, a null or an empty map.
	member bool
	// list is set for an item of a keyed list.
	list *mergeschema.List
	root bool
}

// An outcome is one value of the configuration, merged into the live one.
type outcome struct {
	// value is the live value itself if the configuration does not change it.
	value any
	// owned are the paths that the configuration sets, and targets those that it
	// unsets. The targets are still in value.
	owned, targets fieldset.Set
	// void is set if the configuration held only markers, and so has no value.
	void bool
}

// merge merges one value, and validates the live one, which is nil if it is absent.
func (r *request) merge(node *mergeschema.Node, live, config any, at position) outcome {
	switch given := config.(type) {
	case map[string]any:
		if node.Map != nil && !node.Map.Atomic {
			return r.mergeGranularMap(node, live, given, at)
		}
	case []any:
		if node.List != nil && !node.List.Atomic {
			return r.mergeList(node, live, config, at)
		}
	case nil:
		// A null is owned, but leaves a granular value's contents as they are.
		if form := node.FormOf(nil); node.Granular(form) && jsonvalue.Len(live) > 0 && node.FormOf(live) == form {
			r.mayPrune = true
			r.validateLive(node, live)
			return outcome{value: live, owned: r.sets.Leaf(at.last)}
		}
	default:
		if node.Scalar.Allows(config) {
			if !node.Scalar.Allows(live) {
				r.validateLive(node, live)
			}
			return outcome{value: config, owned: r.sets.Leaf(at.last)}
		}
	}
	return r.replace(node, live, config, at)
}

func (r *request) mergeGranularMap(node *mergeschema.Node, live any, config map[string]any, at position) outcome {
	existing, isMap := live.(map[string]any)
	if !isMap {
		r.validateLive(node, live)
	}
	merged := r.mergeMap(node.Map, existing, config, at)
	if node.IsIntOrString && merged.targets != nil {
		r.refuseMarker("this value is a scalar, so a marker cannot unset a part of it")
	}
	return merged
}

// replace merges an atomic value, or reports a value of the wrong type.
func (r *request) replace(node *mergeschema.Node, live, config any, at position) outcome {
	value, void := r.literal(node, config)
	if jsonvalue.Identical(live, value) && !void {
		value = live
	} else {
		r.validateLive(node, live)
	}
	if void && at.list == nil {
		return outcome{void: true}
	}
	r.check(node, value, refuseDuplicates)
	return outcome{value: value, owned: r.sets.Leaf(at.last)}
}
