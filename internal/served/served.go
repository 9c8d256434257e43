// Package served says which kinds a simulator serves, and where it cannot stand in for a cluster on that.
package served

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/sim"
)

// Kinds are those of a simulator at one moment.
type Kinds struct {
	simulator  *sim.Simulator
	namespaced map[schema.GroupKind]bool
}

// By returns the kinds that a simulator serves now.
func By(simulator *sim.Simulator) Kinds {
	k := Kinds{simulator: simulator.Fork(), namespaced: map[schema.GroupKind]bool{}}
	for _, resource := range simulator.Resources() {
		k.namespaced[schema.GroupKind{Group: resource.Group, Kind: resource.Kind}] = resource.Namespaced
	}
	return k
}

// Has reports whether some version of a kind is served.
func (k Kinds) Has(kind schema.GroupKind) bool {
	_, known := k.namespaced[kind]
	return known
}

// IsNamespaced is false for a kind that is not served.
func (k Kinds) IsNamespaced(kind schema.GroupKind) bool { return k.namespaced[kind] }

// Serves reports whether a cluster like the simulator serves a version of a kind. That is not known for a custom kind
// of which the simulator has no version at all.
func (k Kinds) Serves(gvk schema.GroupVersionKind) (served, known bool) {
	if _, err := k.simulator.Type(gvk); err == nil {
		return true, true
	}
	mayBeCustom := strings.Contains(gvk.Group, ".")
	return false, k.Has(gvk.GroupKind()) || !mayBeCustom
}
