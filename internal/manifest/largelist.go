package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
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

// A largeJSON reads values of which only the compacted items of Lists may be too many to hold as text.
type largeJSON struct {
	decoder *json.Decoder
	// allowance stops the decoder within a value that no indentation could account for.
	allowance *io.LimitedReader
}

func (q *queue) addLargeJSON(start piece, text io.Reader) error {
	if err := q.flush(); err != nil {
		return err
	}
	values := largeJSON{allowance: &io.LimitedReader{R: text}}
	values.decoder = json.NewDecoder(values.allowance)
	group := []Document{}
	document := Document{Place: place(start.name, start.line), Source: start.source}
	for {
		fields, items, err := values.object()
		switch {
		case errors.Is(err, io.EOF):
			q.keep(piece{text: []byte("{}")}, group) // JSON has no format to keep.
			return nil
		case values.allowance.N <= 0:
			return tooLarge(start)
		case err != nil:
			return fmt.Errorf("%s: a document of this size that starts with { must be JSON: %w", document.Place, err)
		}
		list := envelope{
			APIVersion: fields["apiVersion"],
			Kind:       fields["kind"],
			Metadata:   fields["metadata"],
			Items:      view("[]"),
		}
		if _, isList := list.itemKind(); isList && items != nil {
			group, err = list.flatten(group, document, items)
		} else {
			group, err = flatten(group, Document{
				Place:  document.Place,
				Source: document.Source,
				JSON:   rejoin(fields, items),
			})
		}
		if err != nil {
			return err
		}
	}
}

// object returns the next object's fields and, apart, what its list of items holds. The error is io.EOF only if there
// is no other.
func (j largeJSON) object() (fields map[string]json.RawMessage, items []view, err error) {
	j.allow()
	opening, err := j.decoder.Token()
	if err != nil {
		return nil, nil, err
	}
	if opening != json.Delim('{') {
		return nil, nil, errors.New("want an object")
	}
	fields = map[string]json.RawMessage{}
	for err == nil && j.decoder.More() {
		var key json.Token
		key, err = j.decoder.Token()
		if name, isName := key.(string); name == "items" {
			items, err = j.list()
		} else if isName {
			fields[name], err = j.value()
		}
	}
	if err == nil {
		_, err = j.decoder.Token()
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return fields, items, err
}

func (j largeJSON) value() ([]byte, error) {
	var value view
	if err := j.decoder.Decode(&value); err != nil {
		return nil, err
	}
	return compact(value), nil
}

// rejoin writes an object that has turned out to be no List.
func rejoin(fields map[string]json.RawMessage, items []view) []byte {
	if items != nil {
		list := make([]json.RawMessage, len(items))
		for i, item := range items {
			list[i] = json.RawMessage(item)
		}
		fields["items"], _ = json.Marshal(list) // They have been decoded.
	}
	text, _ := json.Marshal(fields)
	return text
}

func (j largeJSON) allow() { j.allowance.N = 4 * MaxObjectSize }

func (j largeJSON) list() (items []view, err error) {
	opening, err := j.decoder.Token()
	switch {
	case err != nil || opening == nil:
		return []view{}, err
	case opening != json.Delim('['):
		return nil, errors.New("items must be a list")
	}
	for items = []view{}; j.decoder.More(); {
		j.allow()
		item, err := j.value()
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err = j.decoder.Token()
	return items, err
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
