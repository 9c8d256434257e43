package conformance

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// This file is rules 10 to 17 of docs/markers.md, written to be obvious. It gives
// the values of a request to the stock FieldManager, and then deals with each
// target by itself. It shares no code with package merge.

// A verdict is an apply's conflicts or, if it has none, its result.
type verdict struct {
	conflicts []string
	content   object
	owners    map[string]*fieldpath.Set
}

// bystander owns the targets during the stock apply, since they count as owned (rule 17).
const bystander = "Apply/(targets)"

func ownersOf(t require.TestingT, o object) map[string]*fieldpath.Set {
	managers, err := managersOf(o)
	require.NoError(t, err)
	owners := map[string]*fieldpath.Set{}
	for name, owned := range managers {
		owners[name] = owned.Set()
	}
	return owners
}

func withOwners(t require.TestingT, o object, owners map[string]*fieldpath.Set) object {
	var entries []any
	for name, set := range owners {
		encoded, err := set.ToJSON()
		require.NoError(t, err)
		var fields object
		require.NoError(t, kjson.Unmarshal(encoded, &fields))
		if operation, manager, _ := strings.Cut(name, "/"); !set.Empty() {
			entries = append(entries, object{
				"manager":    manager,
				"operation":  operation,
				"apiVersion": o["apiVersion"],
				"fieldsType": "FieldsV1",
				"fieldsV1":   fields,
			})
		}
	}
	return fieldset.WithManagedFields(o, entries)
}

func names(element fieldpath.PathElement, item any) bool {
	if element.Value != nil {
		return value.Equals(*element.Value, value.NewValueInterface(item))
	}
	for _, key := range *element.Key {
		given := jsonvalue.At(item, key.Name)
		if given == nil {
			given = int64(1) // The default of the only key that has one.
		}
		if !value.Equals(key.Value, value.NewValueInterface(given)) {
			return false
		}
	}
	return true
}

func lookUp(v any, path fieldpath.Path) (_ any, present bool) {
	for _, element := range path {
		if element.FieldName != nil {
			v, present = jsonvalue.MapAt(v)[*element.FieldName]
		} else if i := slices.IndexFunc(jsonvalue.ListAt(v), func(item any) bool {
			return names(element, item)
		}); i >= 0 {
			v = jsonvalue.ListAt(v)[i]
			present = true
		} else {
			present = false
		}
		if !present {
			return nil, false
		}
	}
	return v, true
}

// replace puts a value at a path that v has, or removes the path if it is given none.
func replace(v any, path fieldpath.Path, with ...any) any {
	if len(path) == 0 {
		return with[0]
	}
	remove := len(path) == 1 && with == nil
	if name := path[0].FieldName; name != nil {
		if remove {
			delete(v.(object), *name)
		} else {
			v.(object)[*name] = replace(v.(object)[*name], path[1:], with...)
		}
		return v
	}
	items := []any{}
	for _, item := range v.([]any) {
		if !names(path[0], item) {
			items = append(items, item)
		} else if !remove {
			items = append(items, replace(item, path[1:], with...))
		}
	}
	return items
}

func schemaAt(s object, path fieldpath.Path) object {
	for _, element := range path {
		switch {
		case element.FieldName == nil:
			s = jsonvalue.MapAt(s, "items")
		case s["additionalProperties"] != nil:
			s = jsonvalue.MapAt(s, "additionalProperties")
		default:
			s = jsonvalue.MapAt(s, "properties", *element.FieldName)
		}
	}
	return s
}

func beneath(path, parent fieldpath.Path) bool {
	return len(path) >= len(parent) && path[:len(parent)].Equals(parent)
}

func filter(set *fieldpath.Set, keep func(fieldpath.Path) bool) *fieldpath.Set {
	kept := fieldpath.NewSet()
	if set != nil {
		set.Iterate(func(path fieldpath.Path) {
			if keep(path) {
				kept.Insert(path.Copy())
			}
		})
	}
	return kept
}

// referenceApply applies values, which have no markers, and unsets targets.
func referenceApply(
	t require.TestingT, e *engines, root, live, values object, targets []fieldpath.Path, manager string, force bool,
) (v verdict) {
	self, before := "Apply/"+manager, ownersOf(t, live)
	start := maps.Clone(before)
	start[bystander] = fieldpath.NewSet(targets...)
	start[self] = filter(before[self], func(path fieldpath.Path) bool { // Rule 17.
		return !slices.ContainsFunc(targets, func(target fieldpath.Path) bool { return beneath(path, target) })
	})
	merged, err := e.stockApply(withOwners(t, runtime.DeepCopyJSON(live), start), runtime.DeepCopyJSON(values),
		manager, true)
	require.NoError(t, err)
	v.content = runtime.DeepCopyJSON(fieldset.WithManagedFields(merged, nil))
	v.owners = ownersOf(t, merged)
	delete(v.owners, bystander)
	v.owners[self] = filter(v.owners[self], func(fieldpath.Path) bool {
		return true
	}).Union(fieldpath.NewSet(targets...)) // Rule 10.

	_, err = e.stockApply(withOwners(t, runtime.DeepCopyJSON(live), start), runtime.DeepCopyJSON(values), manager,
		false)
	v.addStockConflicts(err) // This has rule 13.
	for _, target := range targets {
		if !hasValueToUnset(root, live, target) {
			continue
		}
		v.addOwnersOf(target, live, before, self)
		if _, there := lookUp(v.content, target); there {
			replace(v.content, target)
		}
	}
	v.dropEmptied(root, live, targets)
	for name, owned := range v.owners {
		if name != self {
			v.owners[name] = filter(owned, func(path fieldpath.Path) bool {
				_, was := lookUp(live, path)
				_, is := lookUp(v.content, path)
				return is || !was
			})
		}
	}
	maps.DeleteFunc(v.owners, func(_ string, owned *fieldpath.Set) bool { return owned.Empty() })
	v.conflicts = slices.Compact(slices.Sorted(slices.Values(v.conflicts)))
	if force {
		v.conflicts = nil
	}
	return v
}

// dropEmptied is rule 15.
func (v *verdict) dropEmptied(root, live object, targets []fieldpath.Path) {
	var onTheWay []fieldpath.Path
	for _, target := range targets {
		for depth := 1; depth < len(target); depth++ {
			onTheWay = append(onTheWay, target[:depth])
		}
	}
	slices.SortStableFunc(onTheWay, func(a, b fieldpath.Path) int { return len(b) - len(a) })
	for _, path := range onTheWay {
		old, _ := lookUp(live, path)
		now, present := lookUp(v.content, path)
		if !present || jsonvalue.Len(old) == 0 || jsonvalue.Len(now) > 0 {
			continue
		}
		applierOwns := false
		for name, owned := range v.owners {
			applierOwns = applierOwns || strings.HasPrefix(name, "Apply/") && owned.Has(path)
		}
		s := schemaAt(root, path)
		switch {
		case (s["type"] == "array" || s["additionalProperties"] != nil) && !applierOwns:
			replace(v.content, path)
		case s["type"] == "array":
			replace(v.content, path, []any{})
		default:
			replace(v.content, path, object{})
		}
	}
}

func (v *verdict) addStockConflicts(err error) {
	var refusal *apierrors.StatusError
	if !errors.As(err, &refusal) {
		return
	}
	for _, cause := range refusal.ErrStatus.Details.Causes {
		if owner := strings.Split(cause.Message, `"`)[1]; owner != "(targets)" {
			v.conflicts = append(v.conflicts, owner+" "+cause.Field)
		}
	}
}

// hasValueToUnset has rules 12 and 16.
func hasValueToUnset(root, live object, target fieldpath.Path) bool {
	old, present := lookUp(live, target)
	declared := schemaAt(root, target)["default"]
	isDefault := declared != nil && old == declared && target[len(target)-1].FieldName != nil &&
		schemaAt(root, target[:len(target)-1])["properties"] != nil
	return present && !isDefault
}

// addOwnersOf has rule 11.
func (v *verdict) addOwnersOf(target fieldpath.Path, live object, owners map[string]*fieldpath.Set, self string) {
	isRemoved := func(path fieldpath.Path) bool {
		_, there := lookUp(live, path)
		return there && beneath(path, target)
	}
	for name, owned := range owners {
		if name != self && !filter(owned, isRemoved).Empty() {
			_, manager, _ := strings.Cut(name, "/")
			v.conflicts = append(v.conflicts, fmt.Sprintf("%s %v", manager, target))
		}
	}
}
