package dryrun

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/sim"
)

// disagreements says where a server's result is not the simulator's.
func disagreements(own sim.Result, answer api.Object) (found []string) {
	compared := func(object api.Object) api.Object {
		return jsonvalue.With(api.Content(object, "uid", "creationTimestamp", "generation"), nil, "status")
	}
	kind := own.Object.GroupVersionKind().GroupKind()
	for _, path := range differences(nil, compared(own.Object.Object), compared(answer)) {
		isGeneratedName := path.String() == ".metadata.name"
		if own.Previous != nil || !kinds.Generated(kind, path) && !isGeneratedName {
			found = append(found, "the server's result differs at "+path.String())
		}
	}
	return found
}

// differences returns the deepest paths at which two values differ.
func differences(path fieldpath.Path, a, b any) (found []fieldpath.Path) {
	mapA, mapB := jsonvalue.MapAt(a), jsonvalue.MapAt(b)
	listA, listB := jsonvalue.ListAt(a), jsonvalue.ListAt(b)
	beneath := func(element fieldpath.PathElement) fieldpath.Path { return append(slices.Clip(path), element) }
	switch {
	case jsonvalue.Equal(a, b):
	case mapA != nil && mapB != nil:
		for _, name := range sets.List(sets.KeySet(mapA).Union(sets.KeySet(mapB))) {
			found = append(found,
				differences(beneath(fieldpath.PathElement{FieldName: &name}), mapA[name], mapB[name])...)
		}
	case listA != nil && len(listA) == len(listB):
		for i := range listA {
			found = append(found, differences(beneath(fieldpath.PathElement{Index: &i}), listA[i], listB[i])...)
		}
	default:
		found = append(found, path)
	}
	return found
}
