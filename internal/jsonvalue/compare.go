// Package jsonvalue compares and edits decoded JSON without changing it.
package jsonvalue

import (
	"maps"
	"reflect"
	"slices"
)

// Same reports, in constant time, whether a and b are one and the same map or
// list, or equal scalars of one type. Copy-on-write edits keep it true for
// whatever they leave alone.
func Same(a, b any) bool {
	switch a := a.(type) {
	case string:
		b, ok := b.(string)
		return ok && a == b
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && SameMap(a, b)
	case []any:
		b, ok := b.([]any)
		return ok && len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0])
	case nil, bool, int64, float64:
		return a == b
	}
	return reflect.DeepEqual(a, b)
}

// SameMap reports whether a and b are one map.
func SameMap(a, b map[string]any) bool {
	return len(a) == len(b) && reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}

// Equal compares as server-side apply does, to which 1 and 1.0 are one value.
func Equal(a, b any) bool { return equal(a, b, true) }

// EqualExcept is Equal for two maps, apart from what they have under some keys.
func EqualExcept(a, b map[string]any, keys ...string) bool {
	unmatched := len(b) - len(a)
	for _, key := range keys {
		if _, ok := a[key]; ok {
			unmatched++
		}
		if _, ok := b[key]; ok {
			unmatched--
		}
	}
	if unmatched != 0 {
		return false
	}
	for key, x := range a {
		if y, ok := b[key]; !slices.Contains(keys, key) && (!ok || !Equal(x, y)) {
			return false
		}
	}
	return true
}

// Identical is Equal, except that numbers of different types differ.
func Identical(a, b any) bool { return equal(a, b, false) }

func equal(a, b any, acrossNumberTypes bool) bool {
	if Same(a, b) {
		return true
	}
	equalItems := func(x, y any) bool { return equal(x, y, acrossNumberTypes) }
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, equalItems)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, equalItems)
	}
	return acrossNumberTypes && equalNumbers(reflect.ValueOf(a), reflect.ValueOf(b))
}

func equalNumbers(a, b reflect.Value) bool {
	if a.CanInt() && b.CanInt() {
		return a.Int() == b.Int()
	}
	x, xOK := asFloat(a)
	y, yOK := asFloat(b)
	return xOK && yOK && x == y
}

func asFloat(v reflect.Value) (float64, bool) {
	switch {
	case v.CanInt():
		return float64(v.Int()), true
	case v.CanUint():
		return float64(v.Uint()), true
	case v.CanFloat():
		return v.Float(), true
	}
	return 0, false
}

// IsNumber accepts the Go types that hand-written objects hold, beside the
// int64 and float64 of decoded ones.
func IsNumber(v any) bool {
	switch v.(type) {
	case int64, float64, int, int32, int16, int8, uint, uint32, uint16, uint8, float32:
		return true
	}
	return false
}

// Len returns the size of a map or list, and 0 for anything else.
func Len(v any) int {
	switch v := v.(type) {
	case map[string]any:
		return len(v)
	case []any:
		return len(v)
	}
	return 0
}

// IsEmpty reports whether v is a map or a list with nothing in it.
func IsEmpty(v any) bool {
	switch v.(type) {
	case map[string]any, []any:
		return Len(v) == 0
	}
	return false
}
