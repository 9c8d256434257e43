package merge

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// A listIndex matches the items of two versions of a list, left and right, by key.
type listIndex struct {
	// items has one element for each key, in the order of first appearance.
	items []listItem
	// ids are the places in items of the left list's items, then of the right's.
	ids   []int32
	lefts int
	// err is about the first left item that has no key. The index is then incomplete.
	err error
	// rightErr is the same for the right list, whose items without keys match nothing.
	rightErr error

	marks struct{ items, ids, keys int }
}

// A listItem says how often a key appears on each side, and where first.
type listItem struct {
	key                   []byte
	lefts, rights         int32
	firstLeft, firstRight int
}

func (x *listIndex) left(i int) *listItem  { return &x.items[x.ids[i]] }
func (x *listIndex) right(i int) *listItem { return &x.items[x.ids[x.lefts+i]] }

// A listIndexer keeps the buffers of indexes, which are closed in the reverse
// order of their opening.
type listIndexer struct {
	items []listItem
	ids   []int32
	keys  []byte
	// table is a hash table of places in items, plus one. Short lists are scanned instead.
	table []int32
}

const longestScanned = 8

var seed = maphash.MakeSeed()

// open indexes two lists. leftKeys, unless nil, is applied to each left item first.
func (b *listIndexer) open(t *mergeschema.List, left, right []any, leftKeys func(item any) any) listIndex {
	x := listIndex{lefts: len(left)}
	x.marks.items = len(b.items)
	x.marks.ids = len(b.ids)
	x.marks.keys = len(b.keys)
	b.table = b.table[:0]
	if max(len(left), len(right)) > longestScanned {
		size := 1 << bits.Len(uint(len(left)+len(right)))
		b.table = slices.Grow(b.table, size)[:size]
		clear(b.table)
		b.items = slices.Grow(b.items, max(len(left), len(right)))
		b.ids = slices.Grow(b.ids, len(left)+len(right))
	}
	for i, value := range left {
		if leftKeys != nil {
			value = leftKeys(value)
		}
		item, err := b.add(t, value, x.marks.items, -1)
		if err != nil && x.err == nil {
			x.err = fmt.Errorf("element %d: %w", i, err)
		}
		item.lefts++
		if item.lefts == 1 {
			item.firstLeft = i
		}
	}
	next := 0 // Lists mostly keep their order.
	for i, value := range right {
		item, err := b.add(t, value, x.marks.items, next)
		if err != nil && x.rightErr == nil {
			x.rightErr = fmt.Errorf("element %d: %w", i, err)
		}
		item.rights++
		if item.rights == 1 {
			item.firstRight = i
		}
		next = int(b.ids[len(b.ids)-1]) + 1
	}
	x.items = b.items[x.marks.items:]
	x.ids = b.ids[x.marks.ids:]
	return x
}

// add records the next item of the index that starts at base. Its key is
// compared first with the one at guess. Items that have no key share the empty one.
func (b *listIndexer) add(t *mergeschema.List, value any, base, guess int) (item *listItem, err error) {
	start := len(b.keys)
	b.keys, err = fieldset.AppendItemKey(b.keys, t, value)
	key, known := b.keys[start:], b.items[base:]
	id := guess
	if guess < 0 || guess >= len(known) || !bytes.Equal(known[guess].key, key) {
		id = b.find(known, key)
	}
	if id == len(known) {
		b.items = append(b.items, listItem{key: key})
	} else {
		b.keys = b.keys[:start]
	}
	b.ids = append(b.ids, int32(id))
	return &b.items[base+id], err
}

// find returns the place of key in known or, if it is new, the next place.
func (b *listIndexer) find(known []listItem, key []byte) int {
	if len(b.table) == 0 {
		for id := range known {
			if bytes.Equal(known[id].key, key) {
				return id
			}
		}
		return len(known)
	}
	mask := uint64(len(b.table) - 1)
	for slot := maphash.Bytes(seed, key) & mask; ; slot = (slot + 1) & mask {
		id := int(b.table[slot]) - 1
		if id < 0 {
			b.table[slot] = int32(len(known)) + 1
			return len(known)
		}
		if bytes.Equal(known[id].key, key) {
			return id
		}
	}
}

func (b *listIndexer) close(x listIndex) {
	b.items = b.items[:x.marks.items]
	b.ids = b.ids[:x.marks.ids]
	b.keys = b.keys[:x.marks.keys]
}
