package fieldset

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// ReadTypedEntries is ReadEntries for managedFields in their Go type. It leaves the fields of each entry as bytes, for
// the caller to decode.
func ReadTypedEntries(entries []Entry, managedFields []metav1.ManagedFieldsEntry) ([]Entry, error) {
	for i, stored := range managedFields {
		e := Entry{
			Manager:     stored.Manager,
			Operation:   stored.Operation,
			APIVersion:  stored.APIVersion,
			Subresource: stored.Subresource,
			encoded:     stored.FieldsV1,
			at:          stored.Time,
			unread:      len(bytesOf(stored.FieldsV1)) > len("{}"),
		}
		if stored.Time != nil {
			e.seconds = stored.Time.Unix()
		}
		if err := e.checkHeader(stored.FieldsType); err != nil {
			return entries, fmt.Errorf("metadata.managedFields[%d]: %w", i, err)
		}
		entries = append(entries, e)
	}
	return keepLastOfEach(entries), nil
}

// DecodeUnchecked decodes the entry's fields, if that has not been done. The caller must call ReadFields.
func (e *Entry) DecodeUnchecked() (err error) {
	if !e.unread {
		return nil
	}
	e.unread = false
	if e.Fields, err = Decode(bytesOf(e.encoded)); err != nil {
		return fmt.Errorf("the fieldsV1 of %q: %w", e.Manager, err)
	}
	return nil
}

// Decode decodes and checks the entry's fields, if that has not been done. If they are in the version of t, which may
// be nil, it reconciles them with t.
func (e *Entry) Decode(t *mergeschema.Type) error {
	if !e.unread {
		return nil
	}
	if err := e.DecodeUnchecked(); err != nil {
		return err
	}
	if t == nil || t.APIVersion() != e.APIVersion {
		return e.ReadFields(nil, nil)
	}
	return e.ReadFields(t.Root(), nil)
}

// DecodeIfAmong calls Decode, unless a search of the bytes shows that the entry owns no member of the sets.
func (e *Entry) DecodeIfAmong(t *mergeschema.Type, written, removed Set) error {
	encoded := bytesOf(e.encoded)
	hidesNames := bytes.Contains(encoded, []byte(`\u`)) || bytes.Contains(encoded, []byte(`\/`))
	if hidesNames || mayMention(encoded, written) || mayMention(encoded, removed) {
		return e.Decode(t)
	}
	return nil
}

// WriteTypedEntries is WriteEntries for managedFields in their Go type.
func WriteTypedEntries(entries []Entry) (managedFields []metav1.ManagedFieldsEntry) {
	sortEntries(entries)
	for i := range entries {
		if e := &entries[i]; !e.OwnsNothing() {
			managedFields = append(slices.Grow(managedFields, len(entries)-i), e.writeTyped())
		}
	}
	return managedFields
}

func (e *Entry) writeTyped() metav1.ManagedFieldsEntry {
	out := metav1.ManagedFieldsEntry{
		Manager:     e.Manager,
		Operation:   e.Operation,
		APIVersion:  e.APIVersion,
		Subresource: e.Subresource,
		Time:        e.at,
		FieldsType:  "FieldsV1",
		FieldsV1:    e.encoded,
	}
	if e.time != "" {
		out.Time = &metav1.Time{Time: time.Unix(e.seconds, 0)}
	}
	if out.FieldsV1 == nil {
		out.FieldsV1 = &metav1.FieldsV1{}
		_ = out.FieldsV1.UnmarshalJSON(e.Fields.Encode()) // It only keeps the bytes.
	}
	return out
}

// bytesOf takes the one way to the bytes that every supported apimachinery has. It makes no copy of JSON.
func bytesOf(fields *metav1.FieldsV1) []byte {
	if fields == nil {
		return nil
	}
	encoded, _ := fields.MarshalJSON() // What is not JSON owns nothing.
	return encoded
}

// OwnsNothing is false for an entry whose fields have yet to be decoded.
func (e *Entry) OwnsNothing() bool { return e.Fields == nil && !e.unread }
