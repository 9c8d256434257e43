package merge

import (
	"slices"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/markerkey"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

const (
	alsoSet      = "the request unsets this, and also sets it or something beneath it"
	lacksField   = "the marker is for a field that the schema does not have"
	outsideAList = escape.ItemKey + " is outside a list item; to unset a field, write " + escape.FieldPrefix +
		"NAME beside it"
)

// fieldMarker judges a key of config that is a marker or holds one, and returns
// the field that it unsets, if any.
func (r *request) fieldMarker(
	t *mergeschema.Map, config map[string]any, key string, at position,
) (name string, unsets bool) {
	role, name, err := markerkey.Read(r.Syntax, key, config[key])
	mark := len(r.faults)
	switch {
	case err != nil:
		r.refuseMarker("%v", err)
		return "", false
	case role == markerkey.Silent:
		return "", false
	case at.root && (role == markerkey.UnsetsSelf || role == markerkey.UnsetsItem):
		r.refuseMarker("%s cannot unset the whole object; delete it instead", key)
		return "", false
	case role == markerkey.UnsetsSelf || role == markerkey.UnsetsItem:
		r.refuseMarker(outsideAList)
		return "", false
	case role == markerkey.Data:
		r.refuseSiblings(config[key].(map[string]any), nil)
	default:
		given, set := config[r.Syntax.EscapeKey(name)]
		if set && !markerkey.IsValue(r.Syntax, given) && !markerkey.IsSilent(r.Syntax, given) {
			r.refuseMarker(alsoSet)
		}
	}
	switch {
	case name == "":
		r.refuseMarker("the marker names no field")
	case t.Field(name) == nil:
		r.refuseMarker(lacksField)
	case at.list != nil && isKey(at.list, name):
		r.refuseMarker("a list item's key cannot be unset; unset the whole item instead")
	}
	r.locateField(mark, name)
	return name, len(r.faults) == mark
}

// isStoredAsWritten reports whether none of a map's keys is a marker or is escaped.
func (r *request) isStoredAsWritten(config map[string]any) bool {
	for key := range config {
		if r.Syntax.EscapeKey(key) != key {
			return false
		}
	}
	return true
}

func isKey(list *mergeschema.List, name string) bool { return slices.Contains(list.KeyNames, name) }

// refuseSiblings checks the rest of a value marker or, given its keys, of an item marker.
func (r *request) refuseSiblings(object map[string]any, keys []string) {
	for key, value := range object {
		role, name, err := markerkey.Read(r.Syntax, key, value)
		switch {
		case err != nil:
			r.refuseMarker("%v", err)
		case role == markerkey.UnsetsItem && keys == nil:
			r.refuseMarker(outsideAList)
		case role == markerkey.UnsetsField || role == markerkey.Data && !slices.Contains(keys, name):
			r.refuseMarker("the marker may not stand beside %q", key)
		}
	}
}

// takeItemMarkers parts a list into its ordinary items and the targets of its item markers.
func (r *request) takeItemMarkers(t *mergeschema.List, config []any) (items []any, targets fieldset.Set) {
	var kept []any // nil while config itself will do
	for i, item := range config {
		unsets := isMap(item) && markerkey.IsItem(r.Syntax, item)
		member, unwrapped := item, false
		if !unsets && len(t.Keys) == 0 {
			member, unwrapped = r.silentSetMember(item)
		}
		if kept == nil && (unsets || unwrapped) {
			kept = append(make([]any, 0, len(config)), config[:i]...)
		}
		if unsets {
			mark := len(r.faults)
			if key := r.itemMarker(t, item.(map[string]any)); len(r.faults) == mark {
				targets = targets.Put(key, fieldset.Leaf())
			}
			r.locateIndex(mark, i)
		} else if kept != nil {
			kept = append(kept, member)
		}
	}
	if kept == nil {
		return config, nil
	}
	return kept, targets
}

// silentSetMember reads {value: x, unset_k8s_io: false} as x. Any other marker
// in a member of a set is refused.
func (r *request) silentSetMember(item any) (member any, unwrapped bool) {
	object, ok := item.(map[string]any)
	if !ok {
		return item, false
	}
	plain, _ := r.literal(nil, item)
	rest := plain.(map[string]any)
	if member, named := rest[markerkey.SetMember]; named && len(rest) == 1 && len(object) > 1 {
		return member, true
	}
	return item, false
}

// itemMarker judges an item marker, and returns the key of its target.
func (r *request) itemMarker(t *mergeschema.List, object map[string]any) string {
	var target any
	if len(t.Keys) == 0 {
		r.refuseSiblings(object, []string{markerkey.SetMember})
		target = r.markerKey(object, mergeschema.ListKey{Name: markerkey.SetMember}, t.Item)
	} else {
		r.refuseSiblings(object, t.KeyNames)
		keys := make(map[string]any, len(t.Keys))
		for _, key := range t.Keys {
			var node *mergeschema.Node
			if field := t.Item.Map.Field(key.Name); field != nil {
				node = field.Node
			}
			keys[key.Name] = r.markerKey(object, key, node)
		}
		target = keys
	}
	key, _ := fieldset.AppendItemKey(nil, t, target) // markerKey has refused whatever it would.
	return string(key)
}

func (r *request) markerKey(object map[string]any, key mergeschema.ListKey, node *mergeschema.Node) any {
	value, given := object[r.Syntax.EscapeKey(key.Name)]
	switch {
	case given && (node == nil || !node.Scalar.Allows(value)):
		r.refuseMarker("the item marker's key %q has the wrong type", key.Name)
	case given:
		return value
	case key.Default == nil || key.Default == "" || jsonvalue.Equal(key.Default, int64(0)):
		// Built-in schemas give every required field its Go zero value as a default.
		r.refuseMarker("the item marker lacks its key %q", key.Name)
	}
	return key.Default
}

// storedKeys returns what gives an item of the configuration its keys as they are
// stored, or nil for the usual list, none of whose keys needs escaping.
func (r *request) storedKeys(t *mergeschema.List) func(item any) any {
	if !slices.ContainsFunc(t.KeyNames, func(name string) bool { return r.Syntax.EscapeKey(name) != name }) {
		return nil
	}
	return func(item any) any {
		object, _ := item.(map[string]any)
		keys := map[string]any{}
		for key, value := range object {
			if !r.Syntax.Reserved(key) {
				keys[r.Syntax.UnescapeKey(key)] = value
			}
		}
		return keys
	}
}

// refuseProtected refuses the targets that identify the object or that the server keeps.
func (r *request) refuseProtected(targets fieldset.Set) {
	if protected := fieldset.Intersection(targets, neverOwned); protected != nil {
		for _, path := range protected.Paths() {
			r.faults = append(r.faults, fault{
				path:   path.String(),
				cause:  "this field is never owned, so it cannot be unset",
				marker: true,
			})
		}
	}
}

// undeclared reports a field that the schema lacks, as a bad marker if it holds one.
func (r *request) undeclared(given any) {
	if _, void, found := r.plain(given); found != "" {
		r.refuseMarker(lacksField)
	} else if !void {
		r.invalid(notDeclared)
	}
}

// isMap tells decoded JSON from other Go values, which the merge refuses and does not search for markers.
func isMap(value any) bool {
	_, ok := value.(map[string]any)
	return ok
}
