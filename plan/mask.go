package plan

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim"
)

const (
	mask        = "***"
	lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
)

// secretPlaces are where a Secret has its values. kubectl's annotation repeats them.
var secretPlaces = [][]string{{"data"}, {"stringData"}, {"metadata", "annotations", lastApplied}}

func isSecret(apiVersion, kind string) bool { return apiVersion == "v1" && kind == "Secret" }

// Mask returns an object with its values masked if it is a Secret, and otherwise the object itself.
func Mask(object *unstructured.Unstructured) *unstructured.Unstructured {
	return maskAgainst(object, object, "")
}

// maskAgainst marks the values that differ in other, so that a diff still shows them.
func maskAgainst(object, other *unstructured.Unstructured, mark string) *unstructured.Unstructured {
	if object == nil || !isSecret(object.GetAPIVersion(), object.GetKind()) {
		return object
	}
	masked := object.Object
	for _, place := range secretPlaces {
		var counterpart any
		if other != nil {
			counterpart = jsonvalue.At(other.Object, place...)
		}
		masked = jsonvalue.With(masked, maskValue(jsonvalue.At(object.Object, place...), counterpart, mark), place...)
	}
	return &unstructured.Unstructured{Object: masked}
}

func maskValue(value, counterpart any, mark string) any {
	switch entries, isMap := value.(map[string]any); {
	case value == nil:
		return nil
	case isMap:
		masked := make(map[string]any, len(entries))
		for name, entry := range entries {
			masked[name] = maskValue(entry, jsonvalue.At(counterpart, name), mark)
		}
		return masked
	case counterpart != nil && !jsonvalue.Equal(value, counterpart):
		return mask + mark
	}
	return mask
}

// Masked returns the change with a Secret's values masked, in its objects, its
// conflicts and its error. config is the object of the request.
func (c Change) Masked(config *unstructured.Unstructured) Change {
	if !isSecret(c.Target.APIVersion, c.Target.Kind) {
		return c
	}
	if c.Outcome == sim.Rejected {
		c.Err = withoutValues(c.Err, config, c.Previous)
	}
	c.Attempted, c.Object, c.Previous = maskAgainst(c.Attempted, c.Previous, " (after)"), maskAgainst(c.Object, c.Previous, " (after)"), maskAgainst(c.Previous, cmp.Or(c.Object, c.Attempted), " (before)")
	c.Conflicts = slices.Clone(c.Conflicts)
	for i, conflict := range c.Conflicts {
		if slices.ContainsFunc(secretPlaces, func(place []string) bool {
			path := "." + strings.Join(place, ".")
			return strings.HasPrefix(conflict.Path, path) || strings.HasPrefix(path, conflict.Path)
		}) {
			c.Conflicts[i].Live, c.Conflicts[i].Wanted = maskValue(conflict.Live, nil, ""), maskValue(conflict.Wanted, nil, "")
		}
	}
	return c
}
