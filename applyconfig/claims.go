package applyconfig

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/gotype"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/typed"
)

// Claims returns the paths whose absence a manager owns in an object, which must have its managedFields.
//
// managedFields do not say why a field is absent. So the paths include a zero that the manager applied and the server
// does not store, such as `paused: false`, and they leave out a claimed field to which the server gave a default.
func Claims(live runtime.Object, manager string) ([]string, error) {
	o, err := ownershipOf(live, manager)
	var paths []string
	for _, path := range o.absent().Paths() {
		paths = append(paths, path.String())
	}
	return paths, err
}

// An ownership is what one applier owns in a live object.
type ownership struct {
	live       api.Object
	apiVersion string
	owned      fieldset.Set
	// shared is what any other manager owns.
	shared fieldset.Set
}

func ownershipOf(live runtime.Object, manager string) (o ownership, err error) {
	o.live, err = gotype.Content(live)
	if err != nil {
		return o, err
	}
	entries, err := fieldset.EntriesOf(o.live)
	if err != nil {
		return o, err
	}
	if len(entries) == 0 && jsonvalue.TextAt(o.live, "metadata", "uid") != "" {
		return o, errors.New("the object has no managedFields, so its claims are unknown")
	}
	i := fieldset.IndexOf(entries, fieldset.Entry{Manager: manager, Operation: metav1.ManagedFieldsOperationApply})
	if i < 0 {
		return o, nil
	}
	o.apiVersion = entries[i].APIVersion
	o.owned = entries[i].Fields
	o.shared = fieldset.OwnedByAny(slices.Delete(entries, i, i+1))
	if _, isSecret := live.(*corev1.Secret); isSecret || secret.Is(o.live) {
		// A server stores these under data, and a marker for one would remove it there.
		o.owned = fieldset.Without(o.owned, fieldset.Of([]string{fieldset.FieldKey("stringData")}))
	}
	return o, nil
}

func (o ownership) absent() fieldset.Set {
	leaves := fieldset.Leaves(o.owned)
	absent := fieldset.Topmost(fieldset.Absent(o.owned, o.live))
	return fieldset.Intersection(absent, leaves)
}

// addressOn returns the outermost list item on the way to a path that the manager does not own, or nil.
func (o ownership) addressOn(path typed.Path) typed.Path {
	for depth, element := range path[:len(path)-1] {
		if element.Key != nil && !o.owned.Has(path[:depth+1]) {
			return path[:depth+1]
		}
	}
	return nil
}
