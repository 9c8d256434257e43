package merge

import (
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// A scope is a path beneath which the applier still applies something, so that
// pruning cannot remove the path itself. While all managers use one version, pruning
// follows such paths down, and takes its three steps only on the fields that lost something.
type scope struct {
	last, applied fieldset.Set
	// givenUp is what last has and applied lacks.
	givenUp fieldset.Set
	// owners are the sets here of all who own anything now.
	owners []fieldset.Set
	// removed is set if the first step would have taken away the path, or one above it.
	removed bool
}

// narrows reports whether the child under a key is a scope too.
func (s scope) narrows(key string) bool { return len(s.applied.Child(key)) > 0 }

// isAbandoned reports whether the item under a key was the applier's, and nobody owns any of it now.
func (s scope) isAbandoned(key string) bool {
	ownsSome := func(owner fieldset.Set) bool { return owner.Child(key) != nil }
	return s.last.Child(key).IsMember() && !slices.ContainsFunc(s.owners, ownsSome)
}

func (s scope) child(key string, named bool) scope {
	child := scope{last: s.last.Child(key), applied: s.applied.Child(key), givenUp: s.givenUp.Child(key)}
	child.removed = s.removed || named || child.last.IsMember()
	for _, owner := range s.owners {
		if set := owner.Child(key); set != nil {
			child.owners = append(child.owners, set)
		}
	}
	return child
}

func (r *request) pruneFields(t *mergeschema.Map, object map[string]any, s scope) map[string]any {
	out := jsonvalue.EditMap(object)
	for key := range s.givenUp.Children {
		name, isField := fieldset.FieldName(key)
		value, present := object[name]
		if !isField || !present {
			continue
		}
		field := t.Field(name)
		child := s.child(key, field.Named())
		rest, stays := r.pruneWithin(field.Node, value, child)
		if !stays {
			rest, stays = r.pruneField(t, name, value, child, s.removed)
		}
		if !stays {
			out.Delete(name)
		} else if !jsonvalue.Same(rest, value) {
			out.Set(name, rest)
		}
	}
	return out.Map()
}

// pruneWithin returns false, and does nothing, unless s is a scope and, if it is a list, each item that lost
// something is a scope too or is abandoned.
func (r *request) pruneWithin(node *mergeschema.Node, value any, s scope) (rest any, done bool) {
	if len(s.applied) == 0 {
		return nil, false
	}
	if object, isMap := value.(map[string]any); isMap {
		return r.pruneFields(node.Map, object, s), true
	}
	for key := range s.givenUp.Children {
		if !s.narrows(key) && !s.isAbandoned(key) {
			return nil, false
		}
	}
	items := value.([]any)
	index := r.lists.open(node.List, items, nil, nil)
	defer r.lists.close(index)
	out := jsonvalue.EditList(value, len(items))
	for i, item := range items {
		key := index.left(i).key
		switch {
		case s.givenUp.ChildAt(key) == nil:
			out.Append(item)
		case s.narrows(string(key)):
			out.Append(r.pruneFields(node.List.Item.Map, item.(map[string]any), s.child(string(key), false)))
		}
	}
	return out.List(), true
}

// pruneField takes the three steps on one field of a map, which the first step may have removed whole.
func (r *request) pruneField(
	t *mergeschema.Map, name string, value any, s scope, mapRemoved bool,
) (rest any, stays bool) {
	key := fieldset.FieldKey(name)
	whole := map[string]any{name: value}
	last := fieldset.Set(nil).Put(key, s.last)
	owners := fieldset.Set(nil).Put(key, fieldset.Union(s.owners...))
	var kept map[string]any
	if !mapRemoved {
		kept, _ = remover{r, dropListed}.withinMap(t, whole, nil, last)
	}
	kept, _ = remover{r, dropUnlisted}.withinMap(t, whole, kept, owners)
	kept, _ = remover{r, dropListed}.withinMap(t, whole, kept, last)
	rest, stays = kept[name]
	return rest, stays
}
