package plan

import (
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/plan/internal/kinds"
	"github.com/ssa-sim/ssa-sim/sim"
)

// askServer compares a change with a server's dry run. Where the server refuses, it is right.
func (a *attempt) askServer(request sim.Request, change *Change) {
	request.DryRun = true
	answer, err := a.ServerDryRun(request)
	switch {
	case apierrors.IsNotFound(err) && change.Err == nil:
		a.gaps.add("the server's dry run, which needs a namespace or CRD that is yet to be created", change.Target.String())
	case err != nil && kubeapi.Unanswered(err) || apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot "):
		a.gaps.add("the server's dry run, which was forbidden or not answered", change.Target.String())
	case err != nil && change.Err == nil:
		change.Disagreements = []string{"the server refuses what the simulator accepts"}
		change.Outcome, change.Err, change.Attempted, change.Object = answer.Outcome, err, change.Object, nil
	case err == nil && change.Err != nil:
		change.Disagreements = []string{"the server accepts it"}
	case err == nil && answer.Object != nil:
		kind := change.Object.GroupVersionKind().GroupKind()
		for _, path := range differences(nil, withoutBookkeeping(change.Object.Object), withoutBookkeeping(answer.Object.Object)) {
			if change.Previous != nil || !kinds.Generated(kind, path) {
				change.Disagreements = append(change.Disagreements, "the server's result differs at "+path.String())
			}
		}
		if !fieldset.SameOwnership(change.Object.Object, answer.Object.Object) {
			change.Disagreements = append(change.Disagreements, "the server's managedFields differ")
		}
	}
}

func withoutBookkeeping(object map[string]any) map[string]any {
	for _, name := range []string{"managedFields", "resourceVersion", "uid", "creationTimestamp"} {
		object = jsonvalue.With(object, nil, "metadata", name)
	}
	return jsonvalue.With(object, nil, "status")
}

// differences returns the deepest paths at which two values differ.
func differences(path fieldpath.Path, a, b any) (found []fieldpath.Path) {
	mapA, mapB, listA, listB := jsonvalue.MapAt(a), jsonvalue.MapAt(b), jsonvalue.ListAt(a), jsonvalue.ListAt(b)
	switch {
	case jsonvalue.Equal(a, b):
	case mapA != nil && mapB != nil:
		for _, name := range sets.List(sets.KeySet(mapA).Union(sets.KeySet(mapB))) {
			found = append(found, differences(append(slices.Clip(path), fieldpath.PathElement{FieldName: &name}), mapA[name], mapB[name])...)
		}
	case listA != nil && len(listA) == len(listB):
		for i := range listA {
			found = append(found, differences(append(slices.Clip(path), fieldpath.PathElement{Index: &i}), listA[i], listB[i])...)
		}
	default:
		found = append(found, path)
	}
	return found
}
