package gotype

import (
	"bytes"
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// ToDifferingJSON is ToJSON for two objects of one type, without the fields of granular structs that are the same in
// both, and that are sure to fit the schema.
func ToDifferingJSON(old, updated runtime.Object, t *mergeschema.Type) (before, after map[string]any, err error) {
	a, b := reflect.ValueOf(old).Elem(), reflect.ValueOf(updated).Elem()
	l := layoutOf(a.Type())
	if l.unusual || l.ownJSON {
		if before, err = ToJSON(old, nil); err == nil {
			after, err = ToJSON(updated, nil)
		}
		return before, after, err
	}
	e := encoder{fitness: fitnessOf(l, t)}
	before, after = e.differingFields(l, a, b, t.Root().Map)
	return before, after, e.err
}

func (e *encoder) differingFields(l *layout, a, b reflect.Value, t *mergeschema.Map) (before, after map[string]any) {
	before, after = map[string]any{}, map[string]any{}
	for _, f := range l.fields {
		was, is := f.in(a), f.in(b)
		name := f.entry.JsonName
		switch {
		case f.layout.equal(was, is) && !e.fitness.doubts(f, a, t):
		case f.entry.CanOmit(was) && f.entry.CanOmit(is):
		case f.entry.CanOmit(was):
			after[name] = e.value(f.layout, is, nil)
		case f.entry.CanOmit(is):
			before[name] = e.value(f.layout, was, nil)
		default:
			before[name], after[name] = e.differing(f.layout, was, is, t.Field(name))
		}
	}
	return before, after
}

func (e *encoder) differing(l *layout, a, b reflect.Value, declared *mergeschema.Field) (before, after any) {
	isGranular := declared != nil && declared.Map != nil && !declared.Map.Atomic && !l.ownJSON
	switch {
	case isGranular && a.Kind() == reflect.Pointer && !a.IsNil() && !b.IsNil():
		return e.differing(l.element, a.Elem(), b.Elem(), declared)
	case isGranular && a.Kind() == reflect.Struct:
		return e.differingFields(l, a, b, declared.Map)
	}
	before = e.value(l, a, nil)
	return before, e.value(l, b, before)
}

// equal may be false for two values that have the same JSON.
func (l *layout) equal(a, b reflect.Value) bool {
	if l.ownJSON {
		return l.isScalar && l.goType.Comparable() && a.Equal(b) || l.sameJSON(a, b)
	}
	switch a.Kind() {
	case reflect.String:
		return a.String() == b.String()
	case reflect.Struct:
		return l.equalFields(a, b)
	case reflect.Pointer:
		return a.UnsafePointer() == b.UnsafePointer() || !a.IsNil() && !b.IsNil() && l.element.equal(a.Elem(), b.Elem())
	case reflect.Map:
		return a.IsNil() == b.IsNil() && a.Len() == b.Len() && l.element.equalEntries(a, b)
	case reflect.Slice:
		return a.IsNil() == b.IsNil() && a.Len() == b.Len() && l.element.equalItems(a, b)
	}
	return a.Equal(b)
}

func (l *layout) equalFields(a, b reflect.Value) bool {
	for i := range l.fields {
		f := &l.fields[i]
		if was, is := f.in(a), f.in(b); !f.layout.equal(was, is) {
			return false
		}
	}
	return true
}

func (l *layout) sameJSON(a, b reflect.Value) bool {
	var e encoder
	return jsonvalue.Identical(e.value(l, a, nil), e.value(l, b, nil)) && e.err == nil
}

func (l *layout) equalItems(a, b reflect.Value) bool {
	if isBytes(a) {
		return bytes.Equal(a.Bytes(), b.Bytes())
	}
	for i := range a.Len() {
		if !l.equal(a.Index(i), b.Index(i)) {
			return false
		}
	}
	return true
}

func (l *layout) equalEntries(a, b reflect.Value) bool {
	if a.UnsafePointer() == b.UnsafePointer() {
		return true
	}
	if texts, ok := a.Interface().(map[string]string); ok {
		return maps.Equal(texts, b.Interface().(map[string]string))
	}
	for entries := a.MapRange(); entries.Next(); {
		if other := b.MapIndex(entries.Key()); !other.IsValid() || !l.equal(entries.Value(), other) {
			return false
		}
	}
	return true
}
