package remedy

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/journal"
)

// effects compares what a fix ends in with what the user asked for.
func (c Case) effects(fix Fix, final api.Object) []string {
	switch fix.Kind {
	case Replace:
		return slices.Concat(fix.known, c.valueEffects(final))
	case Orphan:
		return slices.Concat(fix.known, c.podEffects(final), c.valueEffects(final))
	default:
		return slices.Concat(c.podEffects(final), c.valueEffects(final), c.ownershipEffects(final), fix.known)
	}
}

// differences leaves out what a tool or the server writes anew by itself.
func differences(root *mergeschema.Node, a, b api.Object) []fieldpath.Path {
	comparable := func(object api.Object) api.Object {
		object = api.Declared(object)
		for _, key := range []string{corev1.LastAppliedConfigAnnotation, "deployment.kubernetes.io/revision"} {
			object = jsonvalue.With(object, nil, "metadata", "annotations", key)
		}
		if jsonvalue.IsEmpty(jsonvalue.At(object, "metadata", "annotations")) {
			return jsonvalue.With(object, nil, "metadata", "annotations")
		}
		return object
	}
	return fieldset.Differences(root, comparable(a), comparable(b))
}

func (c Case) valueEffects(final api.Object) (effects []string) {
	lives, finals := fieldset.NewFinder(c.Live), fieldset.NewFinder(final)
	for _, path := range differences(c.Type.Root(), c.Wanted, final) {
		live, _ := lives.Lookup(path)
		value, isPresent := finals.Lookup(path)
		switch {
		case !isPresent && live == nil:
			effects = append(effects, fmt.Sprintf("does not set %v", path))
		case !isPresent:
			effects = append(effects, fmt.Sprintf("removes %v", path))
		case jsonvalue.Equal(value, live):
			effects = append(effects, fmt.Sprintf("leaves %v as it is now", path))
		case secret.Is(c.Live):
			effects = append(effects, fmt.Sprintf("changes %v, and so loses the value that it has now", path))
		default:
			effects = append(effects, fmt.Sprintf("changes %v", path))
		}
	}
	return effects
}

func (c Case) ownershipEffects(final api.Object) (effects []string) {
	after := fieldset.StoredEntries(final)
	for _, entry := range c.others() {
		lost := entry.Fields
		if i := fieldset.IndexOf(after, entry); i >= 0 {
			lost = fieldset.Difference(lost, after[i].Fields)
		}
		if entry.Subresource == "status" {
			continue // Its controller goes on writing that.
		}
		for _, path := range fieldset.Topmost(lost).Paths() {
			effect := fmt.Sprintf("takes %v from %s", path, entry.Manager)
			if entry.Applied() {
				effect += ", whose next apply may conflict"
			}
			effects = append(effects, effect)
		}
	}
	return effects
}

func (c Case) podEffects(final api.Object) (effects []string) {
	template := func(object api.Object) any { return jsonvalue.At(object, "spec", "template") }
	hasPods := jsonvalue.At(template(final), "spec", "containers") != nil
	switch {
	case kinds.RestartsPods(c.Live, final):
		effects = append(effects, "restarts the Pods, since their template changes")
	case kinds.IsCustom(c.ref().GVK()) && hasPods && !jsonvalue.Equal(template(c.Live), template(final)):
		effects = append(effects, "may restart Pods, since their template changes")
	}
	if scaling := kinds.Scaling(c.Live, final); scaling != "" {
		effects = append(effects, "scales it "+scaling)
	}
	return effects
}

// lostWith says what else goes with an object of some kinds.
var lostWith = map[string]string{
	"PersistentVolumeClaim": "loses the data of its volume, unless the volume's reclaim policy is Retain",
	"PersistentVolume":      "loses the volume's data, unless its reclaim policy is Retain",
	"Secret":                "loses its values: the deploy makes anew what it keeps with lookup, or does not have",
	"Service":               "loses its addresses, and any load balancer",
	"Job.batch":             "runs the Job again",
}

func (c Case) deletionEffects(kind Kind, deleted []*unstructured.Unstructured) (effects []string, losesData bool) {
	ref := c.ref()
	effects = []string{fmt.Sprintf("deletes %v, with all that it owns", ref)}
	if kind == Orphan {
		effects = []string{fmt.Sprintf("deletes %v, and leaves its Pods and claims", ref)}
	}
	data := kinds.DataLostWith(ref.GVK())
	if lost := lostWith[ref.GroupKind().String()]; lost != "" {
		effects = append(effects, lost)
	} else if data != "" {
		effects = append(effects, "may lose data: "+data)
	}
	if jsonvalue.At(c.Live, "spec", "volumeClaimTemplates") != nil {
		effects = append(effects, "leaves the volumes that exist as they are: they keep their size")
	}
	hasPods := ref.Kind == "Pod" || jsonvalue.At(c.Live, "spec", "template", "spec", "containers") != nil
	if kind == Replace && hasPods && jsonvalue.At(c.Live, "spec", "replicas") != int64(0) {
		effects = append(effects, "restarts the Pods, all at once")
	}
	if finalizers := api.Wrap(c.Live).GetFinalizers(); finalizers != nil {
		effects = append(effects, "waits for the finalizers "+strings.Join(finalizers, ", "))
	}
	losesData = data != ""
	for _, object := range deleted {
		if !journal.IsRoutine(object.Object) {
			effects = append(effects, deletionOf(api.RefTo(object.Object)))
			losesData = losesData || kinds.DataLostWith(object.GroupVersionKind()) != ""
		}
	}
	return effects, losesData
}

func deletionOf(ref api.Ref) string {
	if data := kinds.DataLostWith(ref.GVK()); data != "" {
		return fmt.Sprintf("deletes %v, and may lose %s", ref, data)
	}
	return fmt.Sprintf("deletes %v", ref)
}
