package stock

import (
	"maps"
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/shape"
)

// enums lists the values that a server's OpenAPI allows at and beneath a place.
// It is nil where there is nothing to check.
type enums struct {
	allowed []string
	items   *enums
	fields  map[string]*enums
}

func enumsOf(catalog *shape.Catalog, definition string) *enums {
	return enumFinder{catalog, map[string]*enums{}}.named(definition)
}

type enumFinder struct {
	catalog *shape.Catalog
	found   map[string]*enums
}

func (f enumFinder) named(name string) *enums {
	if _, ok := f.found[name]; !ok {
		f.found[name] = nil // Ends the recursion of a recursive type.
		definition, _ := f.catalog.Definition(name)
		f.found[name] = f.within(definition)
	}
	return f.found[name]
}

func (f enumFinder) within(schema map[string]any) *enums {
	if all := jsonvalue.ListAt(schema, "allOf"); len(all) == 1 {
		schema = jsonvalue.MapAt(all[0])
	}
	if reference := jsonvalue.TextAt(schema, "$ref"); reference != "" {
		return f.named(reference[strings.LastIndex(reference, "/")+1:])
	}
	if schema == nil {
		return nil
	}
	e := &enums{items: f.within(jsonvalue.MapAt(schema, "items")), fields: map[string]*enums{}}
	for _, value := range jsonvalue.ListAt(schema, "enum") {
		e.allowed = append(e.allowed, jsonvalue.TextAt(value))
	}
	for name, property := range jsonvalue.MapAt(schema, "properties") {
		if beneath := f.within(jsonvalue.MapAt(property)); beneath != nil {
			e.fields[name] = beneath
		}
	}
	if e.allowed == nil && e.items == nil && len(e.fields) == 0 {
		return nil
	}
	return e
}

func (e *enums) check(p place, value any) {
	if e == nil {
		return
	}
	switch value := value.(type) {
	case string:
		if value != "" && e.allowed != nil {
			p.oneOf(value, e.allowed...)
		}
	case []any:
		for i, item := range value {
			e.items.check(p.item(i), item)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(e.fields)) {
			if child := value[name]; child != nil {
				e.fields[name].check(p.at(name), child)
			}
		}
	}
}
