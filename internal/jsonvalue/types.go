package jsonvalue

import (
	"encoding/json"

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
