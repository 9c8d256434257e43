package remedy

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/journal"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
)

// supply returns the fix that gives a workload the accounts, Secrets, ConfigMaps and keys that it lacks.
func (r Run) supply(problem sim.Problem) (fix Fix) {
	var sentences []string
	for _, need := range problem.Needs {
		var part Fix
		switch manifest := r.manifestOf(need.Object); {
		case need.Exists:
			part = addKeys(need, manifest != nil)
		case manifest != nil && journal.HookEvents(problem.Object) != "":
			part = advance(manifest, problem.Object)
		default:
			part = create(need)
		}
		sentences = append(sentences, part.Description)
		fix.Kind = cmp.Or(fix.Kind, part.Kind)
		fix.Steps = append(fix.Steps, part.Steps...)
		fix.known = append(fix.known, part.known...)
		fix.edits = composed(fix.edits, part.edits)
	}
	fix.Description = strings.Join(sentences, " ")
	return fix
}

// withKeys gives an object stand-ins for the values that only a person knows.
func withKeys(object api.Object, keys []string) api.Object {
	for _, key := range keys {
		object = jsonvalue.With(object, "", "data", key)
	}
	return object
}

func create(need sim.Need) Fix {
	ref := need.Object
	words := []string{"kubectl", "create", strings.ToLower(ref.Kind)}
	if ref.Kind == "Secret" {
		words = append(words, "generic")
	}
	words = append(words, ref.Name, "-n", ref.Namespace)
	description := fmt.Sprintf("Create %v.", ref)
	for _, key := range need.Keys {
		words = append(words, "--from-file="+key)
		description = fmt.Sprintf("Create %v, from a file for each of the keys %s.", ref, unchecked.Few(need.Keys))
	}
	return Fix{
		Kind:        Create,
		Description: description,
		Steps:       []Step{creation{withKeys(ref.Stub(), need.Keys), words}},
		known:       []string{fmt.Sprintf("creates %v", ref)},
	}
}

func addKeys(need sim.Need, isInDeploy bool) Fix {
	fix := Fix{
		Kind:        Edit,
		Description: fmt.Sprintf("Add the key %s to %v.", unchecked.Few(need.Keys), need.Object),
		known:       []string{fmt.Sprintf("changes .data of %v", need.Object)},
	}
	if isInDeploy {
		edit := func(manifest api.Object) api.Object { return withKeys(manifest, need.Keys) }
		fix.edits = map[api.Key]deploy.Edit{need.Object.Key(): edit}
	} else {
		fix.Steps = []Step{unprinted{patch{need.Object, withKeys(nil, need.Keys)}}}
	}
	return fix
}

// advance is for an object that the deploy makes only after a hook that needs it. A chart cannot be rendered with other
// annotations here, so the trial has the object exist from the start, as one of the release.
func advance(manifest, hook api.Object) Fix {
	annotations := jsonvalue.MapAt(hook, "metadata", "annotations")
	eventsKey, weightKey := "helm.sh/hook", "helm.sh/hook-weight"
	if annotations[eventsKey] == nil {
		eventsKey, weightKey = dump.ArgoPrefix+"hook", dump.ArgoPrefix+"sync-wave"
	}
	weight, _ := strconv.Atoi(jsonvalue.TextAt(annotations, weightKey)) // It is 0 unless it is a number.
	ref := api.RefTo(manifest)
	return Fix{
		Kind: Edit,
		Description: fmt.Sprintf("Make %v a hook that comes before %v, with the annotations %s: %q and %s: \"%d\".",
			ref, api.RefTo(hook), eventsKey, journal.HookEvents(hook), weightKey, weight-1),
		Steps: []Step{creation{object: manifest}},
		known: []string{fmt.Sprintf("creates %v anew at each deploy, and an uninstall leaves it behind", ref)},
	}
}
