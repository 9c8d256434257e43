package plan

import (
	"fmt"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/journal"
)

// askServer compares a change with a server's dry run, if one is wanted. Where the server refuses, it is right.
func (r *run) askServer(record journal.Record, change Change) Change {
	notChecked := func(why string) Change {
		r.source.Unchecked.Add("the server's dry run, "+why, change.Target.String())
		return change
	}
	request := record.Request
	switch {
	case r.options.ServerDryRun == nil:
		return change
	case request.Verb != sim.Apply:
		return notChecked("since the tool writes client-side")
	case record.Adopted != nil:
		return notChecked("which cannot follow an adoption or a deletion")
	}
	request.DryRun = true
	answer, err := r.options.ServerDryRun(request)
	switch {
	case apierrors.IsNotFound(err) && change.Err == nil:
		return notChecked("which needs a namespace or CRD that is yet to be created")
	case lacksPermission(err):
		return notChecked("which was forbidden")
	case api.Unanswered(err) || apierrors.IsTooManyRequests(err) || apierrors.IsUnexpectedServerError(err):
		err = fmt.Errorf("the server's dry run got no answer: %w", err)
		r.source.Fail(fmt.Errorf("%v: the server's dry run got no answer", change.Target))
		return Answer(record.Request, sim.Result{Outcome: sim.Unknown}, err)
	case err != nil && change.Err == nil:
		change.Disagreements = []string{"the server refuses what the simulator accepts"}
		change.Outcome = answer.Outcome
		change.Err = err
		change.Attempted = change.Object
		change.Object = nil
	case err == nil && change.Err != nil:
		change.Disagreements = []string{"the server accepts it"}
	case err == nil && answer.Object != nil:
		change.Disagreements = disagreements(change, answer.Object.Object)
	}
	return change
}

// authorizerRefusal is the whole form of a refusal by a server's authorizer, as in its responsewriters.Forbidden.
var authorizerRefusal = regexp.MustCompile(`^(?:\S+(?: "[^"]*")? is )?forbidden: User "[^"]*" cannot \w+ resource "`)

// lacksPermission tells that from a refusal by admission, which is a 403 too.
func lacksPermission(err error) bool {
	return apierrors.IsForbidden(err) && authorizerRefusal.MatchString(api.StatusOf(err).Message)
}

func disagreements(change Change, answer api.Object) (found []string) {
	compared := func(object api.Object) api.Object {
		return jsonvalue.With(api.Content(object, "uid", "creationTimestamp"), nil, "status")
	}
	kind := change.Object.GroupVersionKind().GroupKind()
	for _, path := range differences(nil, compared(change.Object.Object), compared(answer)) {
		if change.Previous != nil || !kinds.Generated(kind, path) {
			found = append(found, "the server's result differs at "+path.String())
		}
	}
	if !fieldset.SameOwnership(change.Object.Object, answer) {
		found = append(found, "the server's managedFields differ")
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
