package jsonvalue

import "maps"

// MapEdit edits a map, copying it at the first change.
type MapEdit struct {
	current map[string]any
	copied  bool
}

// EditMap starts an edit of base, which may be nil.
func EditMap(base map[string]any) MapEdit { return MapEdit{current: base} }

// Set stores value under key.
func (e *MapEdit) Set(key string, value any) {
	e.own()
	e.current[key] = value
}

// Delete removes key.
func (e *MapEdit) Delete(key string) {
	if _, ok := e.current[key]; ok {
		e.own()
		delete(e.current, key)
	}
}

// Changed reports whether Map is a copy.
func (e *MapEdit) Changed() bool { return e.copied }

// Map returns the result, which is the base itself if nothing changed.
func (e *MapEdit) Map() map[string]any { return e.current }

func (e *MapEdit) own() {
	if e.copied {
		return
	}
	e.copied = true
	e.current = maps.Clone(e.current)
	if e.current == nil {
		e.current = map[string]any{}
	}
}

// ListEdit builds a list item by item, and allocates only once the items
// depart from those of its base.
type ListEdit struct {
	base     any
	items    []any
	length   int
	capacity int
	copied   bool
}

// EditList starts an empty list that is expected to equal base and to hold at
// most capacity items.
func EditList(base any, capacity int) ListEdit {
	items, _ := base.([]any)
	return ListEdit{base: base, items: items, capacity: capacity}
}

// Append adds the next item.
func (e *ListEdit) Append(item any) {
	if !e.copied && (e.length == len(e.items) || !Same(e.items[e.length], item)) {
		e.items = append(make([]any, 0, e.capacity), e.items[:e.length]...)
		e.copied = true
	}
	if e.copied {
		e.items = append(e.items, item)
	}
	e.length++
}

// List returns the result, which is the base itself if it has the same items.
func (e *ListEdit) List() any {
	if !e.copied && e.length == len(e.items) {
		return e.base
	}
	return e.items[:e.length:e.length]
}

// MergePatch returns the JSON merge patch that makes after of before. The one of package jsonpatch reads every number
// as a float, and so would change an integer above 2^53.
func MergePatch(before, after map[string]any) map[string]any {
	patch := map[string]any{}
	for key := range before {
		if _, stays := after[key]; !stays {
			patch[key] = nil
		}
	}
	for key, value := range after {
		old := before[key]
		switch {
		case Equal(old, value):
		case MapAt(old) != nil && MapAt(value) != nil:
			patch[key] = MergePatch(MapAt(old), MapAt(value))
		default:
			patch[key] = value
		}
	}
	return patch
}
