package merge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/typed"
)

// Update returns object with the managedFields that a create, update or patch
// of live gives it. live is nil for a create. The manager takes every path that
// it changes, without conflict, and markers are data.
//
// As on a server, valid managedFields in object replace those of live, except
// through a subresource; [] and [{}] clear them; and an existing object (one with
// a uid) that has none stays untracked until its first apply.
//
// Update does not change its arguments, but the result shares subtrees with them.
func Update(t *typed.Type, live, object *unstructured.Unstructured, opts Options) (*unstructured.Unstructured, error) {
	r, err := begin(t, object, opts)
	if err != nil {
		return nil, err
	}
	defer r.end()
	r.chooseManagers(live, object)
	after := r.content(object)
	if len(r.managers) > 0 || live == nil || live.GetUID() == "" {
		if err := r.update(r.content(live), after, r.Manager); err != nil {
			return nil, err
		}
	}
	return r.result(after, after), nil
}

// chooseManagers reads the managedFields that an update starts from. A server
// passes over malformed ones, to be kind to clients that do not know the field.
func (r *request) chooseManagers(live, object *unstructured.Unstructured) {
	if r.Subresource == "" {
		if clearsManagers(fieldset.ManagedFields(object.Object)) {
			return
		}
		if r.readManagers(object, nil) == nil && len(r.managers) > 0 {
			return
		}
	}
	if r.readManagers(live, nil) != nil {
		clear(r.managers)
		r.managers = r.managers[:0]
	}
}

func clearsManagers(managedFields any) bool {
	entries, ok := managedFields.([]any)
	if !ok || len(entries) != 1 {
		return ok && len(entries) == 0
	}
	entry, ok := entries[0].(map[string]any)
	for _, value := range entry {
		ok = ok && (value == nil || value == "")
	}
	return ok
}

func (r *request) update(before, after map[string]any, manager string) error {
	if err := r.validate(r.t, after, allowDuplicates); err != nil {
		return fmt.Errorf("failed to convert new object (%s) to smd typed: %w", describe(after), err)
	}
	if err := r.validate(r.t, before, allowDuplicates); err != nil {
		return fmt.Errorf("failed to convert live object (%s) to smd typed: %w", describe(before), err)
	}
	e := &edit{before: before, after: after}
	var change *change
	err := r.reconcileOtherVersions(before)
	if err == nil {
		change, err = r.changeIn(e, r.t.APIVersion())
	}
	var losses []loss
	if err == nil {
		losses, err = r.findLosses(e, nil)
	}
	if err != nil {
		return fmt.Errorf("failed to update ManagedFields (%s): %w", describe(after), err)
	}
	updater := r.entry(manager, metav1.ManagedFieldsOperationUpdate)
	taken := fieldset.Difference(change.written, neverOwned)
	takeOwnership(slices.DeleteFunc(losses, func(l loss) bool { // What the updater takes from itself stays as it is.
		return l.owner.SameManager(&updater) && l.removed == nil && fieldset.Contains(taken, l.overwritten)
	}))
	r.managers = slices.DeleteFunc(r.managers, func(entry fieldset.Entry) bool { return entry.OwnsNothing() })
	if taken != nil {
		self := &r.managers[r.findOrAddManager(updater)]
		self.SetFields(fieldset.Union(self.Fields, fieldset.Lacking(self.Fields, taken)))
		self.SetTime(r.now())
	}
	r.capUpdaters()
	return nil
}

const (
	maxUpdaters    = 10
	ancientChanges = "ancient-changes"
)

// capUpdaters folds the oldest updaters of each version into one entry, until
// no more than maxUpdaters are left.
func (r *request) capUpdaters() {
	var updaters []fieldset.Entry
	if len(r.managers) > maxUpdaters {
		updaters = slices.DeleteFunc(slices.Clone(r.managers), func(entry fieldset.Entry) bool {
			return entry.Applied()
		})
	}
	slices.SortFunc(updaters, func(a, b fieldset.Entry) int {
		if a.Seconds() != b.Seconds() {
			return cmp.Compare(a.Seconds(), b.Seconds())
		}
		return strings.Compare(identifier(&a), identifier(&b))
	})
	take := func(updater fieldset.Entry) fieldset.Set {
		entry := &r.managers[r.findOrAddManager(updater)]
		fields := entry.Fields
		entry.SetFields(nil)
		return fields
	}
	oldest := map[string]fieldset.Entry{}
	excess := len(updaters) - maxUpdaters
	for _, updater := range updaters {
		if excess <= 0 {
			return
		}
		first, seen := oldest[updater.APIVersion]
		if !seen {
			oldest[updater.APIVersion] = updater
			continue
		}
		bucket := r.findOrAddManager(fieldset.Entry{
			Manager:    ancientChanges,
			Operation:  updater.Operation,
			APIVersion: updater.APIVersion,
		})
		if r.managers[bucket].Fields == nil {
			r.managers[bucket].SetFields(take(first))
		}
		r.managers[bucket].SetFields(fieldset.Union(r.managers[bucket].Fields,
			r.managers[r.findOrAddManager(updater)].Fields))
		r.managers[bucket].CopyTime(&updater)
		take(updater) // If that is the bucket itself, a server loses it too.
		excess--
	}
}
