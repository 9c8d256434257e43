package pathtext

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// Resolve finds a path, written as in conflicts, among those that object has.
// Keys may hold dots and brackets, so it renders candidates and does not split.
func Resolve(object any, written string) (fieldpath.Path, bool) {
	if written == "" {
		return fieldpath.Path{}, true
	}
	for element, child := range candidates(object, written) {
		if rest, ok := strings.CutPrefix(written, element.String()); ok {
			if path, found := Resolve(child, rest); found {
				return append(fieldpath.Path{element}, path...), true
			}
		}
	}
	return nil, false
}

// candidates yields the ways in which written might begin to name each child of parent.
func candidates(parent any, written string) func(func(fieldpath.PathElement, any) bool) {
	return func(yield func(fieldpath.PathElement, any) bool) {
		fields := jsonvalue.MapAt(parent)
		for _, name := range slices.Backward(slices.Sorted(maps.Keys(fields))) {
			if !yield(fieldpath.PathElement{FieldName: &name}, fields[name]) {
				return
			}
		}
		keys := keyNames(written)
		for i, item := range jsonvalue.ListAt(parent) {
			if !yield(fieldpath.PathElement{Index: &i}, item) || !yield(ItemElement(keys, item), item) {
				return
			}
		}
	}
}

// keyNames returns the names in a leading [a=1,b="x"], or nil.
func keyNames(written string) (names []string) {
	for strings.HasPrefix(written, "[") && names == nil || strings.HasPrefix(written, ",") {
		name, rest, found := strings.Cut(written[1:], "=")
		if !found || name == "" {
			break
		}
		names = append(names, name)
		if quoted, err := strconv.QuotedPrefix(rest); err == nil {
			written = rest[len(quoted):]
		} else {
			written = rest[max(strings.IndexAny(rest, ",]"), 0):]
		}
	}
	return names
}
