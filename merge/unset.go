package merge

import (
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// unset removes the targets of markers from the merged and pruned object, and
// tidies the maps and lists on the way to them that the request has emptied.
func (r *request) unset(live, pruned map[string]any, targets fieldset.Set) map[string]any {
	if targets == nil {
		return pruned
	}
	const usualDepth = 8
	return r.unsetFields(r.t.Root().Map, live, pruned, targets, make([]string, 0, usualDepth))
}

func (r *request) unsetFields(
	t *mergeschema.Map, live, object map[string]any, targets fieldset.Set, path []string,
) map[string]any {
	out := jsonvalue.EditMap(object)
	for key, beneath := range targets.Children {
		name, isField := fieldset.FieldName(key)
		value, present := object[name]
		if !isField || !present {
			continue
		}
		field := t.Field(name)
		if beneath.IsLeaf() {
			// A value that its default would bring straight back is left alone.
			if field.Default == nil || !jsonvalue.Equal(live[name], field.WithDefaults(field.Default)) {
				out.Delete(name)
			}
			continue
		}
		path := append(path, key)
		rest := r.unsetWithin(field.Node, live[name], value, beneath, path)
		if emptied(live[name], rest) && isCollection(field.Node, rest) && field.Default == nil && !r.applierOwns(path) {
			out.Delete(name)
		} else if !jsonvalue.Same(rest, value) {
			out.Set(name, rest)
		}
	}
	return out.Map()
}

func (r *request) unsetItems(t *mergeschema.List, live []any, value any, targets fieldset.Set, path []string) any {
	items := value.([]any)
	index := r.lists.open(t, items, live, nil)
	defer r.lists.close(index)
	out := jsonvalue.EditList(value, len(items))
	for i, content := range items {
		item := index.left(i)
		beneath := targets.ChildAt(item.key)
		if beneath.IsLeaf() {
			continue
		}
		if beneath != nil && item.rights > 0 {
			content = r.unsetWithin(t.Item, live[item.firstRight], content, beneath, append(path, string(item.key)))
		}
		out.Append(content)
	}
	return out.List()
}

// unsetWithin removes the targets beneath a value. If pruning has made the value
// null, it returns an empty map or list instead.
func (r *request) unsetWithin(node *mergeschema.Node, live, value any, targets fieldset.Set, path []string) any {
	if !node.Granular(node.FormOf(live)) {
		return value
	}
	switch before := live.(type) {
	case map[string]any:
		if object, ok := value.(map[string]any); ok {
			return r.unsetFields(node.Map, before, object, targets, path)
		} else if value == nil {
			return map[string]any{}
		}
	case []any:
		if _, ok := value.([]any); ok {
			return r.unsetItems(node.List, before, value, targets, path)
		} else if value == nil {
			return []any{}
		}
	}
	return value // The configuration holds no target, so only live values can.
}

func emptied(before, after any) bool { return jsonvalue.Len(before) > 0 && jsonvalue.IsEmpty(after) }

// isCollection tells lists and maps, which mean nothing when empty, from
// structs and untyped objects, which may (emptyDir: {}).
func isCollection(node *mergeschema.Node, value any) bool {
	return node.FormOf(value) == mergeschema.AsList || node.Map.Collection
}

func (r *request) applierOwns(path []string) bool {
	return slices.ContainsFunc(r.managers, func(entry fieldset.Entry) bool {
		return entry.Applied() && entry.Fields.Descend(path).IsMember()
	})
}
