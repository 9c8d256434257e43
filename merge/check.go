package merge

import (
	"sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/shape"
	"github.com/ssa-sim/ssa-sim/marker"
)

// duplicates says whether a keyed list or a set may repeat an item. Stored
// objects may, since updates can put duplicates there.
type duplicates bool

const (
	allowDuplicates  duplicates = true
	refuseDuplicates duplicates = false
)

const notDeclared = "field not declared in schema"

// validate reports, in the server's words, where an object does not fit its schema.
func (r *request) validate(t *shape.Type, object map[string]any, policy duplicates) error {
	r.check(t.Root(), object, policy)
	_, misfits := r.takeFaults()
	return misfits
}

// vet checks a live value that the merge does not descend into. It only notes
// that there is a fault, which is rare enough for validate to go and find it.
func (r *request) vet(node *shape.Node, live any) {
	mark := len(r.faults)
	if r.check(node, live, allowDuplicates); len(r.faults) > mark {
		r.faults, r.liveMisfits = r.faults[:mark], true
	}
}

// vetOthers vets the fields of a live map to which the configuration gives no value.
func (r *request) vetOthers(t *shape.Map, live, config map[string]any) {
	for name, value := range live {
		if given, set := config[r.Syntax.EscapeKey(name)]; set && (!isMap(given) || !marker.IsValue(r.Syntax, given)) {
			continue
		}
		if field := t.Field(name); field != nil {
			r.vet(field.Node, value)
		} else {
			r.liveMisfits = true
		}
	}
}

func (r *request) check(node *shape.Node, v any, policy duplicates) {
	switch given := v.(type) {
	case nil:
		return
	case map[string]any:
		if node.Map != nil {
			r.checkMap(node.Map, given, policy)
			return
		}
	case []any:
		if node.List != nil {
			r.checkList(node.List, given, policy)
			return
		}
	default:
		if node.Scalar.Allows(v) {
			return
		}
	}
	switch shown, form := value.NewValueInterface(v), node.FormOf(v); {
	case form == shape.AsMap:
		r.misfit("expected map, got %v", shown)
	case form == shape.AsList:
		r.misfit("expected list, got %v", shown)
	case node.Scalar == shape.Numeric:
		r.misfit("expected numeric (int or float), got %T", v)
	case node.Scalar == shape.String:
		r.misfit("expected string, got %#v", shown)
	case node.Scalar == shape.Boolean:
		r.misfit("expected boolean, got %v", shown)
	default:
		r.misfit("expected any scalar, got %v", shown)
	}
}

func (r *request) checkMap(t *shape.Map, object map[string]any, policy duplicates) {
	for name, child := range object {
		mark := len(r.faults)
		if field := t.Field(name); field != nil {
			r.check(field.Node, child, policy)
		} else {
			r.misfit(notDeclared)
		}
		r.locateField(mark, name)
	}
}

func (r *request) checkList(t *shape.List, items []any, policy duplicates) {
	if !t.Atomic && policy == refuseDuplicates {
		r.refuseDuplicateItems(t, items)
	}
	for i, item := range items {
		mark := len(r.faults)
		if t.Atomic {
			r.check(t.Item, item, policy)
			r.locateIndex(mark, i)
			continue
		}
		if err := fieldset.CheckItemKey(t, item); err != nil {
			r.misfit("element %d: %v", i, err)
			return
		}
		if r.check(t.Item, item, policy); len(r.faults) > mark {
			key, _ := fieldset.AppendItemKey(nil, t, item)
			r.locateItem(mark, key)
		}
	}
}

func (r *request) refuseDuplicateItems(t *shape.List, items []any) {
	index := r.lists.open(t, items, nil, nil)
	defer r.lists.close(index)
	for i := range items {
		if item := index.left(i); item.firstLeft != i && len(item.key) > 0 {
			r.misfit("duplicate entries for key %v", fieldset.Element(string(item.key)))
		}
	}
}
