package conformance

import (
	"maps"
	"slices"

	"pgregory.net/rapid"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// A generator draws schemas and values from few names and values, so that managers meet often.
type generator struct {
	*rapid.T
	// tidy leaves out nulls, duplicates, missing keys and wrong types.
	tidy bool
}

func pick[T any](g generator, choices ...T) T { return rapid.SampledFrom(choices).Draw(g.T, "") }

// oneIn shrinks towards false.
func (g generator) oneIn(n int) bool {
	return rapid.Uint64().Draw(g.T, "")%65521%uint64(n) == uint64(n-1)
}

func (g generator) odd(n int) bool { return !g.tidy && g.oneIn(n) }

var fieldNames = []string{"a", "b", "c.d"}

func (g generator) structSchema(depth int) object {
	properties := object{}
	for _, name := range fieldNames[:pick(g, 2, 3)] {
		field := g.schema(depth - 1)
		if field["type"] == "integer" && g.oneIn(3) {
			field["default"] = int64(1)
		}
		properties[name] = field
	}
	return object{"type": "object", "properties": properties}
}

func (g generator) schema(depth int) object {
	sorts := []string{"integer", "string", "set", "untyped", "int-or-string"}
	if depth > 0 {
		sorts = append([]string{
			"struct", "keyed", "map", "struct", "keyed", "atomic struct", "atomic list", "open struct",
		}, sorts...)
	}
	sort := pick(g, sorts...)
	switch sort {
	case "struct":
		return g.structSchema(depth)
	case "atomic struct":
		return jsonvalue.With(g.structSchema(depth), "atomic", "x-kubernetes-map-type")
	case "open struct":
		return jsonvalue.With(g.structSchema(depth), true, "x-kubernetes-preserve-unknown-fields")
	case "map":
		return object{"type": "object", "additionalProperties": g.schema(depth - 1)}
	case "keyed":
		item := jsonvalue.With(g.structSchema(depth), object{"type": "string"}, "properties", "name")
		keys := []any{"name"}
		if g.oneIn(3) {
			item = jsonvalue.With(item, object{"type": "integer", "default": int64(1)}, "properties", "id")
			keys = []any{"name", "id"}
		}
		if g.oneIn(8) {
			item["x-kubernetes-map-type"] = "atomic"
		}
		return object{
			"type":                       "array",
			"items":                      item,
			"x-kubernetes-list-type":     "map",
			"x-kubernetes-list-map-keys": keys,
		}
	case "atomic list":
		return object{"type": "array", "items": g.schema(depth - 1)}
	case "set":
		return object{
			"type":                   "array",
			"items":                  object{"type": pick(g, "string", "integer")},
			"x-kubernetes-list-type": "set",
		}
	case "untyped":
		return object{"x-kubernetes-preserve-unknown-fields": true}
	case "int-or-string":
		return object{"x-kubernetes-int-or-string": true}
	default:
		return object{"type": sort}
	}
}

func (g generator) untyped(depth int) any {
	sort := pick(g, "scalar", "map", "map", "list")
	switch {
	case depth > 0 && sort == "map":
		out := object{}
		for _, name := range fieldNames[:2] {
			if !g.oneIn(3) {
				out[name] = g.untyped(depth - 1)
			}
		}
		return out
	case sort == "list":
		return []any{int64(1), "x"}[:pick(g, 0, 1, 2)]
	case g.odd(10):
		return nil
	}
	return pick[any](g, int64(1), "x", true, 1.5)
}

func (g generator) value(schema object) any {
	switch {
	case g.odd(25):
		return nil
	case g.odd(400):
		return g.untyped(1)
	case schema["type"] == "integer":
		return pick(g, int64(1), int64(2))
	case schema["type"] == "string":
		return pick(g, "x", "y", `<"é>`)
	case schema["type"] == "object":
		return g.object(schema)
	case schema["type"] == "array":
		return g.list(schema)
	case schema["x-kubernetes-int-or-string"] == true:
		return pick[any](g, int64(1), "1")
	}
	return g.untyped(2)
}

func (g generator) object(schema object) object {
	out := object{}
	fields := maps.Clone(jsonvalue.MapAt(schema, "properties"))
	if entry := schema["additionalProperties"]; entry != nil {
		fields = object{"k": entry, "l/m": entry}
	} else if schema["x-kubernetes-preserve-unknown-fields"] == true {
		fields["extra"] = object{}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !g.oneIn(3) {
			out[name] = g.value(jsonvalue.MapAt(fields, name))
		}
	}
	return out
}

func (g generator) list(schema object) []any {
	out, seen := []any{}, map[string]bool{}
	for range pick(g, 1, 2, 3, 0) {
		item := g.value(jsonvalue.MapAt(schema, "items"))
		identity := item
		if fields := jsonvalue.MapAt(item); fields != nil && schema["x-kubernetes-list-type"] == "map" {
			if fields["name"] == nil && !g.odd(30) {
				fields["name"] = pick(g, "x", "y", "z")
			}
			identity = []any{fields["name"], fields["id"] == int64(2)}
		}
		if key := string(mustEncode(identity)); !seen[key] || g.odd(12) {
			out = append(out, item)
			seen[key] = true
		}
	}
	return out
}

func (g generator) thing(specSchema object) object {
	thing := object{"apiVersion": "example.com/v1", "kind": "Thing", "metadata": object{"name": "demo"}}
	if !g.oneIn(12) {
		thing["spec"] = g.object(specSchema)
	}
	if g.oneIn(4) {
		thing = jsonvalue.With(thing, g.object(object{
			"additionalProperties": object{"type": "string"},
		}), "metadata", "labels")
	}
	return thing
}
