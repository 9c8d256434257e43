package marker

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// List returns the targets of config's markers. Its error joins one for each
// marker that is malformed whatever the schema; package merge finds the rest.
func (e Editor) List(config map[string]any) ([]fieldpath.Path, error) {
	l := lister{syntax: e.Syntax}
	l.object(config, nil, e.root())
	return l.targets, errors.Join(l.faults...)
}

type lister struct {
	syntax  escape.Syntax
	targets []fieldpath.Path
	faults  []error
}

func (l *lister) refuse(path fieldpath.Path, cause error) {
	if len(path) == 0 {
		l.faults = append(l.faults, fmt.Errorf(".: %w", cause))
	} else {
		l.faults = append(l.faults, fmt.Errorf("%v: %w", path, cause))
	}
}

func (l *lister) value(value any, path fieldpath.Path, p position) {
	if object, ok := value.(map[string]any); ok {
		l.object(object, path, p)
	}
	for i, item := range jsonvalue.ListAt(value) {
		if itemPath := append(path, l.element(i, item, p)); IsItem(l.syntax, item) {
			l.item(jsonvalue.MapAt(item), itemPath, p)
		} else {
			l.value(item, itemPath, p.item())
		}
	}
}

func (l *lister) object(object map[string]any, path fieldpath.Path, p position) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		role, name, err := Read(l.syntax, key, object[key])
		child := append(path, fieldpath.PathElement{FieldName: &name})
		switch isMarker := role == Data && IsValue(l.syntax, object[key]); {
		case err != nil:
			l.refuse(path, err)
		case role == UnsetsSelf || role == UnsetsItem:
			l.refuse(path, fmt.Errorf("%s cannot stand here", key))
		case role == UnsetsField:
			if value, set := object[l.syntax.EscapeKey(name)]; !set {
				l.targets = append(l.targets, child.Copy())
			} else if !IsValue(l.syntax, value) {
				l.refuse(child, errors.New("it is both set and unset"))
			}
		case isMarker && l.hasSiblings(jsonvalue.MapAt(object[key]), nil):
			l.refuse(child, fmt.Errorf("%s must stand alone", escape.ValueKey))
		case isMarker:
			l.targets = append(l.targets, child.Copy())
		case role == Data:
			l.value(object[key], child, p.field(name))
		}
	}
}

// hasSiblings reports whether a marker stands beside anything but list keys and silent markers.
func (l *lister) hasSiblings(object map[string]any, keys []string) bool {
	for key, value := range object {
		role, _, err := Read(l.syntax, key, value)
		if err != nil || role == UnsetsField || role == Data && !slices.Contains(keys, key) {
			return true
		}
	}
	return false
}

func (l *lister) item(item map[string]any, path fieldpath.Path, p position) {
	keys := l.keysOf(item, p)
	if keys == nil {
		keys = []string{SetMember}
	}
	if l.hasSiblings(item, keys) {
		l.refuse(path, errors.New("an item marker may hold only the item's keys"))
	} else {
		l.targets = append(l.targets, path.Copy())
	}
}

// keysOf returns the keys of a list, or nil for a set. Without a schema they
// are taken from item, which is a marker.
func (l *lister) keysOf(item map[string]any, p position) []string {
	if list := p.list(); list != nil && !list.Atomic {
		return slices.Clone(list.KeyNames)
	}
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(item)), l.syntax.Reserved)
	if len(keys) == 0 || slices.Equal(keys, []string{SetMember}) {
		return nil
	}
	return keys
}

func (l *lister) element(index int, item any, p position) fieldpath.PathElement {
	object, list := jsonvalue.MapAt(item), p.list()
	switch {
	case list != nil && len(list.Keys) > 0 && object != nil:
		keys := map[string]any{}
		for _, key := range list.Keys {
			if keys[key.Name] = object[key.Name]; keys[key.Name] == nil {
				keys[key.Name] = key.Default
			}
		}
		return fieldset.ItemElement(list.KeyNames, keys)
	case !IsItem(l.syntax, item):
		return fieldpath.PathElement{Index: &index}
	case l.keysOf(object, p) == nil:
		return fieldset.ItemElement(nil, object[SetMember])
	}
	return fieldset.ItemElement(l.keysOf(object, p), object)
}
