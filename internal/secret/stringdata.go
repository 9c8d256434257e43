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

// A server moves a Secret's stringData into its data. This file has what that means for markers (rule 20).

// A Lister returns the targets of a configuration's markers, as marker.Editor.List does.
type Lister func(config map[string]any) ([]fieldpath.Path, error)

// MoveMarkers returns a configuration with the markers for keys of stringData under data. Anything but a Secret
// comes back as it is. It leaves malformed markers for the merge to report.
func MoveMarkers(config map[string]any, list Lister) (map[string]any, error) {
	if !Is(config) {
		return config, nil
	}
	targets, _ := list(config)
	if unset := fieldset.OfPaths(targets); unset.Field(stringData).IsMember() && !unset.Field(data).IsMember() {
		return nil, apierrors.NewBadRequest(
			"invalid unset marker: .stringData: a server never stores stringData: unset its keys, or all of data")
	}
	texts := jsonvalue.MapAt(config, stringData)
	if len(texts) == 0 || fieldset.OfPaths(targets).Field(stringData).IsMember() {
		return config, nil
	}
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		targets, _ := list(map[string]any{stringData: map[string]any{key: texts[key]}})
		if len(targets) != 1 || len(targets[0]) != 2 {
			continue
		}
		if !hasRoomFor(config[data], key, texts[key]) {
			return nil, contradiction(targets[0])
		}
		config = jsonvalue.With(config, nil, stringData, key)
		config = jsonvalue.With(config, texts[key], data, key)
	}
	if jsonvalue.IsEmpty(config[stringData]) {
		return jsonvalue.With(config, nil, stringData), nil
	}
	return config, refuseSetAndUnset(config, list)
}

// hasRoomFor reports whether a manifest's data can take a marker under a key.
func hasRoomFor(given any, key string, marker any) bool {
	entries, isMap := given.(map[string]any)
	existing, taken := entries[key]
	return given == nil || isMap && (!taken || jsonvalue.Equal(existing, marker))
}

// refuseSetAndUnset finds a marker for data, or for a key of it, that stringData would undo.
func refuseSetAndUnset(config map[string]any, list Lister) error {
	targets, _ := list(config)
	unset := fieldset.OfPaths(targets).Field(data)
	for _, key := range slices.Sorted(maps.Keys(jsonvalue.MapAt(config, stringData))) {
		if unset.IsLeaf() || unset.Field(key) != nil {
			return contradiction(fieldpath.MakePathOrDie(data, key))
		}
	}
	return nil
}

func contradiction(target fieldpath.Path) error {
	const cause = "the request unsets this key, and also sets it through data or stringData"
	return apierrors.NewBadRequest(fmt.Sprintf("invalid unset marker: %v: %s", target, cause))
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
		var written, stored [][]string
		for key := range jsonvalue.MapAt(live, data) {
			isTarget := unset.IsLeaf() || unset.Field(key) != nil
			if isTarget && entries[i].Fields.Field(stringData).Field(key) != nil {
				written = append(written, fieldKeys(stringData, key))
				stored = append(stored, fieldKeys(data, key))
			}
		}
		rest := fieldset.Difference(entries[i].Fields, fieldset.Of(written...))
		entries[i].SetFields(fieldset.Union(rest, fieldset.Of(stored...)))
	}
	return fieldset.WithEntries(live, entries)
}

// TwinClaims returns, for each target at or in a Secret's data, the same in stringData. An apply of that would
// otherwise pass the claim by.
func TwinClaims(config map[string]any, list Lister) (twins []fieldpath.Path) {
	if !Is(config) {
		return nil
	}
	targets, _ := list(config) // The merge reports a malformed marker.
	for _, target := range targets {
		if *target[0].FieldName == data && len(target) <= 2 {
			twins = append(twins, append(fieldpath.MakePathOrDie(stringData), target[1:]...))
		}
	}
	return twins
}

// WithoutTwinClaims leaves those out of the claims on an object.
func WithoutTwinClaims(object map[string]any, claims fieldset.Set) fieldset.Set {
	if !Is(object) {
		return claims
	}
	return fieldset.Without(claims, fieldset.Of([]string{fieldset.FieldKey(stringData)}))
}
