package registry

import (
	"cmp"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// For returns the kind as it must be to hold a record, which may come from a newer Kubernetes.
func (k *Kind) For(record *storage.Record) *Kind {
	if record == nil || !record.HasNewerFields && !k.supplied {
		return k
	}
	wider, _ := k.widened(record.Content)
	return wider
}

// widened also returns the paths of the fields that it had to add.
func (k *Kind) widened(object api.Object) (*Kind, []string) {
	if k.Definition != nil || object["apiVersion"] != k.Type.APIVersion() {
		return k, nil
	}
	_, unknown := Prune(k.Type, fieldset.WithManagedFields(object, nil))
	if unknown == nil {
		return k, nil
	}
	return k.withType(fieldset.Widen(k.Type, object)), unknown
}

// withType returns the kind with another schema. Fields that only t has are hidden
// from the storage, and put back when the object is stored.
func (k *Kind) withType(t *mergeschema.Type) *Kind {
	wider := *k
	wider.Type = t
	if k.HasGoType() {
		wider.known = cmp.Or(k.known, k.Type)
	} else {
		wider.Codec = k.CodecFor(t)
	}
	return &wider
}

// KeepNewer returns a record with the fields that its storage could not see: those
// of sent where the subresource writes, and otherwise those that it had before.
func (k *Kind) KeepNewer(before, after *storage.Record, sent api.Object, subresource string) *storage.Record {
	if k.CodecFor != nil && before != nil {
		after.HasNewerFields = before.HasNewerFields
	}
	if k.known == nil || after.Content["apiVersion"] != k.known.APIVersion() {
		return after
	}
	var old api.Object
	if before != nil && before.Content["apiVersion"] == k.known.APIVersion() {
		old = before.Content
	}
	switch {
	case sent == nil:
		sent = old
	case subresource == Status:
		sent = Taking(old, sent, Status)
	case k.Resource.Status:
		sent = Taking(sent, old, Status)
	}
	content := k.withNewer(after.Content, sent)
	generation, _ := jsonvalue.At(old, "metadata", "generation").(int64)
	if generation > 0 && !jsonvalue.Equal(old["spec"], content["spec"]) {
		content = jsonvalue.With(content, generation+1, "metadata", "generation")
	}
	if jsonvalue.SameMap(content, after.Content) {
		return after
	}
	return &storage.Record{
		Key:            after.Key,
		Content:        content,
		Size:           after.Size,
		Reserves:       after.Reserves,
		HasNewerFields: true,
	}
}

// hideNewer returns an object as the kind's codec can take it.
func (k *Kind) hideNewer(object api.Object) api.Object {
	if k.known != nil {
		object, _ = Prune(k.known, object)
	}
	return object
}

func (k *Kind) withNewer(result, whole api.Object) api.Object {
	if k.known == nil {
		return result
	}
	whole = fieldset.WithManagedFields(whole, nil)
	return graft(result, whole, k.hideNewer(whole)).(api.Object)
}

// graft returns result with the fields that whole has and stripped lacks.
func graft(result, whole, stripped any) any {
	if jsonvalue.Same(whole, stripped) {
		return result
	}
	switch result := result.(type) {
	case api.Object:
		out := jsonvalue.EditMap(result)
		for name, value := range jsonvalue.MapAt(whole) {
			if known, ok := jsonvalue.MapAt(stripped)[name]; !ok {
				out.Set(name, value)
			} else if !jsonvalue.Same(value, known) {
				out.Set(name, graft(result[name], value, known))
			}
		}
		return out.Map()
	case []any:
		out := slices.Clone(result)
		for i := range min(len(out), jsonvalue.Len(whole)) {
			out[i] = graft(out[i], jsonvalue.ListAt(whole)[i], jsonvalue.ListAt(stripped)[i])
		}
		return out
	}
	return whole
}

// Taking returns an object with some top-level fields as another object has them.
func Taking(object, from api.Object, fields ...string) api.Object {
	for _, name := range fields {
		object = jsonvalue.With(object, from[name], name)
	}
	return object
}
