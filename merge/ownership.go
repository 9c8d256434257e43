package merge

import (
	"fmt"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
)

// An edit is what a request does to an object's content.
type edit struct {
	before, after map[string]any
	// targets are those of an apply's markers, and pruned is its result before they were removed.
	targets fieldset.Set
	pruned  map[string]any
	// audience is whom the edit may concern.
	audience audience

	changes []*change
}

// A change is an edit as the managers of one version see it.
type change struct {
	apiVersion string
	difference
	// roots are the keys of the top-level fields that differ. Most managers own nothing under them.
	roots []string
}

func (r *request) changeIn(e *edit, apiVersion string) (*change, error) {
	for _, known := range e.changes {
		if known.apiVersion == apiVersion {
			return known, nil
		}
	}
	d, err := r.compareIn(apiVersion, e.before, e.after, e.audience)
	if err == nil && e.targets != nil && apiVersion != r.t.APIVersion() {
		var targets fieldset.Set
		targets, err = r.targetsIn(e, apiVersion)
		d.written = fieldset.Union(d.written, targets)
	}
	if err != nil {
		return nil, err
	}
	found := &change{apiVersion: apiVersion, difference: d}
	for _, set := range []fieldset.Set{d.written, d.removed} {
		for key := range set.Children {
			found.roots = append(found.roots, key)
		}
	}
	e.changes = append(e.changes, found)
	return found, nil
}

// targetsIn returns what an edit's targets are called in another version. That shows only in the effect of removing
// them.
func (r *request) targetsIn(e *edit, apiVersion string) (fieldset.Set, error) {
	unset, err := r.compareIn(apiVersion, e.pruned, e.after, e.audience)
	if err != nil {
		return nil, err
	}
	here, err := r.changeIn(e, r.t.APIVersion())
	if err != nil {
		return nil, err
	}
	return fieldset.Difference(unset.removed, here.removed), nil
}

func (r *request) compareIn(apiVersion string, before, after map[string]any, a audience) (difference, error) {
	was, err := r.convert(versioned{r.t, before}, apiVersion)
	if err != nil {
		return difference{}, fmt.Errorf("failed to convert old object: %w", err)
	}
	is, err := r.convert(versioned{r.t, after}, apiVersion)
	if err != nil {
		return difference{}, fmt.Errorf("failed to convert new object: %w", err)
	}
	d := r.compareMaps(is.t.Root().Map, was.content, is.content, a)
	if _, err := r.takeFaults(); err != nil {
		return d, fmt.Errorf("failed to compare objects: %w", err)
	}
	reset := r.resetFields(apiVersion)
	return difference{fieldset.Without(d.written, reset), fieldset.Without(d.removed, reset)}, nil
}

// others returns every manager but the applier, unless one uses another version, in which paths may differ.
func (r *request) others(applier *fieldset.Entry) audience {
	sets := make([]fieldset.Set, 0, len(r.managers))
	for i := range r.managers {
		owner := &r.managers[i]
		if owner.APIVersion != r.t.APIVersion() {
			return audience{}
		}
		if owner != applier {
			sets = append(sets, owner.Fields)
		}
	}
	return audience{sets: sets, chosen: true}
}

// A loss is what an edit takes from one manager.
type loss struct {
	owner                *fieldset.Entry
	overwritten, removed fieldset.Set
	// contested is the part of it that an apply needs force for.
	contested fieldset.Set
}

// findLosses returns the paths that an edit writes or removes, of every manager but the applier.
func (r *request) findLosses(e *edit, applier *fieldset.Entry) ([]loss, error) {
	var losses []loss
	for i := range r.managers {
		owner := &r.managers[i]
		if owner == applier {
			continue
		}
		change, err := r.changeIn(e, owner.APIVersion)
		if err != nil {
			return nil, err
		}
		if r.partial {
			if err := owner.DecodeIfAmong(r.t, change.written, change.removed); err != nil {
				return nil, fmt.Errorf("failed to decode managed fields: %w", err)
			}
		}
		if !slices.ContainsFunc(change.roots, func(key string) bool { return owner.Fields.Child(key) != nil }) {
			continue
		}
		overwritten := fieldset.Intersection(owner.Fields, change.written)
		removed := fieldset.Intersection(owner.Fields, change.removed)
		if overwritten != nil || removed != nil {
			contested := fieldset.Union(overwritten, fieldset.Reached(e.targets, removed))
			losses = append(losses, loss{owner, overwritten, removed, contested})
		}
	}
	return losses, nil
}

func takeOwnership(losses []loss) {
	for _, l := range losses {
		l.owner.SetFields(fieldset.Difference(fieldset.Difference(l.owner.Fields, l.overwritten), l.removed))
	}
}
