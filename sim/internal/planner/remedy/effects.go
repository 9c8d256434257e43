package remedy

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// effects compares what a fix ends in with what the user asked for.
func (c Case) effects(fix Fix, final api.Object, deleted []*unstructured.Unstructured) []string {
	if fix.Kind == Replace {
		return slices.Concat(c.deletionEffects(deleted), c.valueEffects(final))
	}
	return slices.Concat(c.restarts(final), c.valueEffects(final), c.ownershipEffects(final))
}

func (c Case) valueEffects(final api.Object) (effects []string) {
	for _, path := range fieldset.Differences(c.Type.Root(), api.Declared(c.Wanted), api.Declared(final)) {
		live, _ := fieldset.Lookup(c.Live, path)
		value, isPresent := fieldset.Lookup(final, path)
		switch {
		case !isPresent && live == nil:
			effects = append(effects, fmt.Sprintf("does not set %v", path))
		case !isPresent:
			effects = append(effects, fmt.Sprintf("removes %v", path))
		case jsonvalue.Equal(value, live):
			effects = append(effects, fmt.Sprintf("leaves %v as it is now", path))
		default:
			effects = append(effects, fmt.Sprintf("changes %v", path))
		}
	}
	return effects
}

func (c Case) ownershipEffects(final api.Object) (effects []string) {
	after := fieldset.StoredEntries(final)
	for _, entry := range c.othersAt(nil) {
		lost := entry.Fields
		if i := fieldset.IndexOf(after, entry); i >= 0 {
			lost = fieldset.Difference(lost, after[i].Fields)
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

// rollsOut has the kinds that replace their Pods when their template changes.
var rollsOut = sets.New("Deployment.apps", "StatefulSet.apps", "DaemonSet.apps")

func (c Case) restarts(final api.Object) []string {
	template := func(object api.Object) any { return jsonvalue.At(object, "spec", "template") }
	kind := api.RefTo(c.Live).GroupKind()
	switch {
	case jsonvalue.Equal(template(c.Live), template(final)):
	case rollsOut.Has(kind.String()):
		return []string{"restarts the Pods, since their template changes"}
	case strings.Contains(kind.Group, ".") && jsonvalue.At(template(final), "spec", "containers") != nil:
		return []string{"may restart Pods, since their template changes"}
	}
	return nil
}

// lostWith says what data goes with an object of some kinds.
var lostWith = map[string]string{
	"PersistentVolumeClaim": "loses the data of its volume, unless the volume's reclaim policy is Retain",
	"PersistentVolume":      "loses the volume's data, unless its reclaim policy is Retain",
	"Namespace":             "loses all that is in the namespace",
	"StatefulSet.apps":      "loses the data of its claims, if its persistentVolumeClaimRetentionPolicy says Delete",
	"Service":               "loses its addresses, and any load balancer",
	"Job.batch":             "runs the Job again",

	"CustomResourceDefinition.apiextensions.k8s.io": "loses every object of its kind",
}

func (c Case) deletionEffects(deleted []*unstructured.Unstructured) []string {
	ref := api.RefTo(c.Live)
	effects := []string{fmt.Sprintf("deletes %v, with all that it owns", ref)}
	if lost := lostWith[ref.GroupKind().String()]; lost != "" {
		effects = append(effects, lost)
	} else if strings.Contains(ref.GVK().Group, ".") && !strings.HasSuffix(ref.GVK().Group, ".k8s.io") {
		effects = append(effects, "may lose data, since its operator may delete what the object stands for")
	}
	if ref.Kind == "Pod" || jsonvalue.At(c.Live, "spec", "template", "spec", "containers") != nil {
		effects = append(effects, "restarts the Pods, all at once")
	}
	if finalizers := api.Wrap(c.Live).GetFinalizers(); finalizers != nil {
		effects = append(effects, "waits for the finalizers "+strings.Join(finalizers, ", "))
	}
	for _, object := range deleted {
		effects = append(effects, fmt.Sprintf("deletes %v", api.RefTo(object.Object)))
	}
	return effects
}
