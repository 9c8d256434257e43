package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	sigsjson "sigs.k8s.io/json"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// envelope is what tells a List from an object that has a field named items.
type envelope struct {
	APIVersion json.RawMessage `json:"apiVersion"`
	Kind       json.RawMessage `json:"kind"`
	Metadata   json.RawMessage `json:"metadata"`
	Items      view            `json:"items"`
}

// A view is a RawMessage that is not copied, for a dump that may be a gigabyte.
type view []byte

func (v *view) UnmarshalJSON(data []byte) error {
	*v = data
	return nil
}

// itemKind returns "Pod" for a PodList and "" for a List.
func (e envelope) itemKind() (kind string, isList bool) {
	var meta struct{ Name string }
	if e.Items == nil || json.Unmarshal(e.Kind, &kind) != nil || json.Unmarshal(e.Metadata, &meta) == nil && meta.Name != "" {
		return "", false
	}
	return strings.CutSuffix(kind, "List")
}

// Flatten returns a document, or its items if it is a List.
func Flatten(document Document) ([]Document, error) { return flatten(nil, document) }

// flatten appends a document, or its items if it is a List.
func flatten(documents []Document, document Document) ([]Document, error) {
	if len(document.JSON) == 0 || string(document.JSON) == "null" {
		return documents, nil
	}
	var list envelope
	if sigsjson.UnmarshalCaseSensitivePreserveInts(document.JSON, &list) != nil {
		return nil, fmt.Errorf("%s: want an object, found %s", document.Place, TypeName(document.JSON))
	}
	kind, isList := list.itemKind()
	if !isList {
		if len(document.JSON) > MaxObjectSize {
			return nil, fmt.Errorf("%s: %w", document.Place, errTooLarge)
		}
		return append(documents, document), nil
	}
	var items []view
	err := json.Unmarshal(list.Items, &items)
	if err != nil {
		return nil, fmt.Errorf("%s: items must be a list", document.Place)
	}
	if documents == nil {
		documents = []Document{}
	}
	var compact bytes.Buffer
	for i, indented := range items {
		compact.Reset()
		_ = json.Compact(&compact, indented) // It has just been decoded.
		item := bytes.Clone(compact.Bytes())
		if kind != "" {
			item = withType(item, list.APIVersion, kind)
		}
		if documents, err = flatten(documents, Document{Place: fmt.Sprintf("%s: items[%d]", document.Place, i), JSON: item, Source: document.Source}); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

// withType completes an item of a typed list, which a server sends without
// apiVersion and kind.
func withType(item, apiVersion json.RawMessage, kind string) json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(item, &fields) != nil || fields == nil || fields["kind"] != nil {
		return item
	}
	fields["apiVersion"] = apiVersion
	fields["kind"], _ = json.Marshal(kind)
	item, _ = json.Marshal(fields)
	return item
}

var alias = regexp.MustCompile(`(?:[-:?] +|[\[{,] *)\*([\w.-]+)`)

// borrows reports whether an item may refer to an anchor elsewhere in its document.
func borrows(item []byte, anchors func() map[string]bool) bool {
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

// splitList cuts a large YAML List, laid out as kubectl prints it, into its
// items. Parsed whole, a cluster's dump would take one core and thirty times
// its size in memory. It leaves any other document whole.
func splitList(whole piece) []piece {
	const worthSplitting = 1 << 20
	document := whole.text
	if len(document) < worthSplitting {
		return []piece{whole}
	}
	var items []piece
	var rest []byte
	inItems, start, offset, number := false, 0, 0, whole.line
	for line := range bytes.Lines(document) {
		switch continues := line[0] == ' ' || line[0] == '\n' || line[0] == '#'; {
		case inItems && bytes.HasPrefix(line, []byte("- ")):
			start = offset
			items = append(items, piece{name: whole.name, line: number, text: line, item: true})
		case inItems && continues && items != nil:
			items[len(items)-1].text = document[start : offset+len(line)]
		default:
			inItems = string(line) == "items:\n"
			rest = append(rest, line...)
		}
		offset += len(line)
		number++
	}
	anchors := sync.OnceValue(func() map[string]bool { return anchorsIn(document) })
	if slices.ContainsFunc(items, func(item piece) bool { return borrows(item.text, anchors) }) {
		return []piece{whole}
	}
	var list struct{ Kind string }
	if items == nil {
		return []piece{whole}
	}
	if values, err := (Reader{}).toJSON(piece{text: rest}); err != nil || len(values) != 1 || json.Unmarshal(values[0], &list) != nil || list.Kind != "List" {
		return []piece{whole}
	}
	return items
}

// TypeName describes JSON without quoting it, since it may be a secret in the wrong file.
func TypeName(text []byte) string {
	var value any
	_ = json.Unmarshal(text, &value) // It has been read as JSON.
	return jsonvalue.TypeName(value)
}
