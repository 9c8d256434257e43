package gotype

import (
	"reflect"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// A fitness says how the parts of one Go type fit those of one schema.
type fitness map[pairing]*fit

type fit struct {
	// always is set if every value of the part fits.
	always bool
	// doubtful has the fields of a struct that keep it from that.
	doubtful []field
}

type pairing struct {
	layout *layout
	node   *mergeschema.Node
}

func fitnessOf(l *layout, t *mergeschema.Type) fitness {
	known, ok := t.Derived().Load(l)
	if !ok {
		found := fitness{}
		found.learn(l, t.Root())
		known, _ = t.Derived().LoadOrStore(l, found)
	}
	return known.(fitness)
}

// learn takes a type that contains itself not to fit.
func (s fitness) learn(l *layout, node *mergeschema.Node) bool {
	known := s[pairing{l, node}]
	if known == nil {
		known = &fit{}
		s[pairing{l, node}] = known
		known.always = s.alwaysFits(l, node)
	}
	return known.always
}

func (s fitness) alwaysFits(l *layout, node *mergeschema.Node) bool {
	zero := reflect.Zero(l.goType)
	switch kind := zero.Kind(); {
	case l.ownJSON:
		return l.isScalar && node.Scalar == mergeschema.AnyScalar
	case kind == reflect.Pointer:
		return s.learn(l.element, node)
	case kind == reflect.Struct:
		return node.Map != nil && s.learnFields(l, node)
	case kind == reflect.Map:
		return node.Map != nil && node.Map.Fields == nil && node.Map.Entry != nil &&
			s.learn(l.element, node.Map.Entry.Node)
	case kind == reflect.Slice && !isBytes(zero):
		return node.List != nil && s.learn(l.element, node.List.Item) &&
			(node.List.Atomic || l.element.surelyHasKey(reflect.Zero(l.element.goType), node.List))
	case kind == reflect.Bool:
		return node.Scalar.Allows(false)
	case zero.CanInt() || zero.CanFloat():
		return node.Scalar.Allows(int64(0))
	}
	return node.Scalar.Allows("")
}

func (s fitness) learnFields(l *layout, node *mergeschema.Node) bool {
	known := s[pairing{l, node}]
	for _, f := range l.fields {
		if declared := node.Map.Field(f.entry.JsonName); declared == nil || !s.learn(f.layout, declared.Node) {
			known.doubtful = append(known.doubtful, f)
		}
	}
	return known.doubtful == nil
}

// surelyFits reports whether a value is known to fit its schema without being converted. It finds no faults: a value
// that it doubts is converted, and the merge judges that.
func (s fitness) surelyFits(l *layout, v reflect.Value, node *mergeschema.Node) bool {
	known := s[pairing{l, node}]
	switch kind := v.Kind(); {
	case known == nil:
		return false
	case known.always:
		return true
	case l.ownJSON:
		return false
	case kind == reflect.Pointer:
		return v.IsNil() || s.surelyFits(l.element, v.Elem(), node)
	case kind == reflect.Struct:
		isDoubted := func(f field) bool { return s.doubts(f, v, node.Map) }
		return node.Map != nil && !slices.ContainsFunc(known.doubtful, isDoubted)
	case kind == reflect.Slice && !isBytes(v):
		return node.List != nil && s.itemsFit(l.element, v, node.List)
	}
	return false
}

// doubts reports a field of a struct that is written, and may not fit.
func (s fitness) doubts(f field, parent reflect.Value, t *mergeschema.Map) bool {
	child := f.in(parent)
	if f.entry.CanOmit(child) {
		return false
	}
	declared := t.Field(f.entry.JsonName)
	return declared == nil || !s.surelyFits(f.layout, child, declared.Node)
}

func (s fitness) itemsFit(l *layout, items reflect.Value, t *mergeschema.List) bool {
	for i := range items.Len() {
		item := items.Index(i)
		if !s.surelyFits(l, item, t.Item) || !t.Atomic && !l.surelyHasKey(item, t) {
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
