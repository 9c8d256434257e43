package applyconfig

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/typed"
)

// KeepClaims is [Editor.KeepClaims] for a built-in kind.
func KeepClaims(
	config runtime.ApplyConfiguration, live runtime.Object, manager string, unset ...string,
) (*Request, error) {
	return Editor{}.KeepClaims(config, live, manager, unset...)
}

// KeepClaims returns an extracted configuration with what extraction has lost: a marker for each of the manager's
// [Claims] in live, and each false that the server does not store. A claim is left out if config now gives the field a
// value, or has dropped the list item that the field is in.
//
// managedFields look the same after a marker as after the default that fills its field, such as `replicas: 1`, or after
// such a false. unset names the paths of that sort that the manager unsets.
func (e Editor) KeepClaims(
	config runtime.ApplyConfiguration, live runtime.Object, manager string, unset ...string,
) (*Request, error) {
	content, t, err := e.open(config)
	if err != nil {
		return nil, err
	}
	named, err := parsePaths(t, content, unset)
	if err != nil {
		return nil, err
	}
	o, err := ownershipOf(live, manager)
	if err != nil {
		return nil, err
	}
	if o.absent() != nil && o.apiVersion != content["apiVersion"] {
		return nil, fmt.Errorf("the claims of %q are in %s, and the configuration is in %v", manager, o.apiVersion,
			content["apiVersion"])
	}
	content, targets := o.restore(content, t, fieldset.OfPaths(named))
	return e.mark(content, t, targets)
}

// restore returns a configuration with its lost values, and the paths that it must unset.
func (o ownership) restore(config api.Object, t *typed.Type, named fieldset.Set) (api.Object, []typed.Path) {
	var targets []typed.Path
	absent := o.absent()
	for _, path := range fieldset.Leaves(o.owned).Paths() {
		address := o.addressOn(path)
		if address != nil {
			config = withoutTraceOf(config, address)
		}
		given, isSet := fieldset.Lookup(config, path)
		stored, _ := fieldset.Lookup(o.live, path)
		switch {
		case address != nil && !isSet, named.Has(path) && isSet && jsonvalue.Equal(given, stored):
			targets = append(targets, path)
		case !absent.Has(path) || supersedes(config, path):
		case !named.Has(path) && !o.shared.Has(path) && isDroppedFalse(t, path):
			config = fieldset.Put(config, path, false)
		default:
			targets = append(targets, path)
		}
	}
	return config, targets
}

func isDroppedFalse(t *typed.Type, path typed.Path) bool {
	node := (*mergeschema.Type)(t).Root()
	for _, element := range path {
		node = pathtext.NodeAt(node, element)
	}
	return node != nil && node.Scalar == mergeschema.Boolean && kinds.MayBeDropped((*mergeschema.Type)(t).GVK(), path)
}

// withoutTraceOf removes what extraction makes of an address, which is an item without its keys.
func withoutTraceOf(config api.Object, address typed.Path) api.Object {
	list, item := address[:len(address)-1], address[len(address)-1]
	found, _ := fieldset.Lookup(config, list)
	items := slices.DeleteFunc(slices.Clone(jsonvalue.ListAt(found)), func(candidate any) bool {
		for name := range fieldset.KeysOfItem(item) {
			if jsonvalue.At(candidate, name) != nil {
				return false
			}
		}
		return true
	})
	if len(items) == jsonvalue.Len(found) {
		return config
	}
	return fieldset.Put(config, list, items)
}

// supersedes reports whether a configuration sets a claimed path, or has dropped a list item on the way to it.
func supersedes(config map[string]any, claim typed.Path) bool {
	if _, isSet := fieldset.Lookup(config, claim); isSet {
		return true
	}
	if secret.Is(config) && len(claim) == 2 && claim[0].String() == ".data" {
		return jsonvalue.At(config, "stringData", *claim[1].FieldName) != nil
	}
	for depth, element := range claim[:len(claim)-1] {
		if _, isSet := fieldset.Lookup(config, claim[:depth+1]); !isSet && element.FieldName == nil {
			return true
		}
	}
	return false
}
