package fieldset

import (
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
)

// Lookup returns the value at a path. It needs no schema.
func Lookup(object any, path fieldpath.Path) (any, bool) { return NewFinder(object).Lookup(path) }

// HintFrom lets an object decide where the keys of a path end.
func HintFrom(object any) pathtext.Hint {
	return func(path fieldpath.Path) map[string]any {
		found, _ := Lookup(object, path)
		return jsonvalue.MapAt(found)
	}
}

// A Finder finds what lies beneath one value, without a schema. It indexes each
// list once, however often it is asked.
type Finder struct {
	parent any
	// indexes map the keys of items to their places, for each set of key names asked for.
	indexes  map[string]map[string]int
	children map[string]*Finder
}

// NewFinder returns a finder for what lies beneath parent.
func NewFinder(parent any) *Finder { return &Finder{parent: parent} }

// Lookup returns the value at a path.
func (f *Finder) Lookup(path fieldpath.Path) (any, bool) {
	if len(path) == 0 {
		return f.parent, true
	}
	child, present := f.Find(path[0])
	if !present || len(path) == 1 {
		return child, present
	}
	key := path[0].String()
	if f.children == nil {
		f.children = map[string]*Finder{}
	}
	if f.children[key] == nil {
		f.children[key] = NewFinder(child)
	}
	return f.children[key].Lookup(path[1:])
}

// Find returns the child that element names.
func (f *Finder) Find(element fieldpath.PathElement) (any, bool) {
	if element.FieldName != nil {
		child, ok := jsonvalue.MapAt(f.parent)[*element.FieldName]
		return child, ok
	}
	if i := f.Index(element); i >= 0 {
		return jsonvalue.ListAt(f.parent)[i], true
	}
	return nil, false
}

// Index returns the place of the first list item that element names, or -1. An
// item may leave out a key, which then has a default that only the schema knows.
func (f *Finder) Index(element fieldpath.PathElement) int {
	items := jsonvalue.ListAt(f.parent)
	switch {
	case element.FieldName != nil:
		return -1
	case element.Index != nil:
		if *element.Index >= len(items) {
			return -1
		}
		return max(*element.Index, -1)
	}
	index := f.index(element)
	if i, ok := index[KeyOf(element)]; ok {
		return i
	}
	for i := 0; element.Key != nil && len(*element.Key) > 1 && i < len(*element.Key); i++ {
		partial := slices.Delete(slices.Clone(*element.Key), i, i+1)
		if found, ok := index[KeyOf(fieldpath.PathElement{Key: &partial})]; ok {
			return found
		}
	}
	return -1
}

func (f *Finder) index(like fieldpath.PathElement) map[string]int {
	var names []string
	for i := 0; like.Key != nil && i < len(*like.Key); i++ {
		names = append(names, (*like.Key)[i].Name)
	}
	signature := strings.Join(names, "\x00")
	if f.indexes[signature] == nil {
		index := map[string]int{}
		for i, item := range slices.Backward(jsonvalue.ListAt(f.parent)) {
			index[KeyOf(pathtext.ItemElement(names, item))] = i
		}
		if f.indexes == nil {
			f.indexes = map[string]map[string]int{}
		}
		f.indexes[signature] = index
	}
	return f.indexes[signature]
}

// Absent returns the members of s that object does not have.
func Absent(s Set, object any) Set {
	var absent Set
	finder := NewFinder(object)
	for key, child := range s.Children {
		if found, present := finder.Find(Element(key)); !present {
			absent = absent.Put(key, child)
		} else if !child.IsLeaf() {
			absent = absent.Put(key, Absent(child, found))
		}
	}
	return absent
}
