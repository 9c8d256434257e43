package merge

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/typed"
)

// Apply returns live after a server-side apply of config, with its
// managedFields. live is nil for a new object, and otherwise in the version of t.
//
// The error is a [*ConflictError] if other managers stand in the way, and a
// [*MarkerError] if a marker is refused. Apply does not change its arguments,
// but the result may share untouched subtrees with them.
func Apply(t *typed.Type, live, config *unstructured.Unstructured, opts Options) (*unstructured.Unstructured, error) {
	r, err := begin(t, config, opts)
	if err != nil {
		return nil, err
	}
	defer r.end()
	applier := r.entry(r.Manager, metav1.ManagedFieldsOperationApply)
	if err := r.readManagers(live, &applier); err != nil {
		return nil, fmt.Errorf("failed to decode managed fields: %w", err)
	}
	before := r.content(live)
	if live != nil {
		if err := r.adoptUntracked(before); err != nil {
			return nil, err
		}
	}
	after, err := r.apply(before, config.Object, applier)
	if err != nil {
		return nil, err
	}
	result := r.result(after, before)
	if r.Manager == kubectl {
		err = r.refreshLastApplied(result, config.Object)
	}
	return result, err
}

// adoptUntracked gives the fields of an object without managedFields an owner.
func (r *request) adoptUntracked(live map[string]any) error {
	if len(r.managers) > 0 {
		return nil
	}
	if err := r.update(r.content(nil), live, "before-first-apply"); err != nil {
		return fmt.Errorf("failed to create manager for existing fields: %w", err)
	}
	return nil
}

func (r *request) apply(live, config map[string]any, applier fieldset.Entry) (map[string]any, error) {
	unconvertible := r.reconcileOtherVersions(live) // A server reports it after faults in the request.
	self := &r.managers[r.findOrAddManager(applier)]

	merged, err := r.mergeConfig(live, config, self.Fields)
	if self.APIVersion == r.t.APIVersion() {
		// Whatever the walk took over from the applier's entry is sound, so only the rest need be read.
		if err := self.ReadFields(r.t.Root(), merged.owned); err != nil {
			return nil, fmt.Errorf("failed to decode managed fields: %w", err)
		}
	}
	if err != nil {
		return nil, err
	}
	if unconvertible != nil {
		return nil, unconvertible
	}
	if r.partial && merged.targets != nil {
		return nil, errPartial
	}

	last := *self
	owned := fieldset.Union(merged.owned, merged.targets)
	self.SetAPIVersion(r.t.APIVersion())
	if !fieldset.Equal(owned, last.Fields) {
		self.SetFields(owned)
	}

	prunable := fieldset.Without(last.Fields, merged.targets)
	pruned, err := r.prune(merged.value.(map[string]any), config, merged.owned, prunable, last.APIVersion)
	if err != nil {
		return nil, fmt.Errorf("failed to prune fields: %w", err)
	}
	after := r.unset(live, pruned, merged.targets)
	if jsonvalue.Equal(live, after) {
		return live, nil
	}

	e := edit{before: live, pruned: pruned, after: after, targets: merged.targets}
	if !r.mayLackKeys && !r.partial { // Only a whole comparison finds an item without keys.
		e.audience = r.others(self)
	}
	losses, err := r.findLosses(&e, self)
	if err == nil && !r.Force {
		err = r.refuseConflicts(live, losses)
	}
	if err != nil {
		return nil, err
	}
	takeOwnership(losses)
	self.SetTime(r.now())
	return after, nil
}

// mergeConfig walks a configuration, and refuses it or the live object with the
// first complaint that a server would have.
func (r *request) mergeConfig(live, config map[string]any, last fieldset.Set) (outcome, error) {
	merged := r.mergeMap(r.t.Root().Map, live, config, position{last: last, unowned: neverOwned, root: true})
	r.refuseProtected(merged.targets)
	if r.Subresource == "scale" && merged.targets != nil {
		r.refuseMarker("markers cannot be applied to a scale; apply them to the object itself")
	}
	badMarkers, validationErr := r.takeFaults()
	if badMarkers != nil {
		return merged, badMarkers
	}
	if !r.isOfKind(config) {
		object := unstructured.Unstructured{Object: config}
		return merged, apierrors.NewBadRequest(fmt.Sprintf("invalid object type: %v", object.GroupVersionKind()))
	}
	if fieldset.ManagedFields(config) != nil {
		return merged, apierrors.NewBadRequest("metadata.managedFields must be nil")
	}
	if validationErr != nil {
		return merged, fmt.Errorf("failed to create typed patch object (%s): %w", describe(config), validationErr)
	}
	if r.liveInvalid {
		return merged, fmt.Errorf("failed to create typed live object (%s): %w", describe(live),
			r.validate(r.t, live, allowDuplicates))
	}
	reset := r.resetFields(r.t.APIVersion())
	merged.owned = fieldset.Without(merged.owned, reset)
	merged.targets = fieldset.Without(merged.targets, reset)
	if r.Subresource == "status" { // A server may let it own a label, but not unset one.
		merged.targets = fieldset.Set(nil).Put(fieldset.FieldKey("status"), merged.targets.Field("status"))
	}
	return merged, nil
}
