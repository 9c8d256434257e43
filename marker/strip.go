package marker

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ssa-sim/ssa-sim/escape"
)

// Strip returns the values that config sets: a copy without its markers, and
// without the maps and lists that held nothing else. Escaped keys lose a prefix,
// as they do in an apply.
func Strip(syntax escape.Syntax, config map[string]any) (map[string]any, error) {
	out := make(map[string]any, len(config))
	for _, key := range slices.Sorted(maps.Keys(config)) {
		role, name, err := Read(syntax, key, config[key])
		if err != nil {
			return nil, fmt.Errorf(".%s: %w", key, err)
		}
		if role != Data || IsValue(syntax, config[key]) {
			continue
		}
		value, kept, err := stripValue(syntax, config[key])
		if err != nil {
			return nil, fmt.Errorf(".%s%w", key, err)
		}
		if kept {
			out[name] = value
		}
	}
	return out, nil
}

func stripValue(syntax escape.Syntax, value any) (stripped any, kept bool, err error) {
	switch value := value.(type) {
	case map[string]any:
		out, err := Strip(syntax, value)
		return out, len(out) > 0 || len(value) == 0, err
	case []any:
		out := make([]any, 0, len(value))
		for i, item := range value {
			if IsItem(syntax, item) {
				continue
			}
			plain, _, err := stripValue(syntax, item)
			if err != nil {
				return nil, false, fmt.Errorf("[%d]%w", i, err)
			}
			if member, ok := silentSetMember(syntax, item); ok {
				plain = member
			}
			out = append(out, plain)
		}
		return out, len(out) > 0 || len(value) == 0, nil
	}
	return value, true, nil
}

// silentSetMember recognises {value: x, unset_k8s_io: false}. Without a schema
// it cannot be told from an item of a list that is keyed by a field named value.
func silentSetMember(syntax escape.Syntax, item any) (any, bool) {
	object, _ := item.(map[string]any)
	member, named := object[SetMember]
	return member, named && len(object) == 2 && holds(syntax, object, escape.ItemKey, Silent)
}
