package registry

import (
	"cmp"
	"encoding/json"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/gotype"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// Decode reads the body of a create, update or patch, which has no managedFields.
// It returns the object for the storage, the same as the field manager sees it,
// and the paths of the unknown fields that it dropped.
func (k *Kind) Decode(body api.Object) (object runtime.Object, content api.Object, unknown []string, err error) {
	if k.known != nil {
		body, unknown = Prune(k.Type, body)
	}
	object, dropped, err := k.Codec.Decode(k.hideNewer(body))
	if err != nil {
		return nil, nil, nil, err
	}
	content, err = k.Codec.Encode(nil, object, nil)
	if err != nil {
		return nil, nil, nil, err
	}
	if k.HasGoType() {
		content = k.withNewer(jsonvalue.MapAt(withEmptyParts(k.Type.Root(), content, body, false)), body)
	}
	return object, content, append(unknown, dropped...), nil
}

// Default returns the result of an apply for the storage, without its managedFields.
func (k *Kind) Default(merged api.Object) (runtime.Object, error) {
	return k.Codec.Default(k.hideNewer(merged))
}

// Live returns a stored object, which may be nil, in the kind's version, as a write finds it.
func (k *Kind) Live(record *storage.Record) (api.Object, error) {
	if record == nil {
		return nil, nil
	}
	return k.For(record).Codec.Read(record.Content)
}

// Read is Live as a client gets it, after what the storage changes in all that it reads.
func (k *Kind) Read(record *storage.Record) (api.Object, error) {
	content, err := k.Live(record)
	if err != nil || content == nil || k.Decorate == nil {
		return content, err
	}
	var fields storage.FieldsCache
	object, err := k.Codec.FromRecord(&fields, record)
	if err != nil {
		return nil, err
	}
	before := object.DeepCopyObject()
	k.Decorate(object)
	if reflect.DeepEqual(before, object) {
		return content, nil
	}
	decorated, err := k.Codec.Encode(&fields, object, content)
	return k.For(record).withNewer(decorated, content), err
}

// Restore returns the record of an object from a dump, which it defaults but does
// not validate, and the paths of the fields that the schema lacks.
func (k *Kind) Restore(object api.Object) (record *storage.Record, newer []string, err error) {
	if _, err := fieldset.EntriesOf(object); err != nil {
		return nil, nil, err
	}
	if err := CheckMetadata(object); err != nil {
		return nil, nil, err
	}
	k, newer = k.widened(object)
	decoded, err := k.Default(object)
	if err != nil {
		return nil, nil, err
	}
	content, err := k.Codec.Encode(nil, decoded, object)
	if err != nil {
		return nil, nil, err
	}
	content = fieldset.WithManagedFields(k.withNewer(content, object), fieldset.ManagedFields(object))
	return &storage.Record{
		Content:        content,
		Reserves:       storage.Reserves(content),
		HasNewerFields: newer != nil || k.known != nil,
	}, newer, nil
}

// SetManagedFields gives an object for a storage the managedFields of content.
func SetManagedFields(fields *storage.FieldsCache, object runtime.Object, content api.Object) {
	if u, ok := object.(*unstructured.Unstructured); ok {
		u.Object = fieldset.WithManagedFields(u.Object, runtime.DeepCopyJSONValue(fieldset.ManagedFields(content)))
	} else {
		object.(metav1.Object).SetManagedFields(fields.Typed(content))
	}
}

// withEmptyParts puts back the empty lists and maps that were sent within atomic
// lists. A server compares their items as Go values, so to its field manager an empty
// list in place of none is a change. Storage drops them again.
func withEmptyParts(node *mergeschema.Node, encoded, sent any, atomic bool) any {
	fields, items := jsonvalue.MapAt(encoded), jsonvalue.ListAt(encoded)
	switch {
	case fields != nil && node.Map != nil:
		for name, value := range jsonvalue.MapAt(sent) {
			field := node.Map.Field(name)
			if kept, ok := fields[name]; ok && field != nil {
				fields[name] = withEmptyParts(field.Node, kept, value, atomic)
			} else if atomic && jsonvalue.IsEmpty(value) {
				fields[name] = value
			}
		}
	case node.List != nil && len(items) == len(jsonvalue.ListAt(sent)):
		for i := range items {
			items[i] = withEmptyParts(node.List.Item, items[i], jsonvalue.ListAt(sent)[i], atomic || node.List.Atomic)
		}
	}
	return encoded
}

// CheckMetadata refuses metadata that does not fit its Go type, and names the field.
func CheckMetadata(object api.Object) error {
	var holder metav1.PartialObjectMetadata
	source := fieldset.WithManagedFields(api.Object{"metadata": object["metadata"]}, nil)
	if err := gotype.FromJSON(source, &holder); err != nil {
		encoded, _ := json.Marshal(source) // Only this decoder names the field.
		return cmp.Or(json.Unmarshal(encoded, &holder), err)
	}
	return nil
}

// AsideManagedFields runs a step without the object's managedFields, which
// cost more to convert than all the rest, and then puts them back.
func AsideManagedFields(object api.Object, step func(api.Object) (api.Object, error)) (api.Object, error) {
	result, err := step(fieldset.WithManagedFields(object, nil))
	if err != nil {
		return nil, err
	}
	return fieldset.WithManagedFields(result, fieldset.ManagedFields(object)), nil
}
