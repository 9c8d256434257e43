// Package secret knows that a server moves a Secret's stringData into its data,
// and what that means for markers (rule 20).
package secret

import (
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

const data, stringData = "data", "stringData"

// Is reports whether an object is a Secret.
func Is(object map[string]any) bool {
	return object["apiVersion"] == "v1" && object["kind"] == "Secret"
}

// A Lister returns the targets of a configuration's markers, as marker.Editor.List does.
type Lister func(config map[string]any) ([]fieldpath.Path, error)

// MoveMarkers returns a configuration with the markers for keys of stringData
// under data. Anything but a Secret comes back as it is.
func MoveMarkers(config map[string]any, list Lister) (map[string]any, error) {
	texts := jsonvalue.MapAt(config, stringData)
	if !Is(config) || len(texts) == 0 {
		return config, nil
	}
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		targets, _ := list(map[string]any{stringData: map[string]any{key: texts[key]}}) // The merge reports a malformed marker.
		if len(targets) != 1 || len(targets[0]) != 2 {
			continue
		}
		if given, set := jsonvalue.MapAt(config, data)[key]; set && !jsonvalue.Equal(given, texts[key]) || !isMapOrNull(config[data]) {
			return nil, contradiction(targets[0])
		}
		config = jsonvalue.With(jsonvalue.With(config, nil, stringData, key), texts[key], data, key)
	}
	texts = jsonvalue.MapAt(config, stringData)
	if len(texts) == 0 {
		return jsonvalue.With(config, nil, stringData), nil
	}
	targets, _ := list(map[string]any{data: config[data]})
	for _, target := range targets {
		if len(target) == 2 && target[1].FieldName != nil && texts[*target[1].FieldName] != nil {
			return nil, contradiction(target)
		}
	}
	return config, nil
}

func isMapOrNull(value any) bool { return value == nil || jsonvalue.MapAt(value) != nil }

func contradiction(target fieldpath.Path) error {
	return apierrors.NewBadRequest(fmt.Sprintf("invalid unset marker: %v: the request unsets this key, and also sets it through data or stringData", target))
}

// AliasOwners returns live as the merge must see it: whoever wrote, through
// stringData, a value that config unsets, owns that key of data instead.
func AliasOwners(live, config map[string]any, list Lister) map[string]any {
	if !Is(live) {
		return live
	}
	targets, _ := list(config) // The merge reports a malformed marker.
	entries, err := fieldset.EntriesOf(live)
	if targets == nil || err != nil || entries == nil {
		return live
	}
	unset := fieldset.OfPaths(targets).Field(data)
	for i := range entries {
		var moved fieldset.Set
		for key := range jsonvalue.MapAt(live, data) {
			if (unset.IsLeaf() || unset.Field(key) != nil) && entries[i].Fields.Field(stringData).Field(key) != nil {
				moved = moved.Put(fieldset.FieldKey(key), fieldset.Leaf())
			}
		}
		under := func(name string) fieldset.Set { return fieldset.Set(nil).Put(fieldset.FieldKey(name), moved) }
		entries[i].SetFields(fieldset.Union(fieldset.Difference(entries[i].Fields, under(stringData)), under(data)))
	}
	return fieldset.WithEntries(live, entries)
}
