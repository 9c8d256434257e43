package gotype

import (
	"bytes"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// ToDifferingJSON is ToJSON for two objects of one type, without the fields of granular structs that are the same in
// both, and that are sure to fit the schema.
func ToDifferingJSON(old, updated runtime.Object, schema *mergeschema.Node) (before, after map[string]any, err error) {
	a, b := reflect.ValueOf(old).Elem(), reflect.ValueOf(updated).Elem()
	l := layoutOf(a.Type())
	if l.unusual || l.ownJSON {
		if before, err = ToJSON(old, nil); err == nil {
			after, err = ToJSON(updated, nil)
		}
		return before, after, err
	}
	var e encoder
	before, after = e.differingFields(l, a, b, schema.Map)
	return before, after, e.err
}

func (e *encoder) differingFields(l *layout, a, b reflect.Value, t *mergeschema.Map) (before, after map[string]any) {
	before, after = map[string]any{}, map[string]any{}
	for _, f := range l.fields {
		was, is := f.in(a), f.in(b)
		name := f.entry.JsonName
		switch {
		case f.layout.equal(was, is) && !f.isDoubted(a, t):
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
	switch kind := a.Kind(); {
	case l.ownJSON:
		return a.Comparable() && a.Equal(b) || l.sameJSON(a, b)
	case kind == reflect.Struct:
		for i := range l.fields {
			if f := &l.fields[i]; !f.layout.equal(f.in(a), f.in(b)) {
				return false
			}
		}
		return true
	case kind != reflect.Pointer && kind != reflect.Slice && kind != reflect.Map:
		return a.Equal(b)
	case a.IsNil() || b.IsNil():
		return a.IsNil() == b.IsNil()
	case kind == reflect.Pointer:
		return l.element.equal(a.Elem(), b.Elem())
	case isBytes(a):
		return bytes.Equal(a.Bytes(), b.Bytes())
	}
	return a.Len() == b.Len() && l.equalElements(a, b)
}

func (l *layout) sameJSON(a, b reflect.Value) bool {
	var e encoder
	return jsonvalue.Identical(e.value(l, a, nil), e.value(l, b, nil)) && e.err == nil
}

func (l *layout) equalElements(a, b reflect.Value) bool {
	for key, element := range a.Seq2() {
		var other reflect.Value
		if a.Kind() == reflect.Map {
			other = b.MapIndex(key)
		} else {
			other = b.Index(int(key.Int()))
		}
		if !other.IsValid() || !l.element.equal(element, other) {
			return false
		}
	}
	return true
}
