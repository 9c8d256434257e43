package jsonvalue

// At returns the value under a path of map keys, or nil.
func At(value any, path ...string) any {
	for _, key := range path {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

// TextAt returns the string under a path, or "".
func TextAt(value any, path ...string) string {
	text, _ := At(value, path...).(string)
	return text
}

// MapAt returns the map under a path, or nil.
func MapAt(value any, path ...string) map[string]any {
	object, _ := At(value, path...).(map[string]any)
	return object
}

// ListAt returns the list under a path, or nil.
func ListAt(value any, path ...string) []any {
	list, _ := At(value, path...).([]any)
	return list
}

// With returns object with value under a path, or with nothing there if value
// is nil. It copies the maps along the path, and shares the rest.
func With(object map[string]any, value any, path ...string) map[string]any {
	edit := EditMap(object)
	child := MapAt(object, path[0])
	switch {
	case len(path) > 1 && (child != nil || value != nil):
		edit.Set(path[0], With(child, value, path[1:]...))
	case len(path) > 1:
	case value == nil:
		edit.Delete(path[0])
	default:
		edit.Set(path[0], value)
	}
	return edit.Map()
}
