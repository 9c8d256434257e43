package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ssa-sim/ssa-sim/internal/jsoncodec"
)

// A largeJSON reads values of which only the compacted items of Lists may be too many to hold as text.
type largeJSON struct {
	decoder *jsontext.Decoder
	// allowance stops the decoder within a value that no indentation could account for.
	allowance *io.LimitedReader
}

func (q *queue) addLargeJSON(start piece, text io.Reader) error {
	if err := q.flush(); err != nil {
		return err
	}
	values := largeJSON{allowance: &io.LimitedReader{R: text}}
	values.decoder = jsoncodec.NewDecoder(values.allowance)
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
	opening, err := j.decoder.ReadToken()
	if err != nil {
		return nil, nil, err
	}
	if opening.Kind() != '{' {
		return nil, nil, errors.New("want an object")
	}
	fields = map[string]json.RawMessage{}
	for {
		key, err := j.decoder.ReadToken()
		if err != nil || key.Kind() == '}' {
			return fields, items, err
		}
		if name := key.String(); name == "items" {
			items, err = j.list()
		} else {
			fields[name], err = j.value()
		}
		if err != nil {
			return nil, nil, err
		}
	}
}

func (j largeJSON) value() ([]byte, error) {
	value, err := j.decoder.ReadValue()
	if err != nil {
		return nil, err
	}
	return jsoncodec.Compact(value), nil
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
	opening, err := j.decoder.ReadToken()
	switch {
	case err != nil || opening.Kind() == 'n':
		return []view{}, err
	case opening.Kind() != '[':
		return nil, errors.New("items must be a list")
	}
	for items = []view{}; j.decoder.PeekKind() != ']'; {
		j.allow()
		item, err := j.value()
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err = j.decoder.ReadToken()
	return items, err
}
