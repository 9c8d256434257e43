package escape

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// Escape returns a copy of object in which every reserved or escaped key, at
// any depth, has one more prefix. Applying the copy stores object as it is,
// so each call lets markers pass through one more apply.
func (s Syntax) Escape(object map[string]any) map[string]any {
	escaped, _ := renameKeys(object, s.EscapeKey) // EscapeKey never makes two keys alike.
	return escaped
}

// Unescape is the inverse of Escape. It fails if an object holds a marker
// beside the escaped form of the same key, since one of them would be lost.
func (s Syntax) Unescape(object map[string]any) (map[string]any, error) {
	return renameKeys(object, s.UnescapeKey)
}

func renameKeys(object map[string]any, rename func(string) string) (map[string]any, error) {
	out := make(map[string]any, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		name := rename(key)
		if _, taken := out[name]; taken {
			return nil, fmt.Errorf(
				".%s: this key stands beside its escaped form, and unescaping would lose one of them", name)
		}
		value, err := renameWithin(object[key], rename)
		if err != nil {
			return nil, fmt.Errorf(".%s%w", key, err)
		}
		out[name] = value
	}
	return out, nil
}

func renameWithin(value any, rename func(string) string) (any, error) {
	switch value := jsonvalue.Decoded(value).(type) {
	case map[string]any:
		return renameKeys(value, rename)
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			var err error
			out[i], err = renameWithin(item, rename)
			if err != nil {
				return nil, fmt.Errorf("[%d]%w", i, err)
			}
		}
		return out, nil
	}
	return value, nil
}
