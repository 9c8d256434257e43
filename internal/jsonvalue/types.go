package jsonvalue

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Decoded returns a Go value that can hold keys, such as a map[string]string or a
// struct, as a server would decode its JSON. It does not look within a
// map[string]any or a []any, and leaves a value that has no JSON as it is.
func Decoded(value any) any {
	switch value.(type) {
	case nil, string, bool, map[string]any, []any:
		return value
	}
	if IsNumber(value) {
		return value
	}
	var decoded any
	if encoded, err := json.Marshal(value); err != nil || kjson.Unmarshal(encoded, &decoded) != nil {
		return value
	}
	return decoded
}

// TypeName describes a value without giving it away, as in "want a string, found a list".
func TypeName(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	}
	return "a number"
}

// Clone returns a deep copy of decoded JSON.
func Clone(value any) any {
	switch given := value.(type) {
	case map[string]any:
		if len(given) == 0 && given != nil {
			return map[string]any{}
		}
		out := maps.Clone(given)
		for key, child := range given {
			switch child.(type) {
			case map[string]any, []any:
				out[key] = Clone(child)
			}
		}
		return out
	case []any:
		out := slices.Clone(given)
		for i, item := range given {
			out[i] = Clone(item)
		}
		return out
	}
	return value
}

// Copy returns a deep copy of a Go value, as a server would decode its JSON: every
// whole number is an int64, and every map a map[string]any.
func Copy(value any) (any, error) { return copyAt(value, 0) }

func copyAt(value any, depth int) (_ any, err error) {
	const maxDepth = 10000
	if depth > maxDepth {
		return nil, errors.New("it is nested too deeply")
	}
	switch given := value.(type) {
	case nil, string, bool, int64:
		return value, nil
	case map[string]any:
		out := maps.Clone(given)
		for key, child := range given {
			switch child.(type) {
			case string, bool, int64:
				continue
			}
			out[key], err = copyAt(child, depth+1)
			if err != nil {
				return nil, err
			}
		}
		return nullIf(given == nil, out), nil
	case []any:
		out := make([]any, len(given))
		for i, item := range given {
			out[i], err = copyAt(item, depth+1)
			if err != nil {
				return nil, err
			}
		}
		return nullIf(given == nil, out), nil
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	var decoded any
	err = kjson.Unmarshal(encoded, &decoded)
	return decoded, err
}

func nullIf(null bool, value any) any {
	if null {
		return nil
	}
	return value
}
