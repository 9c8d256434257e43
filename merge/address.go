package merge

import (
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/markerkey"
)

// takeAddresses takes out of a list's items those that are only the address of their markers (rule 14).
func (r *request) takeAddresses(m *listMerge) {
	mayBeAddress := func(item any) bool { return markerkey.MayBeAddress(r.Syntax, item) }
	if len(m.t.Keys) > 0 && slices.ContainsFunc(m.items, mayBeAddress) {
		m.items = slices.DeleteFunc(slices.Clone(m.items), func(item any) bool {
			return mayBeAddress(item) && r.takeAddress(m, item)
		})
	}
}

// takeAddress returns false, and does nothing, for an item that has a value beside its keys.
func (r *request) takeAddress(m *listMerge, item any) bool {
	mark := len(r.faults)
	alone := r.merge(m.t.Item, nil, item, position{member: true, list: m.t})
	values, _ := alone.value.(map[string]any)
	key, err := fieldset.AppendItemKey(nil, m.t, values)
	isAddress := err == nil
	for name := range values {
		isAddress = isAddress && isKey(m.t, name)
	}
	if !isAddress {
		r.faults = r.faults[:mark] // The item's own merge finds them again.
		return false
	}
	switch {
	case alone.targets == nil:
	case m.targets.ChildAt(key).IsLeaf():
		r.refuseMarker(alsoSet)
	default:
		m.targets = m.targets.Put(string(key), fieldset.Union(m.targets.ChildAt(key), alone.targets))
	}
	r.locateItem(mark, key)
	return true
}
