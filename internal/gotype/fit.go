package gotype

import (
	"reflect"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// surelyFits reports whether a value is known to fit its schema without being converted. It finds no faults: a value
// that it doubts is converted, and the merge judges that.
func (l *layout) surelyFits(v reflect.Value, node *mergeschema.Node) bool {
	switch kind := v.Kind(); {
	case l.ownJSON:
		content, err := l.entry.ToUnstructured(v)
		return err == nil && (content == nil || node.Scalar.Allows(content))
	case kind == reflect.Pointer:
		return v.IsNil() || l.element.surelyFits(v.Elem(), node)
	case kind == reflect.Struct:
		return node.Map != nil && !slices.ContainsFunc(l.fields, func(f field) bool { return f.isDoubted(v, node.Map) })
	case kind == reflect.Map:
		return node.Map != nil && l.entriesFit(v, node.Map)
	case kind == reflect.String || isBytes(v):
		return node.Scalar.Allows("")
	case kind == reflect.Slice:
		return node.List != nil && l.itemsFit(v, node.List)
	case kind == reflect.Bool:
		return node.Scalar.Allows(false)
	}
	return node.Scalar.Allows(int64(0))
}

// isDoubted reports a field of a struct that is written, and may not fit.
func (f field) isDoubted(parent reflect.Value, t *mergeschema.Map) bool {
	child := f.in(parent)
	if f.entry.CanOmit(child) {
		return false
	}
	declared := t.Field(f.entry.JsonName)
	return declared == nil || !f.layout.surelyFits(child, declared.Node)
}

func (l *layout) entriesFit(v reflect.Value, t *mergeschema.Map) bool {
	for key, element := range v.Seq2() {
		if declared := t.Field(key.String()); declared == nil || !l.element.surelyFits(element, declared.Node) {
			return false
		}
	}
	return true
}

func (l *layout) itemsFit(v reflect.Value, t *mergeschema.List) bool {
	for i := range v.Len() {
		item := v.Index(i)
		if !l.element.surelyFits(item, t.Item) || !t.Atomic && !l.element.surelyHasKey(item, t) {
			return false
		}
	}
	return true
}

// surelyHasKey is for an item of a keyed list or a set.
func (l *layout) surelyHasKey(item reflect.Value, t *mergeschema.List) bool {
	if len(t.Keys) == 0 {
		return item.Kind() == reflect.String || item.CanInt()
	}
	return item.Kind() == reflect.Struct && slices.ContainsFunc(t.Keys, func(key mergeschema.ListKey) bool {
		f, known := l.byName[key.Name]
		return known && (key.Default != nil || !f.entry.CanOmit(f.in(item)))
	})
}
