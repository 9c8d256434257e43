package merge

import (
	"fmt"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// prune removes what the applier owned last time, in lastVersion, and nobody
// owns now. applied is what the configuration gives values to.
func (r *request) prune(
	merged, config map[string]any, applied, last fieldset.Set, lastVersion string,
) (map[string]any, error) {
	if last == nil {
		return merged, nil
	}
	versions := []string{lastVersion}
	for i := range r.managers {
		if !slices.Contains(versions, r.managers[i].APIVersion) {
			versions = append(versions, r.managers[i].APIVersion)
		}
	}
	if len(versions) > 1 || r.mayPrune {
		return r.pruneInSteps(merged, config, last, versions)
	}
	givenUp := fieldset.Lacking(applied, last)
	if givenUp == nil {
		return merged, nil
	}
	if len(applied) == 0 {
		return r.pruneInSteps(merged, config, last, versions)
	}
	if err := r.decodeOwnersNear(givenUp); err != nil {
		return nil, err
	}
	root := scope{last: last, applied: applied, givenUp: givenUp, owners: r.managersIn(lastVersion)}
	if fieldset.ShareAChild(givenUp, neverOwned) {
		root.owners = r.ownersIn(lastVersion, config)
	}
	return r.pruneFields(r.t.Root().Map, merged, root), nil
}

// pruneInSteps takes a server's three steps, whose side effects are visible: an
// emptied map or list becomes null, and an unowned field goes only with a pruned
// parent. versions are those that managers use, and the first is that of last.
func (r *request) pruneInSteps(
	merged, config map[string]any, last fieldset.Set, versions []string,
) (map[string]any, error) {
	if r.partial {
		return nil, errPartial
	}
	lastVersion := versions[0]
	r.mayLackKeys = true
	whole, err := r.convert(versioned{r.t, merged}, lastVersion)
	if err != nil {
		return nil, fmt.Errorf("failed to convert merged object to last applied version: %w", err)
	}

	// 1. Take away all that the applier owned.
	kept := r.removeItems(whole, versioned{}, last, dropListed)

	// 2. Put back what anybody owns now, in each version that somebody uses.
	source := whole
	for _, version := range versions {
		owners := fieldset.Union(r.ownersIn(version, config)...)
		if owners == nil && version != r.t.APIVersion() {
			continue
		}
		source, err = r.convert(source, version)
		if err != nil {
			return nil, fmt.Errorf("failed add back owned items: failed to convert merged object at version %s: %w",
				version, err)
		}
		kept, err = r.convert(kept, version)
		if err != nil {
			return nil, fmt.Errorf("failed add back owned items: failed to convert pruned object at version %s: %w",
				version, err)
		}
		kept = r.removeItems(source, kept, owners, dropUnlisted)
	}

	// 3. Of what is still missing, remove only what was the applier's.
	kept, err = r.convert(kept, lastVersion)
	if err != nil {
		return nil, fmt.Errorf(
			"failed add back dangling items: failed to convert pruned object to last applied version: %w", err)
	}
	pruned, err := r.convert(r.removeItems(whole, kept, last, dropListed), r.t.APIVersion())
	return pruned.content, err
}

// ownersIn returns what is owned in one version. That includes what the
// configuration sets of neverOwned, such as the name that keeps metadata alive.
func (r *request) ownersIn(version string, config map[string]any) []fieldset.Set {
	sets := r.managersIn(version)
	if version != r.t.APIVersion() {
		return sets
	}
	identity := fieldset.Present(neverOwned, config)
	return append(sets, fieldset.Without(identity, r.resetFields(version)))
}

// managersIn returns the sets of the managers of one version.
func (r *request) managersIn(version string) []fieldset.Set {
	sets := make([]fieldset.Set, 0, len(r.managers)+1)
	for i := range r.managers {
		if r.managers[i].APIVersion == version {
			sets = append(sets, r.managers[i].Fields)
		}
	}
	return sets
}

// A remover drops each path that a reference object lacks, and that is or is not in a set.
type remover struct {
	*request
	drops listing
}

type listing bool

const (
	dropListed   listing = true
	dropUnlisted listing = false
)

func (r *request) removeItems(object, reference versioned, set fieldset.Set, drops listing) versioned {
	content, _ := remover{r, drops}.within(object.t.Root(), object.content, reference.content, set)
	object.content, _ = content.(map[string]any)
	return object
}

// within removes the parts of a value, which becomes null if it loses them all.
// It also says whether it met a path of the reference.
func (s remover) within(node *mergeschema.Node, value, reference any, set fieldset.Set) (kept any, met bool) {
	if jsonvalue.Len(value) == 0 || set == nil && s.drops == dropListed || jsonvalue.Same(value, reference) {
		return value, false
	}
	form := node.FormOf(value)
	switch {
	case !node.Granular(form):
		return value, false
	case form == mergeschema.AsMap:
		references, _ := reference.(map[string]any)
		kept, met = s.withinMap(node.Map, value.(map[string]any), references, set)
	default:
		references, _ := reference.([]any)
		kept, met = s.withinList(node.List, value, references, set)
	}
	if jsonvalue.Len(kept) == 0 {
		return nil, met
	}
	return kept, met
}

func (s remover) withinMap(
	t *mergeschema.Map, object, reference map[string]any, set fieldset.Set,
) (kept map[string]any, met bool) {
	out := jsonvalue.EditMap(object)
	for name, value := range object {
		field := t.Field(name)
		var subset fieldset.Set
		if field.Named() {
			subset = set.Child(field.Key)
		} else {
			subset = set.Field(name)
		}
		// A named field counts as listed if anything beneath it is.
		removable := listing(subset.IsMember() || field.Named() && subset != nil) == s.drops
		counterpart, referenced := reference[name]
		if removable && !referenced && hasPath(field, value) {
			out.Delete(name)
			continue
		}
		rest, metBeneath := s.within(field.Node, value, counterpart, subset)
		if referenced && removable && !metBeneath && !hasPath(field, counterpart) && hasPath(field, value) {
			out.Delete(name)
			continue
		}
		met = met || metBeneath || referenced && removable && hasPath(field, counterpart)
		if !jsonvalue.Same(rest, value) {
			out.Set(name, rest)
		}
	}
	return out.Map(), met
}

func (s remover) withinList(t *mergeschema.List, value any, reference []any, set fieldset.Set) (kept any, met bool) {
	items := value.([]any)
	index := s.lists.open(t, items, reference, nil)
	defer s.lists.close(index)
	out := jsonvalue.EditList(value, len(items))
	for i, content := range items {
		item := index.left(i)
		subset := set.ChildAt(item.key)
		if item.rights == 0 && listing(subset.IsMember()) == s.drops {
			continue
		}
		if item.lefts == 1 { // Duplicates have no parts.
			var counterpart any
			if item.rights == 1 {
				counterpart = reference[item.firstRight]
			}
			content, _ = s.within(t.Item, content, counterpart, subset)
			s.mayLackKeys = s.mayLackKeys || !jsonvalue.Same(content, items[i])
		}
		out.Append(content)
	}
	return out.List(), len(reference) > 0
}

// hasPath reports whether applying a value would own a path at or beneath its
// field. Only an empty granular list does not, and a struct of nothing else.
func hasPath(field *mergeschema.Field, value any) bool {
	if !field.Named() || value == nil || !field.Granular(field.FormOf(value)) {
		return true
	}
	object, isMap := value.(map[string]any)
	if !isMap {
		return jsonvalue.Len(value) > 0
	}
	for name, child := range object {
		if hasPath(field.Map.Field(name), child) {
			return true
		}
	}
	return len(object) == 0
}
