package marker

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
)

// A map of numbers and a set of scalars have no room for a marker, so a stored
// template lists their targets in a sibling: unset_k8s_io__limits__keys: [cpu].
// The siblings are reserved keys, so escaping carries them like any marker.
const (
	keysSuffix    = "__keys"
	membersSuffix = "__members"
)

// Expand turns a template, as a CRD made by [Embed] stores it, into the same
// part of an apply configuration. It rewrites the two forms that are only for
// storage, and leaves the rest, escaped keys included, as it is:
//
//	unset_k8s_io__limits__keys: [cpu]        limits: {unset_k8s_io__cpu: true}
//	unset_k8s_io__finalizers__members: [x]   finalizers: [{value: x, unset_k8s_io: true}]
func Expand(template map[string]any) (map[string]any, error) {
	out := make(map[string]any, len(template))
	var targets []fieldpath.Path
	for _, key := range slices.Sorted(maps.Keys(template)) {
		if listed, ok := listedTargets(key, template[key]); ok {
			targets = append(targets, listed...)
			continue
		}
		value, err := expandWithin(template[key])
		if err != nil {
			return nil, fmt.Errorf(".%s%w", key, err)
		}
		out[key] = value
	}
	for _, target := range targets {
		if _, set := fieldset.Lookup(out, target); set {
			return nil, fmt.Errorf("%v: it is both set and unset", target)
		}
	}
	return Editor{}.Unset(out, targets...)
}

func listedTargets(key string, value any) (targets []fieldpath.Path, ok bool) {
	listed, isList := jsonvalue.Decoded(value).([]any)
	name, reserved := strings.CutPrefix(key, escape.FieldPrefix)
	if !isList || !reserved {
		return nil, false
	}
	name, ofMap := strings.CutSuffix(name, keysSuffix)
	if !ofMap {
		name, ok = strings.CutSuffix(name, membersSuffix)
		if !ok {
			return nil, false
		}
	}
	for _, entry := range listed {
		element := pathtext.ItemElement(nil, entry)
		if text := fmt.Sprint(entry); ofMap {
			element = fieldpath.PathElement{FieldName: &text}
		}
		targets = append(targets, fieldpath.Path{{FieldName: &name}, element})
	}
	return targets, true
}

func expandWithin(value any) (any, error) {
	value = jsonvalue.Decoded(value)
	if object, ok := value.(map[string]any); ok {
		return Expand(object)
	}
	items := slices.Clone(jsonvalue.ListAt(value))
	if items == nil {
		return value, nil
	}
	for i, item := range items {
		var err error
		items[i], err = expandWithin(item)
		if err != nil {
			return nil, fmt.Errorf("[%d]%w", i, err)
		}
	}
	return items, nil
}
