package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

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

// A view is a RawMessage that is not copied.
type view []byte

func (v *view) UnmarshalJSON(data []byte) error {
	*v = data
	return nil
}

// itemKind returns "Pod" for a PodList and "" for a List.
func (e envelope) itemKind() (kind string, isList bool) {
	var meta struct{ Name string }
	if e.Items == nil || json.Unmarshal(e.Kind, &kind) != nil ||
		json.Unmarshal(e.Metadata, &meta) == nil && meta.Name != "" {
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
	mayBeList := bytes.Contains(document.JSON, []byte(`List"`)) || bytes.Contains(document.JSON, []byte(`\u00`))
	if (mayBeList || document.JSON[0] != '{') &&
		sigsjson.UnmarshalCaseSensitivePreserveInts(document.JSON, &list) != nil {
		return nil, fmt.Errorf("%s: want an object, found %s", document.Place, TypeName(document.JSON))
	}
	if _, isList := list.itemKind(); !isList {
		if len(document.JSON) > MaxObjectSize {
			return nil, fmt.Errorf("%s: %w", document.Place, errTooLarge)
		}
		return append(documents, document), nil
	}
	var items []view
	if json.Unmarshal(list.Items, &items) != nil {
		return nil, fmt.Errorf("%s: items must be a list", document.Place)
	}
	for i := range items {
		items[i] = compact(items[i])
	}
	return list.flatten(documents, document, items)
}

// compact returns a copy of valid JSON, which keeps no larger text in memory.
func compact(text []byte) []byte {
	var out bytes.Buffer
	_ = json.Compact(&out, text)
	return bytes.Clone(out.Bytes())
}

// flatten appends the items of a List.
func (e envelope) flatten(documents []Document, list Document, items []view) (_ []Document, err error) {
	if documents == nil {
		documents = []Document{}
	}
	kind, _ := e.itemKind()
	annotations := list.ListAnnotations
	if annotations == nil {
		annotations = e.annotations()
	}
	for i, item := range items {
		if kind != "" {
			item = view(withType(json.RawMessage(item), e.APIVersion, kind))
		}
		documents, err = flatten(documents, Document{
			Place:           fmt.Sprintf("%s: items[%d]", list.Place, i),
			JSON:            item,
			Source:          list.Source,
			ListAnnotations: annotations,
		})
		if err != nil {
			return nil, err
		}
	}
	return documents, nil
}

// annotations never returns nil.
func (e envelope) annotations() map[string]any {
	var metadata any
	_ = json.Unmarshal(e.Metadata, &metadata) // A List need not have any.
	if annotations := jsonvalue.MapAt(metadata, "annotations"); annotations != nil {
		return annotations
	}
	return map[string]any{}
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

// TypeName describes JSON without quoting it, since it may be a secret in the wrong file.
func TypeName(text []byte) string {
	var value any
	_ = json.Unmarshal(text, &value) // It has been read as JSON.
	return jsonvalue.TypeName(value)
}
