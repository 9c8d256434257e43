package diff

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pmezard/go-difflib/difflib"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
	"github.com/ssa-sim/ssa-sim/typed"
)

// content returns an object without the metadata that every write changes.
func content(object map[string]any) map[string]any {
	metadata := jsonvalue.EditMap(jsonvalue.MapAt(object, "metadata"))
	for _, name := range []string{"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"} {
		metadata.Delete(name)
	}
	if !metadata.Changed() {
		return object
	}
	return jsonvalue.With(object, metadata.Map(), "metadata")
}

// A differ lists what differs between two objects, under the keys that lead to it.
type differ struct{ rows []Row }

func (d *differ) whole(sign byte, depth int, label string, value any) {
	d.rows = appendValue(d.rows, sign, depth, label, value, nil)
}

func (d *differ) fields(depth int, node *mergeschema.Node, before, after map[string]any) {
	differing := map[string]any{}
	for key, old := range before {
		if value, stays := after[key]; !stays || !jsonvalue.Equal(old, value) {
			differing[key] = nil
		}
	}
	for key := range after {
		if _, was := before[key]; !was {
			differing[key] = nil
		}
	}
	for _, key := range sortedKeys(differing) {
		old, was := before[key]
		value, is := after[key]
		label := Flow(key) + ":"
		switch {
		case !was:
			d.whole('+', depth, label, value)
		case !is:
			d.whole('-', depth, label, old)
		default:
			d.value(depth, label, pathtext.NodeAt(node, fieldpath.PathElement{FieldName: &key}), old, value)
		}
	}
}

func (d *differ) value(depth int, label string, node *mergeschema.Node, before, after any) {
	head := Row{Sign: ' ', Depth: depth, Text: label}
	switch {
	case jsonvalue.Equal(before, after):
	case len(jsonvalue.MapAt(before)) > 0 && len(jsonvalue.MapAt(after)) > 0:
		d.rows = append(d.rows, head)
		d.fields(depth+1, node, jsonvalue.MapAt(before), jsonvalue.MapAt(after))
	case len(jsonvalue.ListAt(before)) > 0 && len(jsonvalue.ListAt(after)) > 0:
		d.rows = append(d.rows, head)
		if node != nil && node.List != nil && node.List.KeyNames != nil {
			d.keyedItems(depth+1, node.List, jsonvalue.ListAt(before), jsonvalue.ListAt(after))
		} else {
			d.items(depth+1, pathtext.NodeAt(node, fieldpath.PathElement{}), jsonvalue.ListAt(before),
				jsonvalue.ListAt(after))
		}
	case textLines(before) != nil && textLines(after) != nil && !slices.Equal(textLines(before), textLines(after)):
		if was, is := blockHeader(before), blockHeader(after); was == is {
			d.rows = append(d.rows, Row{Sign: ' ', Depth: depth, Text: label + " " + is})
		} else {
			d.rows = append(d.rows,
				Row{Sign: '-', Depth: depth, Text: label + " " + was},
				Row{Sign: '+', Depth: depth, Text: label + " " + is})
		}
		d.lines(depth+1, textLines(before), textLines(after))
	case jsonvalue.Len(before) == 0 && jsonvalue.Len(after) == 0 && len(Flow(before)) > longValue &&
		textLines(after) == nil:
		from := firstDifference(Flow(before), Flow(after))
		d.rows = append(d.rows, Row{
			Sign:  '-',
			Depth: depth,
			Text:  label + " " + cut(Flow(before), from),
		}, Row{Sign: '+', Depth: depth, Text: label + " " + cut(Flow(after), from)})
		tail := func(v any) []rune { return []rune(Flow(v))[min(from+70, utf8.RuneCountInString(Flow(v))):] }
		if !strings.HasSuffix(Flow(before), string(tail(after))) {
			d.rows = append(d.rows, Row{Sign: '~', Depth: depth, Text: "# the rest differs too"})
		}
	default:
		d.whole('-', depth, label, before)
		d.whole('+', depth, label, after)
	}
}

// keyedItems pairs the items of a list by their keys.
func (d *differ) keyedItems(depth int, list *mergeschema.List, before, after []any) {
	identify := func(item any) (identity map[string]any) {
		for _, key := range list.KeyNames {
			identity = jsonvalue.With(identity, jsonvalue.At(item, key), key)
		}
		return identity
	}
	waiting := map[string][]int{}
	for i, item := range after {
		name := Flow(identify(item))
		waiting[name] = append(waiting[name], i)
	}
	paired := make([]bool, len(after))
	previous := -1
	reordered := false
	for _, old := range before {
		name := Flow(identify(old))
		if len(waiting[name]) == 0 {
			d.whole('-', depth, "-", old)
			continue
		}
		i := waiting[name][0]
		paired[i] = true
		waiting[name] = waiting[name][1:]
		reordered = reordered || i < previous
		previous = i
		if !jsonvalue.Equal(old, after[i]) {
			d.whole(' ', depth, "-", identify(old))
			d.fields(depth+1, list.Item, jsonvalue.MapAt(old), jsonvalue.MapAt(after[i]))
		}
	}
	order := make([]string, len(after))
	for i, item := range after {
		order[i] = Flow(identify(item))
		if !paired[i] {
			d.whole('+', depth, "-", item)
		}
	}
	if reordered {
		d.rows = append(d.rows, Row{
			Sign:  '~',
			Depth: depth,
			Text:  "# the order of the items changes, to " + cut(strings.Join(order, ", "), 0),
		})
	}
}

// contextLines is how many unchanged lines or items stand around a change.
const contextLines = 2

// hunks calls visit for each run of a diff, and writes a row for what lies between the hunks.
func (d *differ) hunks(depth int, before, after []string, visit func(difflib.OpCode)) {
	for i, hunk := range difflib.NewMatcher(before, after).GetGroupedOpCodes(contextLines) {
		if i > 0 || hunk[0].I1 > 0 {
			d.rows = append(d.rows, Row{Sign: ' ', Depth: depth, Text: "…"})
		}
		for _, run := range hunk {
			visit(run)
		}
	}
}

// items shows a list whose order matters. Where a map replaces a like one, it shows the fields that differ.
func (d *differ) items(depth int, node *mergeschema.Node, before, after []any) {
	was, is := make([]string, len(before)), make([]string, len(after))
	for i := range before {
		was[i] = Flow(before[i])
	}
	for i := range after {
		is[i] = Flow(after[i])
	}
	d.hunks(depth, was, is, func(run difflib.OpCode) {
		old, changed := before[run.I1:run.I2], after[run.J1:run.J2]
		for run.Tag == 'e' && len(old) > 0 {
			d.rows = append(d.rows, Row{Sign: ' ', Depth: depth, Text: "- " + Brief(old[0])})
			old = old[1:]
			changed = changed[1:]
		}
		for ; len(old) > 0 && len(changed) > 0 && alike(old[0], changed[0]); old, changed = old[1:], changed[1:] {
			d.rows = append(d.rows, Row{Sign: ' ', Depth: depth, Text: "- " + cut(Flow(common(old[0], changed[0])), 0)})
			d.fields(depth+1, node, jsonvalue.MapAt(old[0]), jsonvalue.MapAt(changed[0]))
		}
		for _, item := range old {
			d.whole('-', depth, "-", item)
		}
		for _, item := range changed {
			d.whole('+', depth, "-", item)
		}
	})
}

// common returns the fields that are the same in two maps.
func common(a, b any) map[string]any {
	same := map[string]any{}
	for key, value := range jsonvalue.MapAt(a) {
		if other, ok := jsonvalue.MapAt(b)[key]; ok && jsonvalue.Equal(value, other) {
			same[key] = value
		}
	}
	return same
}

// alike reports two maps that are better shown as one that changes.
func alike(a, b any) bool {
	if jsonvalue.MapAt(a) == nil || jsonvalue.MapAt(b) == nil {
		return false
	}
	return jsonvalue.Equal(jsonvalue.At(a, "name"), jsonvalue.At(b, "name"))
}

func (d *differ) lines(depth int, before, after []string) {
	add := func(sign byte, lines []string) {
		for _, line := range lines {
			d.rows = append(d.rows, Row{Sign: sign, Depth: depth, Text: line})
		}
	}
	d.hunks(depth, before, after, func(run difflib.OpCode) {
		if run.Tag == 'e' {
			add(' ', before[run.I1:run.I2])
			return
		}
		add('-', before[run.I1:run.I2])
		add('+', after[run.J1:run.J2])
	})
}

// Between returns the rows for what differs between two objects, of which the first may be nil. With a type, the items
// of a list are paired by their keys. The metadata that every write changes is left out.
func Between(t *typed.Type, before, after map[string]any) []Row {
	var root *mergeschema.Node
	if t != nil {
		root = (*mergeschema.Type)(t).Root()
	}
	var d differ
	d.fields(0, root, content(before), content(after))
	return d.rows
}

// Contrast returns two values on one line each, cut around where they differ.
func Contrast(a, b any) (first, second string) {
	from := firstDifference(Flow(a), Flow(b))
	return cut(Flow(a), from), cut(Flow(b), from)
}

// firstDifference counts the characters that two texts start with alike.
func firstDifference(a, b string) (n int) {
	for x, y := []rune(a), []rune(b); n < len(x) && n < len(y) && x[n] == y[n]; {
		n++
	}
	return n
}

// longValue is the length from which a changed value is cut around its difference.
const longValue = 240
