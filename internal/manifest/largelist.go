package manifest

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sync"

	sigsjson "sigs.k8s.io/json"
)

// splitList cuts a large YAML List into its items. Parsed whole, a cluster's dump would take
// one core and thirty times its size in memory. It leaves any other document whole.
func splitList(whole piece) []piece {
	const worthSplitting = 1 << 20
	if len(whole.text) < worthSplitting {
		return []piece{whole}
	}
	var items []piece
	err := cutItems(whole, bytes.NewReader(whole.text), func(item ...piece) error {
		items = append(items, item...)
		return nil
	})
	anchors := sync.OnceValue(func() map[string]bool { return anchorsIn(whole.text) })
	if err != nil || slices.ContainsFunc(items, func(item piece) bool { return borrows(item.text, anchors) }) {
		return []piece{whole}
	}
	return items
}

// addLarge reads a document that is too large for one object, as the rest of it arrives.
func (q *queue) addLarge(start piece, rest io.Reader) error {
	if text := start.text[len(preamble.Find(start.text)):]; bytes.HasPrefix(text, []byte("{")) {
		return q.addLargeJSON(start, io.MultiReader(bytes.NewReader(text), rest))
	}
	return cutItems(start, io.MultiReader(bytes.NewReader(start.text), rest), q.add)
}

func tooLarge(p piece) error {
	return fmt.Errorf("%s: %w (a larger List must be JSON, or YAML with a dash before each item)",
		place(p.name, p.line), errTooLarge)
}

// cutItems hands on each item of a YAML List. Only at the end can it tell, by an error, that the text is no List.
func cutItems(list piece, text io.Reader, emit func(...piece) error) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, MaxObjectSize)
	var envelope []byte
	item := piece{name: list.name, item: true}
	inItems, dashAt := false, -1
	for number := list.line; lines.Scan(); number++ {
		line := lines.Bytes()
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		switch {
		case inItems && startsItem(content, indent, dashAt):
			if err := emitUnlessEmpty(item, emit); err != nil {
				return err
			}
			dashAt = indent
			item.line = number
			item.text = appendLine(make([]byte, 0, min(len(item.text), 1<<16)), line)
		case inItems && continuesItem(content, indent, dashAt):
			if dashAt >= 0 {
				item.text = appendLine(item.text, line)
			}
		default:
			inItems = dashAt < 0 && itemsKey.Match(line)
			envelope = appendLine(envelope, line)
		}
		if max(len(item.text), len(envelope)) > MaxObjectSize {
			return tooLarge(list)
		}
	}
	if lines.Err() != nil || item.text == nil || !isEmptyList(envelope) {
		return tooLarge(list)
	}
	return emit(item)
}

var itemsKey = regexp.MustCompile(`^items:(?:\s*$|\s+#)`)

func appendLine(text, line []byte) []byte { return append(append(text, line...), '\n') }

// isEmptyList reports whether YAML is a List, from which no item has been left uncut.
func isEmptyList(text []byte) bool {
	var list envelope
	values, err := Reader{}.toJSON(piece{text: text})
	if err != nil || len(values) != 1 || sigsjson.UnmarshalCaseSensitivePreserveInts(values[0], &list) != nil {
		return false
	}
	kind, isList := list.itemKind()
	return isList && kind == "" && string(list.Items) == "null"
}

var alias = regexp.MustCompile(`(?:[-:?] +|[\[{,] *)\*([\w.-]+)`)

// borrows reports whether an item may refer to an anchor elsewhere in its document.
func borrows(item []byte, anchors func() map[string]bool) bool {
	if bytes.IndexByte(item, '*') < 0 {
		return false
	}
	for line := range bytes.Lines(item) {
		if bytes.IndexByte(line, '*') < 0 {
			continue
		}
		for _, match := range alias.FindAllSubmatch(line, -1) {
			if name := "&" + string(match[1]); !bytes.Contains(item, []byte(name)) && anchors()[name] {
				return true
			}
		}
	}
	return false
}

var anchor = regexp.MustCompile(`&[\w.-]+`)

func anchorsIn(document []byte) map[string]bool {
	names := map[string]bool{}
	for _, name := range anchor.FindAll(document, -1) {
		names[string(name)] = true
	}
	return names
}

// startsItem reports a line with a dash in the column of the items, which is negative before the first.
func startsItem(content []byte, indent, dashAt int) bool {
	hasDash := string(content) == "-" || bytes.HasPrefix(content, []byte("- "))
	return hasDash && (dashAt < 0 || indent == dashAt)
}

func continuesItem(content []byte, indent, dashAt int) bool {
	return len(content) == 0 || content[0] == '#' || dashAt >= 0 && indent > dashAt
}

func emitUnlessEmpty(item piece, emit func(...piece) error) error {
	if item.text == nil {
		return nil
	}
	return emit(item)
}
