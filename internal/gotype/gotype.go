// Package gotype converts between the Go types of Kubernetes' API and JSON values, with the results of
// runtime.DefaultUnstructuredConverter. Unlike that, it builds the JSON from the object's earlier JSON, so
// that a write copies, keeps and later compares only what it has changed.
package gotype

import (
	"reflect"
	"slices"
	"sync"

	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// A layout is what the tags and methods of a Go type say about its JSON.
type layout struct {
	goType reflect.Type
	entry  *value.TypeReflectCacheEntry
	// ownJSON is set for a type that writes itself, such as a quantity or a time.
	ownJSON bool
	// isScalar is set if such a type says that it is a scalar, as those two do.
	isScalar bool
	// element is that of a pointer, a slice or a map.
	element *layout
	fields  []field
	byName  map[string]field
	// unusual is set for an object's type if it holds what Kubernetes' own types never do, such as an interface or
	// an embedded pointer. Such an object is left to upstream's converter.
	unusual bool
}

type field struct {
	entry  *value.FieldCacheEntry
	layout *layout
	// index is the field's place in its struct, after those of the structs that it is inlined from.
	index []int
}

// in returns the field of a struct.
func (f field) in(parent reflect.Value) reflect.Value {
	for _, i := range f.index {
		parent = parent.Field(i)
	}
	return parent
}

// indexOf finds a field of a struct by its address, since its entry does not give its place away.
func indexOf(wanted, parent reflect.Value) []int {
	for i := range parent.NumField() {
		candidate := parent.Field(i)
		if candidate.Type() == wanted.Type() && candidate.Addr().Equal(wanted.Addr()) {
			return []int{i}
		}
		if candidate.Kind() != reflect.Struct {
			continue
		}
		if rest := indexOf(wanted, candidate); rest != nil {
			return append([]int{i}, rest...)
		}
	}
	return nil
}

var (
	// finished has the layouts of the types that have been asked for.
	finished sync.Map
	building sync.Mutex
	layouts  = map[reflect.Type]*layout{}
)

func layoutOf(t reflect.Type) *layout {
	if known, ok := finished.Load(t); ok {
		return known.(*layout)
	}
	building.Lock()
	defer building.Unlock()
	l := &layout{unusual: true}
	if isUsual(t, map[reflect.Type]bool{}) {
		l = build(t)
	}
	finished.Store(t, l)
	return l
}

func writesItself(t reflect.Type) bool {
	entry := value.TypeReflectEntryOf(t)
	return t.Kind() != reflect.Pointer && (entry.CanConvertToUnstructured() || entry.CanConvertFromUnstructured())
}

func isUsual(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] || writesItself(t) {
		return true
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.String, reflect.Bool, reflect.Int, reflect.Int32, reflect.Int64, reflect.Float64:
		return true
	case reflect.Pointer:
		return isUsual(t.Elem(), seen)
	case reflect.Slice:
		return t.Elem().Kind() == reflect.Uint8 || isUsual(t.Elem(), seen)
	case reflect.Map:
		return t.Key().Kind() == reflect.String && isUsual(t.Elem(), seen)
	case reflect.Struct:
		return hasUsualFields(t, seen)
	}
	return false
}

func hasUsualFields(t reflect.Type, seen map[reflect.Type]bool) bool {
	for i := range t.NumField() {
		f := t.Field(i)
		if f.Tag.Get("json") == "-" {
			continue
		}
		if !f.IsExported() || f.Anonymous && f.Type.Kind() != reflect.Struct || !isUsual(f.Type, seen) {
			return false
		}
	}
	return true
}

func build(t reflect.Type) *layout {
	if l := layouts[t]; l != nil {
		return l
	}
	l := &layout{goType: t, entry: value.TypeReflectEntryOf(t)}
	layouts[t] = l
	kind := t.Kind()
	switch {
	case writesItself(t):
		l.ownJSON = true
		described, ok := reflect.Zero(t).Interface().(interface{ OpenAPISchemaType() []string })
		l.isScalar = ok && slices.Equal(described.OpenAPISchemaType(), []string{"string"})
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
		l.element = build(t.Elem())
	case kind == reflect.Struct:
		l.byName = map[string]field{}
		probe := reflect.New(t).Elem()
		for _, entry := range l.entry.OrderedFields() {
			child := entry.GetFrom(probe)
			f := field{entry, build(child.Type()), indexOf(child, probe)}
			l.fields = append(l.fields, f)
			l.byName[entry.JsonName] = f
		}
	}
	return l
}
