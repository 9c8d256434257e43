package merge

import (
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/markerkey"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// A mapMerge is the merge of one map or struct.
type mapMerge struct {
	t            *mergeschema.Map
	live, config map[string]any
	at           position
	// out is an edit of the live map or, if isNew is set, of the configuration's.
	out   jsonvalue.MapEdit
	isNew bool

	owned   fieldset.Level
	targets fieldset.Set
	// hasValue is set once the configuration has shown something other than a marker.
	hasValue bool
	// visited counts the live fields to which the configuration gives a value.
	visited int
}

func (r *request) mergeMap(t *mergeschema.Map, live, config map[string]any, at position) outcome {
	m := mapMerge{t: t, live: live, config: config, at: at, out: jsonvalue.EditMap(live), owned: r.sets.Open(at.last)}
	if len(live) == 0 && r.isStoredAsWritten(config) {
		m.isNew = true
		m.out = jsonvalue.EditMap(config)
	}
	for key, given := range config {
		role, name, err := markerkey.Read(r.Syntax, key, given)
		if err != nil || role != markerkey.Data || isMap(given) && markerkey.IsValue(r.Syntax, given) {
			r.takeFieldMarker(&m, key)
		} else {
			r.mergeField(&m, name, given)
		}
	}
	if m.visited < len(live) {
		r.validateOtherLive(t, live, config)
	}
	r.mayPrune = r.mayPrune || len(config) == 0 && len(live) > 0

	void := len(config) > 0 && at.list == nil && !m.hasValue
	isOwned := !void && !at.root && (at.member || len(config) == 0)
	result := outcome{value: m.out.Map(), owned: r.sets.Close(m.owned, isOwned), targets: m.targets, void: void}
	if m.out.Map() == nil {
		result.value = map[string]any{}
	}
	return result
}

func (r *request) takeFieldMarker(m *mapMerge, key string) {
	if name, unsets := r.fieldMarker(m.t, m.config, key, m.at); unsets {
		m.targets = m.targets.Put(fieldset.FieldKey(name), r.sets.Leaf(m.at.last.Field(name)))
	}
	if m.isNew {
		m.out.Delete(key)
	}
}

func (r *request) mergeField(m *mapMerge, name string, given any) {
	mark := len(r.faults)
	field := m.t.Field(name)
	if field == nil {
		r.undeclared(given)
		r.locateField(mark, name)
		return
	}
	var entryKey []byte
	var last, unowned fieldset.Set
	if field.Named() {
		last = m.at.last.Child(field.Key)
	} else {
		entryKey = r.sets.FieldKey(name)
		last = m.at.last.ChildAt(entryKey)
	}
	if m.at.unowned != nil {
		unowned = m.at.unowned.Field(name)
	}
	ownable := !unowned.IsMember()
	existing, present := m.live[name]
	if present {
		m.visited++
	}
	if ownable && field.Scalar.Allows(given) && existing == given { // Most of most applies.
		r.sets.Add(&m.owned, field.Key, entryKey, r.sets.Leaf(last), last)
		m.hasValue = true
		return
	}

	child := r.merge(field.Node, existing, given, position{
		last:    last,
		unowned: unowned,
		member:  ownable && !field.Named(),
	})
	if child.void && m.at.list != nil && isKey(m.at.list, name) {
		r.refuseMarker("a list item's key must be a value")
	}
	r.locateField(mark, name)
	if !child.void && (ownable || !child.owned.IsLeaf()) {
		r.sets.Add(&m.owned, field.Key, entryKey, child.owned, last)
	}
	if m.isNew {
		m.put(name, &child, given, true)
	} else {
		m.put(name, &child, existing, present)
	}
}

// put gives the result one merged field. old is what the result has there so far, if present is set.
func (m *mapMerge) put(name string, child *outcome, old any, present bool) {
	if child.targets != nil {
		m.targets = m.targets.Put(fieldset.FieldKey(name), child.targets)
	}
	if child.void {
		if m.isNew {
			m.out.Delete(name)
		}
		return
	}
	m.hasValue = true
	if !present || !jsonvalue.Same(old, child.value) {
		m.out.Set(name, child.value)
	}
}
