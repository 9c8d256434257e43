package report

import (
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/shape"
)

// content returns an object without the metadata that every write changes.
func content(object map[string]any) map[string]any {
	for _, name := range []string{"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"} {
		object = jsonvalue.With(object, nil, "metadata", name)
	}
	return object
}

// A differ lists what differs between two objects, under the keys that lead to it.
type differ struct{ rows []row }

func (d *differ) whole(sign byte, depth int, label string, value any) {
	d.rows = appendValue(d.rows, sign, depth, label, value, nil)
}

func (d *differ) fields(depth int, node *shape.Node, before, after map[string]any) {
	both := map[string]any{}
	maps.Copy(both, before)
	maps.Copy(both, after)
	for _, key := range sortedKeys(both) {
		old, was := before[key]
		value, is := after[key]
		switch label := flow(key) + ":"; {
		case !was:
			d.whole('+', depth, label, value)
		case !is:
			d.whole('-', depth, label, old)
		default:
			d.value(depth, label, fieldset.NodeAt(node, fieldpath.PathElement{FieldName: &key}), old, value)
		}
	}
}

func (d *differ) value(depth int, label string, node *shape.Node, before, after any) {
	head, start := row{sign: ' ', depth: depth, text: label}, len(d.rows)
	switch {
	case jsonvalue.Equal(before, after):
	case len(jsonvalue.MapAt(before)) > 0 && len(jsonvalue.MapAt(after)) > 0:
		d.rows = append(d.rows, head)
		d.fields(depth+1, node, jsonvalue.MapAt(before), jsonvalue.MapAt(after))
	case len(jsonvalue.ListAt(before)) > 0 && len(jsonvalue.ListAt(after)) > 0:
		d.rows = append(d.rows, head)
		if d.items(depth+1, node, jsonvalue.ListAt(before), jsonvalue.ListAt(after)); len(d.rows) == start+1 {
			d.rows = append(d.rows, row{sign: '~', depth: depth + 1, text: "# the order of the items changes"})
		}
	case textLines(before) != nil && textLines(after) != nil && !slices.Equal(textLines(before), textLines(after)):
		head.text += " |"
		d.rows = append(d.rows, head)
		d.lines(depth+1, textLines(before), textLines(after))
	default:
		d.whole('-', depth, label, before)
		d.whole('+', depth, label, after)
	}
}

// items pairs the items of a keyed list by their keys, and others by their whole value.
func (d *differ) items(depth int, node *shape.Node, before, after []any) {
	var keys []string
	if node != nil && node.List != nil {
		keys, node = node.List.KeyNames, node.List.Item
	}
	identify := func(item any) (string, map[string]any) {
		if keys == nil {
			return flow(item), nil
		}
		identity := map[string]any{}
		for _, key := range keys {
			identity = jsonvalue.With(identity, jsonvalue.At(item, key), key)
		}
		return flow(identity), identity
	}
	waiting := map[string][]int{}
	for i, item := range after {
		name, _ := identify(item)
		waiting[name] = append(waiting[name], i)
	}
	paired := make([]bool, len(after))
	for _, old := range before {
		name, identity := identify(old)
		if len(waiting[name]) == 0 {
			d.whole('-', depth, "-", old)
			continue
		}
		i := waiting[name][0]
		if paired[i], waiting[name] = true, waiting[name][1:]; !jsonvalue.Equal(old, after[i]) {
			d.whole(' ', depth, "-", identity)
			d.fields(depth+1, node, jsonvalue.MapAt(old), jsonvalue.MapAt(after[i]))
		}
	}
	for i, item := range after {
		if !paired[i] {
			d.whole('+', depth, "-", item)
		}
	}
}

// lines shows what lies between the common start and the common end of two texts.
func (d *differ) lines(depth int, before, after []string) {
	start, end := 0, 0
	for start < min(len(before), len(after)) && before[start] == after[start] {
		start++
	}
	for start+end < min(len(before), len(after)) && before[len(before)-1-end] == after[len(after)-1-end] {
		end++
	}
	add := func(sign byte, lines []string) {
		for _, line := range lines {
			d.rows = append(d.rows, row{sign: sign, depth: depth, text: line})
		}
	}
	const context = 2
	add(' ', before[max(start-context, 0):start])
	add('-', before[start:len(before)-end])
	add('+', after[start:len(after)-end])
	add(' ', after[len(after)-end:][:min(end, context)])
}

func (p *Printer) diff(root *shape.Node, before, after map[string]any) {
	var d differ
	d.fields(0, root, content(before), content(after))
	for _, r := range d.rows {
		p.line(map[byte]style{'+': green, '-': red, '~': yellow, ' ': faint}[r.sign], "  %c %v", r.sign, r)
	}
}
