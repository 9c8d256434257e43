package mergeschema

import "math/bits"

// A fieldTable finds a struct's fields by name. The merge asks once for every
// value, and hashing three bytes takes a third of the time that a Go map does.
type fieldTable []tableSlot

type tableSlot struct {
	name  string
	field *Field
}

// largestTable bounds the harm of names that hash alike, such as field1 to field9999.
const largestTable = 64

// SetFields gives a map its named fields.
func (m *Map) SetFields(fields map[string]*Field) {
	m.Fields = fields
	m.table = nil
	if len(fields) > largestTable {
		return
	}
	m.table = make(fieldTable, 2<<bits.Len(uint(len(fields))))
	for name, field := range fields {
		*m.table.slot(name) = tableSlot{name, field}
	}
}

// Field returns the description of name, or nil if the map may not hold it.
func (m *Map) Field(name string) *Field {
	if m.table != nil {
		if field := m.table.slot(name).field; field != nil {
			return field
		}
	} else if field := m.Fields[name]; field != nil {
		return field
	}
	return m.Entry
}

// slot returns the slot that has name, or else the free one where it belongs.
func (t fieldTable) slot(name string) *tableSlot {
	hash := uint(len(name))
	if hash > 0 {
		hash = hash*131 + uint(name[0])*31 + uint(name[hash/2])*7 + uint(name[hash-1])*57
	}
	for ; ; hash++ {
		if slot := &t[hash&uint(len(t)-1)]; slot.field == nil || slot.name == name {
			return slot
		}
	}
}
