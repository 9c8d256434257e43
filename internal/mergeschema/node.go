// Package mergeschema holds schemas compiled to pointers, which tell the merge how
// each value splits into separately owned parts, and the loaders behind
// package typed.
package mergeschema

import "github.com/ssa-sim/ssa-sim/internal/jsonvalue"

// Node says what a value may be. An untyped node allows several forms.
type Node struct {
	Scalar Scalar
	List   *List
	Map    *Map
	// IsIntOrString is set for a value that merges as an untyped one, though a server stores only a scalar there.
	IsIntOrString bool
}

// Scalar is the kind of scalar that a node allows.
type Scalar uint8

// The kinds of scalar.
const (
	NoScalar Scalar = iota
	String
	Numeric
	Boolean
	AnyScalar
)

// Allows reports whether the non-null value v is such a scalar.
func (s Scalar) Allows(v any) bool {
	switch v.(type) {
	case string:
		return s == String || s == AnyScalar
	case bool:
		return s == Boolean || s == AnyScalar
	}
	return (s == Numeric || s == AnyScalar) && jsonvalue.IsNumber(v)
}

// Map describes a struct, a map, or a mixture.
type Map struct {
	// Fields is set by SetFields.
	Fields map[string]*Field
	table  fieldTable
	// Entry describes the keys that Fields lacks. It is nil if none is allowed.
	Entry  *Field
	Atomic bool
	// Collection is set for a map of declared values (additionalProperties),
	// as opposed to a struct or an untyped object.
	Collection bool
	// Opaque is set for a map of untyped values, beneath which a server never
	// reconciles ownership with the schema.
	Opaque bool
}

// Field describes what a map holds under a key.
type Field struct {
	*Node
	// Key is the FieldsV1 key of a named field, and empty for a map entry.
	Key string
	// Default is the declared default of a named field, or nil.
	Default any
}

// Named reports whether the schema declares the field by name.
func (f *Field) Named() bool { return f.Key != "" }

// List describes an atomic list, a keyed list, or a set (which has no keys).
type List struct {
	Item   *Node
	Atomic bool
	// Keys are in alphabetical order, as paths write them.
	Keys []ListKey
	// KeyNames are in the schema's order, as errors write them.
	KeyNames []string
}

// ListKey is a field that identifies the items of a keyed list.
type ListKey struct {
	Name    string
	Default any
}

// Form is one of the three things that a value can be merged as.
type Form uint8

// The forms.
const (
	AsScalar Form = iota
	AsList
	AsMap
)

// FormOf returns what v is merged as: what it is, if n allows that. A null or
// a value of the wrong type counts as the first of map, scalar and list that n allows.
func (n *Node) FormOf(v any) Form {
	switch v.(type) {
	case nil, map[string]any:
	case []any:
		if n.List != nil {
			return AsList
		}
	default:
		if n.Scalar != NoScalar {
			return AsScalar
		}
	}
	switch {
	case n.Map != nil:
		return AsMap
	case n.Scalar != NoScalar:
		return AsScalar
	}
	return AsList
}

// Granular reports whether a value of that form has separately owned parts.
func (n *Node) Granular(form Form) bool {
	return form == AsMap && !n.Map.Atomic || form == AsList && !n.List.Atomic
}

// WithDefaults returns v with the declared defaults filled in at every depth.
// It shares with v whatever needs none.
func (n *Node) WithDefaults(v any) any {
	switch value := v.(type) {
	case map[string]any:
		if n.Map != nil {
			return n.Map.withDefaults(value)
		}
	case []any:
		if n.List != nil {
			out := jsonvalue.EditList(v, len(value))
			for _, item := range value {
				out.Append(n.List.Item.WithDefaults(item))
			}
			return out.List()
		}
	}
	return v
}

func (m *Map) withDefaults(object map[string]any) map[string]any {
	out := jsonvalue.EditMap(object)
	for name, value := range object {
		if field := m.Field(name); field != nil {
			if filled := field.WithDefaults(value); !jsonvalue.Same(filled, value) {
				out.Set(name, filled)
			}
		}
	}
	for name, field := range m.Fields {
		if _, present := object[name]; !present && field.Default != nil {
			out.Set(name, field.WithDefaults(field.Default))
		}
	}
	return out.Map()
}
