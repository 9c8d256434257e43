package pathtext

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// A Hint returns the map that an object has at a path, or nil.
type Hint func(fieldpath.Path) map[string]any

// Parse reads a path, written as in conflicts, and checks it against a schema. The key of a map may hold dots, so the
// text alone does not always say where a key ends. Where the schema leaves that open too, a key that hint has wins.
// hint may be nil.
func Parse(root *mergeschema.Node, hint Hint, text string) (fieldpath.Path, error) {
	if !strings.HasPrefix(text, ".") {
		return nil, fmt.Errorf("%q is no path: a path begins with a dot, as .spec.replicas does", text)
	}
	path, err := parse(nil, root, hint, text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", text, err)
	}
	return path, nil
}

// parse reads the rest of a path, which has led to node so far.
func parse(path fieldpath.Path, node *mergeschema.Node, hint Hint, rest string) (fieldpath.Path, error) {
	if rest == "" {
		return path, nil
	}
	var present map[string]any
	if hint != nil {
		present = hint(path)
	}
	element, after, err := parseElement(node, present, rest)
	if err != nil {
		return nil, fmt.Errorf("%s %w", cmp.Or(path.String(), "the object"), err)
	}
	return parse(append(path, element), NodeAt(node, element), hint, after)
}

// parseElement returns an error that continues the name of the parent.
func parseElement(node *mergeschema.Node, hint map[string]any, text string) (fieldpath.PathElement, string, error) {
	var element fieldpath.PathElement
	switch {
	case node.Map == nil && node.List == nil:
		return element, "", errors.New("is a scalar, which has no parts")
	case text[0] == '[' && node.List != nil && node.List.Atomic, text[0] == '.' && node.Map != nil && node.Map.Atomic:
		return element, "", errors.New("is atomic, so it is owned and unset only as a whole")
	case text[0] == '[' && node.List != nil:
		return parseItem(node.List, text)
	case text[0] == '.' && node.Map != nil:
		name, err := parseName(node.Map, hint, text[1:])
		return fieldpath.PathElement{FieldName: &name}, text[1+len(name):], err
	case node.Map != nil:
		return element, "", errors.New("is not a list, so a dot and a field's name must follow it")
	}
	return element, "", fmt.Errorf("is a list, so an item must follow it, such as %s", exampleItem(node.List))
}

// nameEnds returns the places at which a name that text begins with may end, from the first to the last.
func nameEnds(text string) (ends []int) {
	for i := range len(text) {
		if i > 0 && (text[i] == '.' || text[i] == '[') {
			ends = append(ends, i)
		}
	}
	return append(ends, len(text))
}

func parseName(t *mergeschema.Map, hint map[string]any, text string) (string, error) {
	if text == "" {
		return "", errors.New("is followed by a dot, and by no name")
	}
	ends := nameEnds(text)
	for _, end := range slices.Backward(ends) {
		_, isPresent := hint[text[:end]]
		isLeaf := t.Entry == nil || t.Entry.Map == nil && t.Entry.List == nil
		if t.Fields[text[:end]] != nil || isPresent && t.Entry != nil && (!isLeaf || end == len(text)) {
			return text[:end], nil
		}
	}
	first := text[:ends[0]]
	if t.Entry == nil {
		return "", fmt.Errorf("has no field %q%s", first, suggestion(t, first))
	}
	return entryName(t.Entry.Node, text, ends), nil
}

// entryName returns the shortest key after which the text goes on as the path of an entry can, or nearly can.
func entryName(entry *mergeschema.Node, text string, ends []int) string {
	for _, end := range ends[:len(ends)-1] {
		rest := text[end:]
		if rest[0] == '[' && entry.List != nil {
			return text[:end]
		}
		if rest[0] != '.' || entry.Map == nil || len(rest) == 1 {
			continue
		}
		next := rest[1:][:nameEnds(rest[1:])[0]]
		if _, distance := nearestField(entry.Map, next); entry.Map.Entry != nil || distance <= 2 {
			return text[:end]
		}
	}
	return text
}

func suggestion(t *mergeschema.Map, name string) string {
	if nearest, _ := nearestField(t, name); nearest != "" {
		return fmt.Sprintf("; the nearest is %q", nearest)
	}
	return ""
}

func nearestField(t *mergeschema.Map, name string) (nearest string, distance int) {
	distance = math.MaxInt
	for _, field := range slices.Sorted(maps.Keys(t.Fields)) {
		if d := editDistance(strings.ToLower(name), strings.ToLower(field)); d < distance {
			nearest, distance = field, d
		}
	}
	return nearest, distance
}

// editDistance is Levenshtein's.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			best := min(diagonal, row[j]+1, row[j+1]+1)
			diagonal = row[j+1]
			row[j+1] = best
		}
	}
	return row[len(b)]
}
