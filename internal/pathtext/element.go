// Package pathtext reads paths as conflicts and blame print them. It is apart from package fieldset, whose imports
// package typed must not have.
package pathtext

import (
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// ItemElement names a list item by those of the keys that it has, or by its
// value if there are no keys.
func ItemElement(keys []string, item any) fieldpath.PathElement {
	if keys == nil {
		member := value.NewValueInterface(item)
		return fieldpath.PathElement{Value: &member}
	}
	fields := value.FieldList{}
	for _, name := range keys {
		if content, ok := jsonvalue.MapAt(item)[name]; ok {
			fields = append(fields, value.Field{Name: name, Value: value.NewValueInterface(content)})
		}
	}
	fields.Sort()
	return fieldpath.PathElement{Key: &fields}
}

// NodeAt returns the schema of one child of node, or nil.
func NodeAt(node *mergeschema.Node, element fieldpath.PathElement) *mergeschema.Node {
	switch {
	case node == nil:
	case element.FieldName == nil && node.List != nil:
		return node.List.Item
	case element.FieldName != nil && node.Map != nil && node.Map.Field(*element.FieldName) != nil:
		return node.Map.Field(*element.FieldName).Node
	}
	return nil
}
