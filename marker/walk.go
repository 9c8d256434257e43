package marker

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/markerkey"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
)

// List returns the targets of config's markers. Its error joins one for each
// marker that is malformed whatever the schema; package merge finds the rest.
func (e Editor) List(config map[string]any) ([]fieldpath.Path, error) {
	if !hasReservedKey(e.Syntax, config) {
		return nil, nil
	}
	w := walk{syntax: e.Syntax, to: escape.Off}
	w.object(config, nil, e.root())
	return w.targets, errors.Join(w.faults...)
}

// hasReservedKey saves most configurations the walk, which sorts and copies all that it meets.
func hasReservedKey(syntax escape.Syntax, value any) bool {
	switch value := jsonvalue.Decoded(value).(type) {
	case map[string]any:
		for key, child := range value {
			if syntax.Reserved(key) || hasReservedKey(syntax, child) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return hasReservedKey(syntax, item) })
	}
	return false
}

// Convert returns config with all its markers in one syntax, escape.Value or
// escape.Prefix. Markers set to false, which say nothing, are left out, except that an item keeps its unset_k8s_io,
// which may make it an address. Escaped keys stay as they are.
func (e Editor) Convert(config map[string]any, to escape.Mode) (map[string]any, error) {
	if to != escape.Value && to != escape.Prefix {
		return nil, fmt.Errorf("markers can be converted to value or prefix, not to %v", to)
	}
	w := walk{syntax: e.Syntax, to: to}
	converted := w.object(config, nil, e.root())
	if w.faults != nil {
		return nil, errors.Join(w.faults...)
	}
	return converted, nil
}

// Strip is [Editor.Strip] without a schema.
func Strip(syntax escape.Syntax, config map[string]any) (map[string]any, error) {
	return Editor{Syntax: syntax}.Strip(config)
}

// Strip returns the values that config sets: a copy without its markers, without the items that are only addresses,
// and without the maps and lists that held nothing else. Escaped keys lose a prefix, as they do in an apply.
//
// Without a schema the keys of a list are not known, so an address is recognised only if it has a single key.
func (e Editor) Strip(config map[string]any) (map[string]any, error) {
	w := walk{syntax: e.Syntax, to: escape.Off}
	values := w.object(config, nil, e.root())
	if w.unreadable != nil {
		return nil, w.unreadable
	}
	return values, nil
}

// NeedsSchema reports whether a configuration has a marker, well formed or not, or an item that may be an address.
// Only the schema says what an apply of it does.
func (e Editor) NeedsSchema(config map[string]any) bool {
	if !hasReservedKey(e.Syntax, config) {
		return false
	}
	w := walk{syntax: e.Syntax, to: escape.Off}
	w.object(config, nil, position{})
	return w.targets != nil || w.faults != nil || w.mayHaveAddress
}

// A walk reads the markers of a configuration, and writes it again.
type walk struct {
	syntax escape.Syntax
	// to is the syntax in which markers are written. With escape.Off they are left out, and keys unescaped.
	to      escape.Mode
	targets []fieldpath.Path
	faults  []error
	// unreadable is the first fault that is a marker's own value.
	unreadable     error
	mayHaveAddress bool
}

func (w *walk) refuse(path fieldpath.Path, cause error) {
	w.faults = append(w.faults, fmt.Errorf("%s: %w", cmp.Or(path.String(), "."), cause))
}

// value returns what is written for a value, and false if it held nothing but markers that are not.
func (w *walk) value(value any, path fieldpath.Path, p position) (any, bool) {
	switch value := value.(type) {
	case map[string]any:
		out := w.object(value, path, p)
		return out, len(out) > 0 || len(value) == 0
	case []any:
		out := w.list(value, path, p)
		return out, len(out) > 0 || len(value) == 0
	}
	return value, true
}

func (w *walk) object(object map[string]any, path fieldpath.Path, p position) map[string]any {
	out := make(map[string]any, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		given := jsonvalue.Decoded(object[key])
		role, name, err := markerkey.Read(w.syntax, key, given)
		child := append(path, fieldpath.PathElement{FieldName: &name})
		switch {
		case err != nil:
			w.refuse(path, err)
			w.unreadable = cmp.Or(w.unreadable, w.faults[len(w.faults)-1])
		case role == markerkey.Silent:
		case role == markerkey.UnsetsSelf || role == markerkey.UnsetsItem:
			w.refuse(path, fmt.Errorf("%s cannot stand here", key))
		case role == markerkey.UnsetsField:
			sibling, set := object[w.syntax.EscapeKey(name)]
			switch {
			case markerkey.IsValue(w.syntax, sibling): // That names the target too.
			case set && !markerkey.IsSilent(w.syntax, sibling):
				w.refuse(child, errors.New("it is both set and unset"))
			default:
				w.unsetField(out, child, p)
			}
		case markerkey.IsValue(w.syntax, given):
			if w.hasSiblings(jsonvalue.MapAt(given), nil) {
				w.refuse(child, fmt.Errorf("%s must stand alone", escape.ValueKey))
			} else {
				w.unsetField(out, child, p)
			}
		default:
			if w.to == escape.Off {
				key = name
			}
			if value, kept := w.value(given, child, p.field(name)); kept {
				out[key] = value
			}
		}
	}
	return out
}

func (w *walk) unsetField(out map[string]any, target fieldpath.Path, p position) {
	w.targets = append(w.targets, target.Copy())
	if w.to != escape.Off {
		markField(out, *target[len(target)-1].FieldName, p, w.syntax, w.to)
	}
}

func (w *walk) list(items []any, path fieldpath.Path, p position) []any {
	out := make([]any, 0, len(items))
	for i, item := range items {
		item = jsonvalue.Decoded(item)
		itemPath := append(path, w.element(i, item, p))
		if markerkey.IsItem(w.syntax, item) {
			out = w.unsetItem(out, jsonvalue.MapAt(item), itemPath, p)
		} else if member, ok := silentSetMember(w.syntax, item); ok && (p.list() == nil || p.list().Keys == nil) {
			out = append(out, member)
		} else {
			out = w.item(out, item, itemPath, p)
		}
	}
	return out
}

// item appends what is written for an item that is no marker. An address stays one, unless markers are left out.
func (w *walk) item(out []any, item any, path fieldpath.Path, p position) []any {
	value, _ := w.value(item, path, p.item())
	if !markerkey.MayBeAddress(w.syntax, item) {
		return append(out, value)
	}
	w.mayHaveAddress = true
	values := jsonvalue.MapAt(value)
	if w.to != escape.Off {
		values[escape.ItemKey] = false
	} else if p.areKeys(values) {
		return out
	}
	return append(out, values)
}

func (w *walk) unsetItem(out []any, item map[string]any, target fieldpath.Path, p position) []any {
	keys := w.keysOf(item, p)
	if keys == nil {
		keys = []string{markerkey.SetMember}
	}
	if w.hasSiblings(item, keys) {
		w.refuse(target, errors.New("an item marker may hold only the item's keys"))
		return out
	}
	w.targets = append(w.targets, target.Copy())
	if w.to == escape.Off {
		return out
	}
	named := maps.Clone(item)
	maps.DeleteFunc(named, func(key string, _ any) bool { return w.syntax.Reserved(key) })
	return append(out, markItem(named, w.to))
}

// hasSiblings reports whether a marker stands beside anything but list keys and silent markers.
func (w *walk) hasSiblings(object map[string]any, keys []string) bool {
	for key, value := range object {
		role, name, err := markerkey.Read(w.syntax, key, value)
		if err != nil || role == markerkey.UnsetsField || role == markerkey.UnsetsItem && keys == nil ||
			role == markerkey.Data && !slices.Contains(keys, name) {
			return true
		}
	}
	return false
}

// keysOf returns the keys of a list, or nil for a set. Without a schema they
// are taken from item, which is a marker.
func (w *walk) keysOf(item map[string]any, p position) []string {
	if list := p.list(); list != nil && !list.Atomic {
		return slices.Clone(list.KeyNames)
	}
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(item)) {
		if !w.syntax.Reserved(key) {
			keys = append(keys, w.syntax.UnescapeKey(key))
		}
	}
	if slices.Equal(keys, []string{markerkey.SetMember}) {
		return nil
	}
	return keys
}

func (w *walk) element(index int, item any, p position) fieldpath.PathElement {
	object, list := jsonvalue.MapAt(item), p.list()
	keyed := list != nil && len(list.Keys) > 0 && object != nil
	if !keyed && !markerkey.IsItem(w.syntax, item) {
		return fieldpath.PathElement{Index: &index}
	}
	names := w.keysOf(object, p)
	if names == nil {
		return pathtext.ItemElement(nil, object[markerkey.SetMember])
	}
	keys := map[string]any{}
	for i := 0; keyed && i < len(list.Keys); i++ {
		keys = jsonvalue.With(keys, list.Keys[i].Default, list.Keys[i].Name)
	}
	for _, name := range names {
		if given := object[w.syntax.EscapeKey(name)]; given != nil {
			keys[name] = given
		}
	}
	return pathtext.ItemElement(names, keys)
}

// silentSetMember recognises {value: x, unset_k8s_io: false}. Without a schema
// it cannot be told from an item of a list that is keyed by a field named value.
func silentSetMember(syntax escape.Syntax, item any) (any, bool) {
	object, _ := item.(map[string]any)
	member, named := object[markerkey.SetMember]
	return member, named && len(object) == 2 && markerkey.Holds(syntax, object, escape.ItemKey, markerkey.Silent)
}
