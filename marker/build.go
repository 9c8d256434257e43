package marker

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/typed"
)

// Editor builds, lists and converts markers. The zero value is ready to use.
// Its methods do not change their arguments, but results may share subtrees with them.
type Editor struct {
	// Syntax says what is read. What is built is in the prefix syntax, unless the mode is Value.
	Syntax escape.Syntax
	// Type is optional. With it, list items are named by their keys, which may have
	// defaults, and a prefix marker is the string "true" in every map of strings,
	// and not only in labels and annotations.
	Type *typed.Type
}

// FromApplyConfiguration returns a client-go apply configuration as an object
// to which markers can be added.
func FromApplyConfiguration(config runtime.ApplyConfiguration) (*unstructured.Unstructured, error) {
	if value := reflect.ValueOf(config); !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil() {
		return nil, errors.New("the apply configuration is nil")
	}
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(config)
	if err != nil {
		return nil, err
	}
	return &unstructured.Unstructured{Object: object}, nil
}

// A position is what the schema, if there is one, says about a value.
type position struct {
	node *mergeschema.Node
	name string // of the field that holds the value
}

func (e Editor) root() position {
	if e.Type == nil {
		return position{}
	}
	return position{node: (*mergeschema.Type)(e.Type).Root()}
}

func (p position) field(name string) position {
	if p.node != nil && p.node.Map != nil && p.node.Map.Field(name) != nil {
		return position{p.node.Map.Field(name).Node, name}
	}
	return position{name: name}
}

func (p position) list() *mergeschema.List {
	if p.node == nil {
		return nil
	}
	return p.node.List
}

func (p position) item() position {
	if p.list() == nil {
		return position{}
	}
	return position{node: p.list().Item}
}

// hasKeys reports whether an item of the list at p has the keys, given or by default.
func (p position) hasKeys(item any, keys map[string]any) bool {
	for name, wanted := range keys {
		given := jsonvalue.At(jsonvalue.Decoded(item), name)
		for i := 0; given == nil && p.list() != nil && i < len(p.list().Keys); i++ {
			if key := p.list().Keys[i]; key.Name == name {
				given = key.Default
			}
		}
		if !jsonvalue.Equal(given, wanted) {
			return false
		}
	}
	return true
}

// truth returns the true that a map at p can store.
func (p position) truth() any {
	ofStrings := p.name == "labels" || p.name == "annotations"
	if p.node != nil && p.node.Map != nil {
		ofStrings = p.node.Map.Collection && p.node.Map.Entry.Scalar == mergeschema.String
	}
	if ofStrings {
		return "true"
	}
	return true
}

// markField puts into object, which is at p, the marker for one of its fields.
func markField(object map[string]any, name string, p position, syntax escape.Syntax, to escape.Mode) {
	if to == escape.Value {
		object[syntax.EscapeKey(name)] = map[string]any{escape.ValueKey: unset}
	} else {
		object[escape.FieldPrefix+name] = p.truth()
	}
}

// markItem returns the marker for the list item that keys name.
func markItem(keys map[string]any, to escape.Mode) map[string]any {
	item := maps.Clone(keys)
	delete(item, escape.ValueKey)
	delete(item, escape.ItemKey)
	if to == escape.Value {
		item[escape.ValueKey] = unset
	} else {
		item[escape.ItemKey] = true
	}
	return item
}

// Unset returns config with a marker for each path, in place of anything that it had there:
//
//	fieldpath.MakePathOrDie("spec", "replicas")
//	fieldpath.MakePathOrDie("spec", "containers", fieldpath.KeyByFields("name", "app"), "livenessProbe")
//	fieldpath.MakePathOrDie("metadata", "finalizers", value.NewValueInterface("example.com/hold"))
func (e Editor) Unset(config map[string]any, paths ...fieldpath.Path) (map[string]any, error) {
	if e.Syntax.Mode == escape.Off {
		return nil, errors.New("markers are off")
	}
	for _, path := range paths {
		if len(path) == 0 || path[0].FieldName == nil {
			return nil, fmt.Errorf("cannot unset %q: a path must begin with a field", path)
		}
		marked, err := e.unset(config, path, e.root())
		if err != nil {
			return nil, fmt.Errorf("cannot unset %v: %w", path, err)
		}
		config = jsonvalue.MapAt(marked)
	}
	return config, nil
}

func (e Editor) unset(parent any, path fieldpath.Path, p position) (any, error) {
	if path[0].FieldName == nil {
		return e.unsetInList(parent, path, p)
	}
	fields, ok := jsonvalue.Decoded(parent).(map[string]any)
	if !ok && parent != nil {
		return nil, fmt.Errorf("what holds %v is not a map", path[0])
	}
	name := *path[0].FieldName
	key, object := e.Syntax.EscapeKey(name), make(map[string]any, len(fields)+1)
	maps.Copy(object, fields)
	if IsValue(e.Syntax, object[key]) || holds(e.Syntax, object, escape.FieldPrefix+name, UnsetsField) {
		return parent, nil
	}
	if len(path) == 1 {
		delete(object, key)
		markField(object, name, p, e.Syntax, e.Syntax.Mode)
		return object, nil
	}
	child, err := e.unset(object[key], path[1:], p.field(name))
	object[key] = child
	return object, err
}

func (e Editor) unsetInList(parent any, path fieldpath.Path, p position) (any, error) {
	items, ok := jsonvalue.Decoded(parent).([]any)
	if !ok && parent != nil {
		return nil, fmt.Errorf("what holds %v is not a list", path[0])
	}
	keys := map[string]any{}
	switch element := path[0]; {
	case element.Key != nil:
		for _, key := range *element.Key {
			keys[key.Name] = fieldset.Plain(key.Value)
		}
	case element.Value != nil && len(path) == 1:
		keys[SetMember] = fieldset.Plain(*element.Value)
	default:
		return nil, fmt.Errorf("%v: name a list item by its keys, and a set member, which has no parts, by its value", element)
	}
	items = slices.Clone(items)
	i := slices.IndexFunc(items, func(item any) bool {
		if path[0].Value != nil && !IsItem(e.Syntax, item) {
			return jsonvalue.Equal(item, keys[SetMember])
		}
		return p.hasKeys(item, keys)
	})
	if i < 0 {
		i, items = len(items), append(items, keys)
	}
	var err error
	switch {
	case IsItem(e.Syntax, items[i]):
	case len(path) == 1:
		items[i] = markItem(keys, e.Syntax.Mode)
	default:
		items[i], err = e.unset(items[i], path[1:], p.item())
	}
	return items, err
}
