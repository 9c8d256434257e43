package fieldset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// Entry is one entry of managedFields.
type Entry struct {
	Manager     string
	Operation   metav1.ManagedFieldsOperationType
	APIVersion  string
	Subresource string
	Fields      Set

	time    string
	seconds int64
	// source is the entry as it was read, while that is still how to write it.
	source map[string]any

	// The rest is for an entry that was read from its Go type. encoded is kept while it still is how to write Fields.
	encoded *metav1.FieldsV1
	at      *metav1.Time
	// unread is set while Fields is nil only because encoded has not been decoded.
	unread bool
}

// Applied reports whether the entry belongs to an applier.
func (e *Entry) Applied() bool { return e.Operation == metav1.ManagedFieldsOperationApply }

// SameManager reports whether a server would keep e and other in one entry. An
// applier has one entry in all, and an updater one for each version.
func (e *Entry) SameManager(other *Entry) bool { return e.identity() == other.identity() }

type identity struct{ manager, apiVersion, subresource string }

func (e *Entry) identity() identity {
	if e.Applied() {
		return identity{e.Manager, "", e.Subresource}
	}
	return identity{e.Manager, e.APIVersion, e.Subresource}
}

// SetFields replaces what the manager owns.
func (e *Entry) SetFields(fields Set) {
	if !same(fields, e.Fields) {
		e.Fields = fields
		e.source = nil
		e.encoded = nil
	}
}

// SetAPIVersion replaces the version that the fields are written in.
func (e *Entry) SetAPIVersion(apiVersion string) {
	if apiVersion != e.APIVersion {
		e.APIVersion = apiVersion
		e.source = nil
	}
}

// SetTime records when the manager last changed the object.
func (e *Entry) SetTime(t time.Time) {
	e.time = t.UTC().Format(time.RFC3339)
	e.seconds = t.Unix()
	e.source = nil
}

// CopyTime gives e the time of other, or its lack of one.
func (e *Entry) CopyTime(other *Entry) {
	e.time = other.time
	e.at = other.at
	e.seconds = other.seconds
	e.source = nil
}

// Seconds returns the entry's Unix time, or 0 if it has none.
func (e *Entry) Seconds() int64 { return e.seconds }

// ManagedFields returns an object's metadata.managedFields as it stands.
func ManagedFields(object map[string]any) any {
	metadata, _ := object["metadata"].(map[string]any)
	return metadata["managedFields"]
}

// EntriesOf reads an object's managedFields without a schema.
func EntriesOf(object map[string]any) ([]Entry, error) {
	return ReadEntries(nil, ManagedFields(object), nil, nil)
}

// ReadEntries appends the entries of managedFields to an empty buffer. Those in
// the version of t, which may be nil, are reconciled with it. If one of those is
// the entry of postponed, the caller must call its ReadFields.
func ReadEntries(entries []Entry, managedFields any, t *mergeschema.Type, postponed *Entry) ([]Entry, error) {
	items, ok := managedFields.([]any)
	if !ok && managedFields != nil {
		return entries, errors.New("metadata.managedFields must be a list")
	}
	for i, item := range items {
		entries = append(entries, Entry{})
		if err := entries[i].read(item, t, postponed); err != nil {
			return entries, fmt.Errorf("metadata.managedFields[%d]: %w", i, err)
		}
	}
	return keepLastOfEach(entries), nil
}

func (e *Entry) read(item any, t *mergeschema.Type, postponed *Entry) (err error) {
	source, ok := item.(map[string]any)
	if !ok {
		return errors.New("an entry must be an object")
	}
	written := 1 // fieldsV1
	text := func(key string) string {
		value := source[key]
		s, ok := value.(string)
		if s != "" {
			written++
		} else if !ok && value != nil {
			err = fmt.Errorf("%s must be a string", key)
		}
		return s
	}
	e.Manager = text("manager")
	e.APIVersion = text("apiVersion")
	e.Subresource = text("subresource")
	e.time = text("time")
	e.Operation = metav1.ManagedFieldsOperationType(text("operation"))
	fieldsType := text("fieldsType")
	if err := cmp.Or(err, e.checkHeader(fieldsType)); err != nil {
		return err
	}
	fields := source["fieldsV1"]
	e.Fields = asSet(fields)
	if e.Fields == nil && fields != nil {
		return fmt.Errorf("fieldsV1: want an object, found %v", fields)
	}
	if written == len(source) {
		e.source = source
	}
	err = e.readTime()
	switch {
	case err != nil:
		return err
	case t == nil || t.APIVersion() != e.APIVersion:
		return e.ReadFields(nil, nil)
	case postponed != nil && e.Manager == postponed.Manager && e.SameManager(postponed):
		return nil
	}
	return e.ReadFields(t.Root(), nil)
}

func (e *Entry) checkHeader(fieldsType string) error {
	switch {
	case !e.Applied() && e.Operation != metav1.ManagedFieldsOperationUpdate:
		return errors.New("operation must be `Apply` or `Update`")
	case e.APIVersion == "":
		return errors.New("apiVersion must not be empty")
	case fieldsType != "FieldsV1":
		return fmt.Errorf("invalid fieldsType %q", fieldsType)
	}
	return nil
}

// ReadFields checks the entry's fields, and reconciles them with a schema unless
// that is nil. It passes over the parts that they share with sound.
func (e *Entry) ReadFields(root *mergeschema.Node, sound Set) error {
	set, err := read(map[string]any(e.Fields), root, sound)
	if err != nil {
		return fmt.Errorf("fieldsV1: %w", err)
	}
	e.SetFields(set.withoutSelf())
	return nil
}

func (e *Entry) readTime() error {
	if e.time == "" {
		return nil
	}
	parsed, err := time.Parse(time.RFC3339, e.time)
	e.seconds = parsed.Unix()
	if err == nil && len(e.time) != len("2006-01-02T15:04:05Z") {
		e.SetTime(parsed)
	}
	return err
}

// keepLastOfEach drops the entries that a later one of the same manager replaces.
func keepLastOfEach(entries []Entry) []Entry {
	last := make(map[string]int, len(entries))
	repeats := false
	for i := range entries {
		if earlier, ok := last[entries[i].Manager]; ok {
			repeats = repeats || slices.ContainsFunc(entries[:earlier+1], func(e Entry) bool {
				return e.SameManager(&entries[i])
			})
		}
		last[entries[i].Manager] = i
	}
	if !repeats {
		return entries
	}
	var kept []Entry
	for i := range entries {
		if !slices.ContainsFunc(entries[i+1:], func(e Entry) bool { return e.SameManager(&entries[i]) }) {
			kept = append(kept, entries[i])
		}
	}
	return kept
}

// WriteEntries returns managedFields in a server's order, without the entries
// that own nothing. It may reorder its argument.
func WriteEntries(entries []Entry) []any {
	sortEntries(entries)
	out := make([]any, 0, len(entries))
	for i := range entries {
		if entries[i].Fields != nil {
			out = append(out, entries[i].write())
		}
	}
	return out
}

func sortEntries(entries []Entry) {
	for i := 1; i < len(entries); i++ {
		if compareEntries(&entries[i-1], &entries[i]) > 0 {
			slices.SortFunc(entries, func(a, b Entry) int { return compareEntries(&a, &b) })
			return
		}
	}
}

func compareEntries(a, b *Entry) int {
	order := cmp.Or(strings.Compare(string(a.Operation), string(b.Operation)), cmp.Compare(a.seconds, b.seconds))
	if order != 0 {
		return order
	}
	if a.Manager != b.Manager {
		return strings.Compare(a.Manager, b.Manager)
	}
	return cmp.Or(strings.Compare(a.APIVersion, b.APIVersion), strings.Compare(a.Subresource, b.Subresource))
}

func (e *Entry) write() map[string]any {
	if e.source != nil {
		return e.source
	}
	out := map[string]any{
		"operation":  string(e.Operation),
		"apiVersion": e.APIVersion,
		"fieldsType": "FieldsV1",
		"fieldsV1":   map[string]any(e.Fields),
	}
	for _, optional := range [...][2]string{{"manager", e.Manager}, {"subresource", e.Subresource}, {"time", e.time}} {
		if optional[1] != "" {
			out[optional[0]] = optional[1]
		}
	}
	return out
}

// SameOwnership reports whether two objects have the same managers with the
// same fields, whenever those wrote.
func SameOwnership(a, b map[string]any) bool {
	ours, err := EntriesOf(a)
	theirs, otherErr := EntriesOf(b)
	if err != nil || otherErr != nil || len(ours) != len(theirs) {
		return false
	}
	others := make(map[identity]*Entry, len(theirs))
	for i := range theirs {
		others[theirs[i].identity()] = &theirs[i]
	}
	return !slices.ContainsFunc(ours, func(e Entry) bool {
		other := others[e.identity()]
		return other == nil || other.APIVersion != e.APIVersion || !Equal(other.Fields, e.Fields)
	})
}

// StoredEntries is EntriesOf for an object that a server or the merge has written, whose entries are well formed.
// Malformed ones own nothing.
func StoredEntries(object map[string]any) []Entry {
	entries, _ := EntriesOf(object)
	return entries
}
