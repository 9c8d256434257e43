package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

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
	values.decoder = json.NewDecoder(&unindented{text: values.allowance})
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

// An unindented text has no spaces at the starts of its lines. They are two thirds of what kubectl prints, and the
// decoder would scan each three times. No string loses any, since none holds the end of a line.
type unindented struct {
	text        io.Reader
	atLineStart bool
}

func (u *unindented) Read(buffer []byte) (int, error) {
	n, err := u.text.Read(buffer)
	kept := buffer[:0]
	for line := range bytes.Lines(buffer[:n]) {
		if u.atLineStart {
			line = bytes.TrimLeft(line, " ")
		}
		u.atLineStart = len(line) == 0 || line[len(line)-1] == '\n'
		kept = append(kept, line...)
	}
	return len(kept), err
}
