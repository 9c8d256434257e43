package fieldset

import (
	"maps"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// Widen returns a type with the fields that only an object of a newer Kubernetes has.
func Widen(t *mergeschema.Type, object map[string]any) *mergeschema.Type {
	entries, _ := EntriesOf(object) // Malformed entries only leave less to go by.
	return t.WithRoot(widen(t.Root(), WithManagedFields(object, nil), OwnedByAny(entries)))
}

// widen returns node with the fields of value that it lacks.
func widen(node *mergeschema.Node, value any, owned Set) *mergeschema.Node {
	wider := *node
	switch value := value.(type) {
	case map[string]any:
		if node.Map == nil || node.Map.Opaque {
			return node
		}
		fields := *node.Map
		named := map[string]*mergeschema.Field{}
		maps.Copy(named, fields.Fields)
		for name, child := range value {
			known := fields.Field(name)
			switch {
			case known == nil:
				named[name] = &mergeschema.Field{Node: deduce(owned.Field(name)), Key: FieldKey(name)}
			case known.Named():
				named[name] = &mergeschema.Field{
					Node:    widen(known.Node, child, owned.Field(name)),
					Key:     known.Key,
					Default: known.Default,
				}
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

func ownedInItems(owned Set) Set {
	var items []Set
	for _, item := range owned.Children {
		items = append(items, item)
	}
	return Union(items...)
}

// deduce returns a node for an unknown field. How the server split its
// ownership tells which lists are keyed, and by what.
func deduce(owned Set) *mergeschema.Node {
	node := &mergeschema.Node{Scalar: mergeschema.AnyScalar}
	node.List = &mergeschema.List{Item: node, Atomic: true}
	node.Map = &mergeschema.Map{Entry: &mergeschema.Field{Node: node}, Opaque: true}
	if owned == nil || owned.IsLeaf() {
		return node
	}
	split := &mergeschema.Node{
		Scalar: mergeschema.AnyScalar,
		List:   node.List,
		Map:    &mergeschema.Map{Entry: node.Map.Entry},
	}
	named := map[string]*mergeschema.Field{}
	for key, child := range owned.Children {
		element := Element(key)
		switch {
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
