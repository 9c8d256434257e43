package rules

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/shape"
)

// Covering returns the kind as it must be to hold object, which may come from
// a newer Kubernetes, and the paths of the fields that it had to add.
func (k *Kind) Covering(object Object) (*Kind, []string) {
	if k.Custom || object["apiVersion"] != k.Type.APIVersion() {
		return k, nil
	}
	_, unknown := Prune(k.Type, WithManagedFields(object, nil))
	if unknown == nil {
		return k, nil
	}
	entries, _ := fieldset.EntriesOf(object) // Malformed entries only leave less to go by.
	var owned fieldset.Set
	for _, entry := range entries {
		owned = fieldset.Union(owned, entry.Fields)
	}
	return k.WithType(k.Type.WithRoot(widen(k.Type.Root(), WithManagedFields(object, nil), owned))), unknown
}

// WithType returns the kind with another schema. Fields that only t has pass
// through the kind's rules untouched.
func (k *Kind) WithType(t *shape.Type) *Kind {
	wider := *k
	wider.Type, wider.Rules = t, passThrough{Rules: k.Rules, known: k.Type, wider: t}
	return &wider
}

// widen returns node with the fields of value that it lacks.
func widen(node *shape.Node, value any, owned fieldset.Set) *shape.Node {
	wider := *node
	switch value := value.(type) {
	case Object:
		if node.Map == nil || node.Map.Opaque {
			return node
		}
		fields, named := *node.Map, map[string]*shape.Field{}
		maps.Copy(named, fields.Fields)
		for name, child := range value {
			switch known := fields.Field(name); {
			case known == nil:
				named[name] = &shape.Field{Node: deduce(owned.Field(name)), Key: fieldset.FieldKey(name)}
			case known.Named():
				named[name] = &shape.Field{Node: widen(known.Node, child, owned.Field(name)), Key: known.Key, Default: known.Default}
			default:
				fields.Entry = &shape.Field{Node: widen(known.Node, child, owned.Field(name))}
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
func deduce(owned fieldset.Set) *shape.Node {
	node := &shape.Node{Scalar: shape.AnyScalar}
	node.List = &shape.List{Item: node, Atomic: true}
	node.Map = &shape.Map{Entry: &shape.Field{Node: node}, Opaque: true}
	if owned == nil || owned.IsLeaf() {
		return node
	}
	split := &shape.Node{Scalar: shape.AnyScalar, List: node.List, Map: &shape.Map{Entry: node.Map.Entry}}
	named := map[string]*shape.Field{}
	for key, child := range owned.Children {
		switch element := fieldset.Element(key); {
		case element.FieldName != nil:
			named[*element.FieldName] = &shape.Field{Node: deduce(child), Key: key}
		case element.Key != nil:
			split.List = &shape.List{Item: deduce(ownedInItems(owned))}
			for _, listKey := range *element.Key {
				split.List.Keys = append(split.List.Keys, shape.ListKey{Name: listKey.Name})
				split.List.KeyNames = append(split.List.KeyNames, listKey.Name)
			}
			return split
		default:
			split.List = &shape.List{Item: node}
		}
	}
	split.Map.SetFields(named)
	return split
}

// passThrough hides from rules the fields that they do not know.
type passThrough struct {
	Rules
	known, wider *shape.Type
}

func (p passThrough) around(object Object, step func(Object) (Object, error)) (Object, error) {
	if object["apiVersion"] != p.known.APIVersion() {
		return step(object)
	}
	stripped, _ := Prune(p.known, object)
	result, err := step(stripped)
	if err != nil {
		return nil, err
	}
	return graft(result, object, stripped).(Object), nil
}

func (p passThrough) Read(stored Object) (Object, error) { return p.around(stored, p.Rules.Read) }

func (p passThrough) Store(object Object) (Object, error) { return p.around(object, p.Rules.Store) }

func (p passThrough) Complete(merged Object) (Object, error) {
	return p.around(merged, p.Rules.Complete)
}

func (p passThrough) Convert(object Object, apiVersion string) (Object, error) {
	if object["apiVersion"] == p.known.APIVersion() {
		object, _ = Prune(p.known, object)
	}
	return p.Rules.Convert(object, apiVersion)
}

func (p passThrough) Decode(body Object) (Object, []string, error) {
	body, unknown := Prune(p.wider, body)
	object, err := p.around(body, func(stripped Object) (Object, error) {
		object, _, err := p.Rules.Decode(stripped)
		return object, err
	})
	return object, unknown, err
}

func (p passThrough) Admit(w *Write) field.ErrorList {
	whole := *w
	if w.Subresource == Status {
		whole.Keep(whole.Content()...)
	} else if resource, _ := p.known.Catalog().Resource(p.known.GVK()); resource.Status {
		whole.Keep(Status)
	}
	stripped, _ := Prune(p.known, whole.New)
	w.New, _ = Prune(p.known, w.New)
	if w.Old != nil {
		w.Old, _ = Prune(p.known, w.Old)
	}
	errs := p.Rules.Admit(w)
	w.Old, w.New = whole.Old, graft(w.New, whole.New, stripped).(Object)
	if generation := "metadata.generation"; jsonvalue.At(w.Old, "metadata", "generation") != nil && !w.Changes(generation) && w.Changes("spec") {
		w.NextGeneration()
	}
	return errs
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
