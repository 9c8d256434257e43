package merge

import (
	"fmt"
	"maps"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/markerkey"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// literal returns a value that is taken whole, unescaped and without its false
// markers, and refuses any other marker in it. It is void if nothing else was there.
func (r *request) literal(node *mergeschema.Node, config any) (value any, void bool) {
	value, void, found := r.plain(config)
	switch {
	case found == "":
	case node != nil && (isMap(config) && node.Map == nil || !isMap(config) && node.List == nil):
		r.refuseMarker("the marker at %s is for something that this field cannot hold", found)
	default:
		r.refuseMarker("this value is atomic, so the marker at %s cannot unset a part of it; unset it whole instead",
			found)
	}
	return value, void
}

// plain does the work of literal, and returns the place of a marker that it could not drop.
func (r *request) plain(config any) (value any, void bool, found string) {
	switch given := config.(type) {
	case map[string]any:
		object, found := r.plainMap(given)
		return object, len(given) > 0 && len(object) == 0, found
	case []any:
		out := jsonvalue.EditList(config, len(given))
		for i, item := range given {
			value, _, within := r.plain(item)
			if within != "" && found == "" {
				found = fmt.Sprintf("[%d]%s", i, within)
			}
			out.Append(value)
		}
		return out.List(), false, found
	}
	return config, false, ""
}

func (r *request) plainMap(given map[string]any) (_ map[string]any, found string) {
	out := jsonvalue.EditMap(given)
	var renamed map[string]any
	for key, child := range given {
		role, name, err := markerkey.Read(r.Syntax, key, child)
		if err != nil {
			r.refuseMarker("%v", err)
		}
		value, void, within := r.plain(child)
		holdsMarker := within != "" || role != markerkey.Data && role != markerkey.Silent
		if holdsMarker && (found == "" || "."+key+within < found) { // The first in order, so that errors repeat.
			found = "." + key + within
		}
		switch {
		case role != markerkey.Data || void:
			out.Delete(key)
		case name != key:
			out.Delete(key)
			if renamed == nil {
				renamed = map[string]any{}
			}
			renamed[name] = value
		case !jsonvalue.Same(child, value):
			out.Set(key, value)
		}
	}
	maps.Copy(out.Map(), renamed)
	return out.Map(), found
}
