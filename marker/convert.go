package marker

import (
	"fmt"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// Convert returns config with all its markers in one syntax, escape.Value or
// escape.Prefix. Markers set to false, which say nothing, are left out, and
// escaped keys stay as they are.
func (e Editor) Convert(config map[string]any, to escape.Mode) (map[string]any, error) {
	if to != escape.Value && to != escape.Prefix {
		return nil, fmt.Errorf("markers can be converted to value or prefix, not to %v", to)
	}
	if _, err := e.List(config); err != nil {
		return nil, err
	}
	return converter{e.Syntax, to}.object(config, e.root()), nil
}

type converter struct {
	from escape.Syntax
	to   escape.Mode
}

func (c converter) object(object map[string]any, p position) map[string]any {
	out := make(map[string]any, len(object))
	for key, value := range object {
		switch role, name, _ := Read(c.from, key, value); {
		case role == UnsetsField, role == Data && IsValue(c.from, value):
			markField(out, name, p, c.from, c.to)
		case role == Data:
			// A map of nothing but false markers is not created, and {} would be.
			if converted := c.value(value, p.field(name)); jsonvalue.Len(converted) > 0 || jsonvalue.Len(value) == 0 {
				out[key] = converted
			}
		}
	}
	return out
}

func (c converter) value(value any, p position) any {
	switch value := value.(type) {
	case map[string]any:
		return c.object(value, p)
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			if out[i] = c.value(item, p.item()); IsItem(c.from, item) {
				out[i] = markItem(jsonvalue.MapAt(out[i]), c.to)
			} else if member, ok := silentSetMember(c.from, item); ok && (p.list() == nil || p.list().Keys == nil) {
				out[i] = member
			}
		}
		return out
	}
	return value
}
