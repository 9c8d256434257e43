package merge

import (
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// A listMerge is the merge of one keyed list or set.
type listMerge struct {
	t    *mergeschema.List
	live []any
	// items are the configuration's, without its item markers. They are the left side of index, and live the right.
	items []any
	index listIndex
	last  fieldset.Set

	out     jsonvalue.ListEdit
	owned   fieldset.Level
	targets fieldset.Set
	// passed counts the live items that have been dealt with. nextShared is the place of the next item that live has
	// too.
	passed, nextShared int
}

// mergeList puts the configuration's items in its order, and keeps each other
// live item ahead of the shared one that it preceded.
func (r *request) mergeList(node *mergeschema.Node, liveValue, configValue any, at position) outcome {
	config := configValue.([]any)
	live, isList := liveValue.([]any)
	m := listMerge{t: node.List, live: live, last: at.last}
	m.items, m.targets = r.takeItemMarkers(m.t, config)
	r.takeAddresses(&m)
	m.index = r.lists.open(m.t, m.items, live, r.storedKeys(m.t))
	defer r.lists.close(m.index)
	if m.index.err != nil {
		r.invalid("%v", m.index.err)
	}
	void := m.index.err != nil || len(m.items) == 0 && len(config) > 0
	if void || !isList || m.index.rightErr != nil {
		r.validateLive(node, liveValue)
	}
	if void {
		return outcome{targets: m.targets, void: true}
	}
	for i, item := range live {
		if matched := m.index.right(i); matched.lefts == 0 || matched.rights > 1 {
			r.validateLive(m.t.Item, item)
		}
	}

	base := liveValue
	if live == nil {
		base = configValue
	}
	m.out = jsonvalue.EditList(base, len(live)+len(m.items))
	m.owned = r.sets.Open(at.last)
	for i := range m.items {
		m.keepLiveItemsBefore(i)
		r.mergeItem(&m, i)
	}
	m.keepOtherLiveItems()
	return outcome{value: m.out.List(), owned: r.sets.Close(m.owned, at.member), targets: m.targets}
}

// keepLiveItemsBefore appends the live items that the configuration lacks, and that go before its ith item.
func (m *listMerge) keepLiveItemsBefore(i int) {
	m.nextShared = max(m.nextShared, i)
	for m.nextShared < len(m.items) && m.index.left(m.nextShared).rights == 0 {
		m.nextShared++
	}
	noneShared := m.nextShared == len(m.items)
	for ; m.passed < len(m.live); m.passed++ {
		item := m.index.right(m.passed)
		if item.lefts == 0 {
			m.out.Append(m.live[m.passed])
			continue
		}
		if noneShared || item == m.index.left(m.nextShared) {
			if noneShared || m.nextShared == i {
				m.passed++
			}
			return
		}
	}
}

func (m *listMerge) keepOtherLiveItems() {
	for ; m.passed < len(m.live); m.passed++ {
		if m.index.right(m.passed).lefts == 0 {
			m.out.Append(m.live[m.passed])
		}
	}
}

func (r *request) mergeItem(m *listMerge, i int) {
	item := m.index.left(i)
	mark := len(r.faults)
	if item.firstLeft != i {
		r.invalid("duplicate entries for key %v", fieldset.Element(string(item.key)))
		return
	}
	if unset := m.targets.ChildAt(item.key); unset.IsLeaf() {
		r.refuseMarker(alsoSet)
	} else if unset != nil {
		r.refuseMarker("the list has this item, and also an address for it; put the markers in the item")
	}
	var existing any
	if item.rights == 1 { // Live duplicates are replaced, not merged.
		existing = m.live[item.firstRight]
	}
	last := m.last.ChildAt(item.key)
	child := r.merge(m.t.Item, existing, m.items[i], position{last: last, member: true, list: m.t})
	r.locateItem(mark, item.key)
	if child.targets != nil {
		m.targets = m.targets.Put(string(item.key), child.targets)
	}
	r.sets.Add(&m.owned, "", item.key, child.owned, last)
	m.out.Append(child.value)
}
