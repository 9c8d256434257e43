package registry

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/storage"
)

// Covering returns the kind as it must be to hold a record, which may come from a newer Kubernetes.
func (k *Kind) Covering(record *storage.Record) *Kind {
	if record == nil || !record.Foreign && !k.supplied {
		return k
	}
	wider, _ := k.widened(record.Content)
	return wider
}

// widened also returns the paths of the fields that it had to add.
func (k *Kind) widened(object Object) (*Kind, []string) {
	if k.Definition != nil || object["apiVersion"] != k.Type.APIVersion() {
		return k, nil
	}
	content := fieldset.WithManagedFields(object, nil)
	_, unknown := Prune(k.Type, content)
	if unknown == nil {
		return k, nil
	}
	entries, _ := fieldset.EntriesOf(object) // Malformed entries only leave less to go by.
	var owned fieldset.Set
	for _, entry := range entries {
		owned = fieldset.Union(owned, entry.Fields)
	}
	return k.withType(k.Type.WithRoot(widen(k.Type.Root(), content, owned))), unknown
}

// withType returns the kind with another schema. Fields that only t has are hidden
// from the storage, and put back when the object is stored.
func (k *Kind) withType(t *mergeschema.Type) *Kind {
	wider := *k
	wider.Type = t
	if _, hasGoType := k.Codec.(*builtInCodec); hasGoType {
		wider.known = cmp.Or(k.known, k.Type)
	} else {
		wider.Codec = plainCodec{t}
	}
	return &wider
}

// KeepNewer returns a record with the fields that its storage could not see: those
// of sent where the subresource writes, and otherwise those that it had before.
func (k *Kind) KeepNewer(before, after *storage.Record, sent Object, subresource string) *storage.Record {
	if _, plain := k.Codec.(plainCodec); plain && before != nil {
		after.Foreign = before.Foreign
	}
	if k.known == nil || after.Content["apiVersion"] != k.known.APIVersion() {
		return after
	}
	var old Object
	if before != nil && before.Content["apiVersion"] == k.known.APIVersion() {
		old = before.Content
	}
	switch {
	case sent == nil:
		sent = old
	case subresource == Status:
		sent = taking(old, sent, Status)
	case k.Resource.Status:
		sent = taking(sent, old, Status)
	}
	content := k.withNewer(after.Content, sent)
	if generation, _ := jsonvalue.At(old, "metadata", "generation").(int64); generation > 0 && !jsonvalue.Equal(old["spec"], content["spec"]) {
		content = jsonvalue.With(content, generation+1, "metadata", "generation")
	}
	if jsonvalue.SameMap(content, after.Content) {
		return after
	}
	return &storage.Record{Key: after.Key, Content: content, Size: after.Size, Reserves: after.Reserves, Foreign: true}
}

// hideNewer returns an object as the kind's codec can take it.
func (k *Kind) hideNewer(object Object) Object {
	if k.known != nil {
		object, _ = Prune(k.known, object)
	}
	return object
}

func (k *Kind) withNewer(result, whole Object) Object {
	if k.known == nil {
		return result
	}
	whole = fieldset.WithManagedFields(whole, nil)
	return graft(result, whole, k.hideNewer(whole)).(Object)
}

// widen returns node with the fields of value that it lacks.
func widen(node *mergeschema.Node, value any, owned fieldset.Set) *mergeschema.Node {
	wider := *node
	switch value := value.(type) {
	case Object:
		if node.Map == nil || node.Map.Opaque {
			return node
		}
		fields, named := *node.Map, map[string]*mergeschema.Field{}
		maps.Copy(named, fields.Fields)
		for name, child := range value {
			switch known := fields.Field(name); {
			case known == nil:
				named[name] = &mergeschema.Field{Node: deduce(owned.Field(name)), Key: fieldset.FieldKey(name)}
			case known.Named():
				named[name] = &mergeschema.Field{Node: widen(known.Node, child, owned.Field(name)), Key: known.Key, Default: known.Default}
			default:
				fields.Entry = &mergeschema.Field{Node: widen(known.Node, child, owned.Field(name))}
			}
		}
		fields.SetFields(named)
		wider.Map = &fields
	case []any:
		if node.List == nil {
			return node
		}
		list, inItems := *node.List, ownedInItems(owned)
		for _, item := range value {
			list.Item = widen(list.Item, item, inItems)
		}
		wider.List = &list
	}
	return &wider
}

func ownedInItems(owned fieldset.Set) fieldset.Set {
	var items []fieldset.Set
	for _, item := range owned.Children {
		items = append(items, item)
	}
	return fieldset.Union(items...)
}

// deduce returns a node for an unknown field. How the server split its
// ownership tells which lists are keyed, and by what.
func deduce(owned fieldset.Set) *mergeschema.Node {
	node := &mergeschema.Node{Scalar: mergeschema.AnyScalar}
	node.List = &mergeschema.List{Item: node, Atomic: true}
	node.Map = &mergeschema.Map{Entry: &mergeschema.Field{Node: node}, Opaque: true}
	if owned == nil || owned.IsLeaf() {
		return node
	}
	split := &mergeschema.Node{Scalar: mergeschema.AnyScalar, List: node.List, Map: &mergeschema.Map{Entry: node.Map.Entry}}
	named := map[string]*mergeschema.Field{}
	for key, child := range owned.Children {
		switch element := fieldset.Element(key); {
		case element.FieldName != nil:
			named[*element.FieldName] = &mergeschema.Field{Node: deduce(child), Key: key}
		case element.Key != nil:
			split.List = &mergeschema.List{Item: deduce(ownedInItems(owned))}
			for _, listKey := range *element.Key {
				split.List.Keys = append(split.List.Keys, mergeschema.ListKey{Name: listKey.Name})
				split.List.KeyNames = append(split.List.KeyNames, listKey.Name)
			}
			return split
		default:
			split.List = &mergeschema.List{Item: node}
		}
	}
	split.Map.SetFields(named)
	return split
}

// graft returns result with the fields that whole has and stripped lacks.
func graft(result, whole, stripped any) any {
	if jsonvalue.Same(whole, stripped) {
		return result
	}
	switch result := result.(type) {
	case Object:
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
