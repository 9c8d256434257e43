package merge

import (
	"sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/markerkey"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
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
func (r *request) validate(t *mergeschema.Type, object map[string]any, policy duplicates) error {
	r.check(t.Root(), object, policy)
	_, validationErr := r.takeFaults()
	return validationErr
}

// validateLive checks a live value that the merge does not descend into. It only notes
// that there is a fault, which is rare enough for validate to go and find it.
func (r *request) validateLive(node *mergeschema.Node, live any) {
	mark := len(r.faults)
	r.check(node, live, allowDuplicates)
	if len(r.faults) > mark {
		r.faults = r.faults[:mark]
		r.liveInvalid = true
	}
}

// validateOtherLive validates the fields of a live map to which the configuration gives no value.
func (r *request) validateOtherLive(t *mergeschema.Map, live, config map[string]any) {
	for name, value := range live {
		given, set := config[r.Syntax.EscapeKey(name)]
		if set && (!isMap(given) || !markerkey.IsValue(r.Syntax, given)) {
			continue
		}
		if field := t.Field(name); field != nil {
			r.validateLive(field.Node, value)
		} else {
			r.liveInvalid = true
		}
	}
}

func (r *request) check(node *mergeschema.Node, v any, policy duplicates) {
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
	shown, form := value.NewValueInterface(v), node.FormOf(v)
	switch {
	case form == mergeschema.AsMap:
		r.invalid("expected map, got %v", shown)
	case form == mergeschema.AsList:
		r.invalid("expected list, got %v", shown)
	case node.Scalar == mergeschema.Numeric:
		r.invalid("expected numeric (int or float), got %T", v)
	case node.Scalar == mergeschema.String:
		r.invalid("expected string, got %#v", shown)
	case node.Scalar == mergeschema.Boolean:
		r.invalid("expected boolean, got %v", shown)
	default:
		r.invalid("expected any scalar, got %v", shown)
	}
}

func (r *request) checkMap(t *mergeschema.Map, object map[string]any, policy duplicates) {
	for name, child := range object {
		mark := len(r.faults)
		if field := t.Field(name); field != nil {
			r.check(field.Node, child, policy)
		} else {
			r.invalid(notDeclared)
		}
		r.locateField(mark, name)
	}
}

func (r *request) checkList(t *mergeschema.List, items []any, policy duplicates) {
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
			r.invalid("element %d: %v", i, err)
			return
		}
		r.check(t.Item, item, policy)
		if len(r.faults) > mark {
			key, _ := fieldset.AppendItemKey(nil, t, item)
			r.locateItem(mark, key)
		}
	}
}

func (r *request) refuseDuplicateItems(t *mergeschema.List, items []any) {
	index := r.lists.open(t, items, nil, nil)
	defer r.lists.close(index)
	for i := range items {
		if item := index.left(i); item.firstLeft != i && len(item.key) > 0 {
			r.invalid("duplicate entries for key %v", fieldset.Element(string(item.key)))
		}
	}
}
