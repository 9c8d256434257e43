package storage

import (
	"bytes"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// A FieldsCache converts managedFields between JSON and their Go type. Serializing a
// set of fields costs more than all the rest of an object, so it remembers both
// forms of each set that it meets. A nil cache remembers nothing.
type FieldsCache struct{ known []knownFields }

type knownFields struct {
	text []byte
	set  map[string]any
}

// Learn takes the two forms of one object's managedFields, neither of which may change afterwards.
func (c *FieldsCache) Learn(entries []metav1.ManagedFieldsEntry, content map[string]any) {
	listed := jsonvalue.ListAt(fieldset.ManagedFields(content))
	for i := 0; len(listed) == len(entries) && i < len(entries); i++ {
		if entries[i].FieldsV1 != nil {
			c.learn(entries[i].FieldsV1.GetRawBytes(), jsonvalue.MapAt(listed[i], "fieldsV1"))
		}
	}
}

func (c *FieldsCache) learn(text []byte, set map[string]any) {
	const mostKept = 64
	if c != nil && len(c.known) < mostKept {
		c.known = append(c.known, knownFields{text, set})
	}
}

func (c *FieldsCache) find(matches func(knownFields) bool) (knownFields, bool) {
	for i := 0; c != nil && i < len(c.known); i++ {
		if matches(c.known[i]) {
			return c.known[i], true
		}
	}
	return knownFields{}, false
}

// Typed returns the managedFields of an object, which must be well formed.
func (c *FieldsCache) Typed(content map[string]any) (entries []metav1.ManagedFieldsEntry) {
	for _, item := range jsonvalue.ListAt(fieldset.ManagedFields(content)) {
		text := func(name string) string { return jsonvalue.TextAt(item, name) }
		entry := metav1.ManagedFieldsEntry{
			Manager: text("manager"), Operation: metav1.ManagedFieldsOperationType(text("operation")),
			APIVersion: text("apiVersion"), FieldsType: text("fieldsType"), Subresource: text("subresource"),
		}
		if at, err := time.Parse(time.RFC3339, text("time")); err == nil {
			entry.Time = &metav1.Time{Time: at.Local()}
		}
		if set := jsonvalue.MapAt(item, "fieldsV1"); set != nil {
			known, ok := c.find(func(k knownFields) bool { return jsonvalue.SameMap(k.set, set) })
			if !ok {
				known.text = fieldset.Set(set).Encode()
				c.learn(known.text, set)
			}
			entry.FieldsV1 = &metav1.FieldsV1{}
			entry.FieldsV1.SetRawBytes(known.text)
		}
		entries = append(entries, entry)
	}
	return entries
}

// JSON is the inverse of Typed.
func (c *FieldsCache) JSON(entries []metav1.ManagedFieldsEntry) (listed []any, err error) {
	for _, entry := range entries {
		item := map[string]any{}
		for _, field := range [...][2]string{
			{"manager", entry.Manager},
			{"operation", string(entry.Operation)},
			{"apiVersion", entry.APIVersion},
			{"fieldsType", entry.FieldsType},
			{"subresource", entry.Subresource},
		} {
			if field[1] != "" {
				item[field[0]] = field[1]
			}
		}
		if entry.Time != nil {
			item["time"] = entry.Time.UTC().Format(time.RFC3339)
		}
		if entry.FieldsV1 != nil {
			text := entry.FieldsV1.GetRawBytes()
			known, ok := c.find(func(k knownFields) bool { return bytes.Equal(k.text, text) })
			if !ok {
				if known.set, err = fieldset.Decode(text); err != nil {
					return nil, err
				}
			}
			item["fieldsV1"] = known.set
		}
		listed = append(listed, item)
	}
	return listed, nil
}
