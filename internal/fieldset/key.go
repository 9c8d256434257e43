package fieldset

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

const fieldTag = "f:"

// FieldKey returns the key of a field or map entry.
func FieldKey(name string) string { return fieldTag + name }

// AppendFieldKey appends the key of a field or map entry.
func AppendFieldKey(buffer []byte, name string) []byte {
	return append(append(buffer, fieldTag...), name...)
}

// FieldName is the inverse of FieldKey.
func FieldName(key string) (string, bool) { return strings.CutPrefix(key, fieldTag) }

// CheckItemKey says, in the server's words, why an item of a set or keyed list has no key.
func CheckItemKey(list *mergeschema.List, item any) error {
	fields, isMap := item.(map[string]any)
	if len(list.Keys) == 0 {
		_, isList := item.([]any)
		switch {
		case item == nil:
			return errors.New("associative list without keys has an element that's an explicit null")
		case isMap:
			return errors.New("associative list without keys has an element that's a map type")
		case isList:
			return errors.New("not supported: associative list with lists as elements")
		}
		return nil
	}
	if item == nil {
		return errors.New("associative list with keys may not have a null element")
	} else if !isMap {
		return errors.New("associative list with keys may not have non-map elements")
	}
	for _, key := range list.Keys {
		if key.Default != nil {
			return nil
		}
		if _, present := fields[key.Name]; present {
			return nil
		}
	}
	return fmt.Errorf("associative list with keys has an element that omits all key fields %q (and doesn't have "+
		"default values for any key fields)", list.KeyNames)
}

// AppendItemKey appends the key of an item of a set or keyed list.
func AppendItemKey(buffer []byte, list *mergeschema.List, item any) ([]byte, error) {
	if len(list.Keys) == 0 {
		if err := CheckItemKey(list, item); err != nil {
			return buffer, err
		}
		return appendJSON(append(buffer, "v:"...), item), nil
	}
	fields, isMap := item.(map[string]any)
	out, separator := append(buffer, "k:"...), byte('{')
	for _, key := range list.Keys {
		given, present := fields[key.Name]
		if !present {
			given = key.Default
			if given == nil {
				continue
			}
		}
		out = appendJSON(append(appendString(append(out, separator), key.Name), ':'), given)
		separator = ','
	}
	if !isMap || separator == '{' {
		return buffer, CheckItemKey(list, item)
	}
	return append(out, '}'), nil
}

func appendJSON(buffer []byte, v any) []byte {
	switch v := v.(type) {
	case string:
		return appendString(buffer, v)
	case int64:
		return strconv.AppendInt(buffer, v, 10)
	case float64:
		if v == 0 { // of either sign
			return append(buffer, '0')
		}
	}
	return appendAsServer(buffer, v)
}

func appendString(buffer []byte, s string) []byte {
	if plainLength(s) < len(s) {
		return appendAsServer(buffer, s)
	}
	return append(append(append(buffer, '"'), s...), '"')
}

// appendAsServer leaves escapes and floats to the library that servers use. A
// value that is not JSON comes out empty, and is refused by validation.
func appendAsServer(buffer []byte, v any) []byte {
	switch v.(type) {
	case nil, string, bool, []any, map[string]any:
	default:
		if !jsonvalue.IsNumber(v) {
			return buffer
		}
	}
	text, _ := value.ToJSON(value.NewValueInterface(v))
	return append(buffer, text...)
}

// plain marks the bytes that every JSON writer leaves as they are.
var plain = func() (table [256]bool) {
	for c := ' '; c <= '~'; c++ {
		table[c] = !strings.ContainsRune(`"\<>&`, c)
	}
	return table
}()

func plainLength(s string) int {
	for i := range len(s) {
		if !plain[s[i]] {
			return i
		}
	}
	return len(s)
}

// canonicalKey rewrites a key as this package writes it, so that keys that mean
// the same are the same string. It returns "" for a sort of key that servers skip.
func canonicalKey(key string) (string, error) {
	if isPlainKey(key) {
		return key, nil
	}
	element, err := fieldpath.DeserializePathElement(key)
	if errors.Is(err, fieldpath.ErrUnknownPathElementType) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("key %q: %w", key, err)
	}
	return KeyOf(element), nil
}

// KeyOf returns the key of a path element.
func KeyOf(element fieldpath.PathElement) string {
	switch {
	case element.FieldName != nil:
		return FieldKey(*element.FieldName)
	case element.Value != nil:
		return string(appendJSON([]byte("v:"), (*element.Value).Unstructured()))
	case element.Key != nil:
		key := []byte("k:{")
		for i, field := range *element.Key {
			if i > 0 {
				key = append(key, ',')
			}
			key = appendJSON(append(appendString(key, field.Name), ':'), field.Value.Unstructured())
		}
		return string(append(key, '}'))
	case element.Index != nil:
		return "i:" + strconv.Itoa(*element.Index)
	}
	return ""
}

// isPlainKey recognises, without allocating, the usual keys: those with sorted
// names, plain strings and integers.
func isPlainKey(key string) bool {
	if strings.HasPrefix(key, fieldTag) {
		return true
	}
	if rest, ok := strings.CutPrefix(key, "v:"); ok {
		return rest != "" && plainScalarLength(rest) == len(rest)
	}
	rest, ok := strings.CutPrefix(key, "k:{")
	for previous := ""; ok; {
		n := plainScalarLength(rest)
		if n == 0 || rest[0] != '"' || rest[1:n-1] <= previous || !strings.HasPrefix(rest[n:], ":") {
			return false
		}
		previous = rest[1 : n-1]
		rest = rest[n+1:]
		n = plainScalarLength(rest)
		if n == 0 {
			return false
		}
		if rest[n:] == "}" {
			return true
		}
		rest, ok = strings.CutPrefix(rest[n:], ",")
	}
	return false
}

// plainScalarLength measures the plain string or integer that s starts with, or returns 0.
func plainScalarLength(s string) int {
	if strings.HasPrefix(s, `"`) {
		if n := 1 + plainLength(s[1:]); n < len(s) && s[n] == '"' {
			return n + 1
		}
		return 0
	}
	digits := strings.TrimPrefix(s, "-")
	n := 0
	for n < len(digits) && digits[n] >= '0' && digits[n] <= '9' {
		n++
	}
	if n == 0 || n > len("9223372036854775807") || digits[0] == '0' && (n > 1 || s[0] == '-') {
		return 0
	}
	return n + len(s) - len(digits)
}
