package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
	"github.com/ssa-sim/ssa-sim/typed"
)

// CoverOptions say what [Cover] leaves alone.
type CoverOptions struct {
	// Keep names the managers whose fields stay.
	Keep []string
	// Under, if set, is the only path beneath which markers are added.
	Under string
}

// Cover returns the manifests with a marker for each field that other managers
// have added to the live objects, so that a forced apply makes the manifests the
// whole truth. Status, server defaults and unowned fields are left alone. So is what
// controllers keep, such as finalizers and owner references, unless Under names it.
func Cover(
	ctx context.Context, manifests []Document, cluster *Cluster, apply Options, options CoverOptions,
) ([]map[string]any, error) {
	apply.Markers = MarkersByProtocol
	r, err := newRun(ctx, manifests, cluster, apply)
	if err != nil {
		return nil, err
	}
	covered := make([]map[string]any, len(r.deploy.Manifests))
	underFound := options.Under == ""
	for i, m := range r.deploy.Manifests {
		c := &coverage{options: options, kind: m.Ref.GroupKind()}
		covered[i], err = c.cover(ctx, r, m)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.Place, err)
		}
		underFound = underFound || c.under != nil
	}
	if !underFound {
		return nil, fmt.Errorf("no live object of the manifests has the path %s", options.Under)
	}
	return covered, nil
}

// A coverage collects the targets for one object.
type coverage struct {
	options CoverOptions
	kind    schema.GroupKind
	// under is nil if the object lacks the path of the options.
	under   fieldpath.Path
	targets []fieldpath.Path
}

func (c *coverage) cover(ctx context.Context, r *run, m *deploy.Manifest) (api.Object, error) {
	config := m.Decode()
	live, err := r.liveFor(ctx, m)
	if live == nil {
		return config, err
	}
	t, err := r.backend.Simulator.Type(m.Ref.GVK())
	if err != nil {
		return nil, err
	}
	entries := fieldset.StoredEntries(live)
	if len(entries) == 0 {
		return nil, fmt.Errorf("%v: it has %w", m.Ref, ErrNoOwners)
	}
	alone, err := r.withDefaults(m, t)
	if err != nil {
		return nil, err
	}
	if path, found := pathtext.Resolve(live, c.options.Under); found {
		owned, _ := fieldset.AsOwned(live, path, fieldset.OwnedByAny(entries))
		c.under = append(fieldpath.Path{}, owned...)
		kept, foreign := c.divide(entries, r.options.Manager, m.Ref.APIVersion)
		set, _ := marker.Editor{Syntax: r.options.Syntax, Type: t}.Strip(config) // withDefaults has stripped it once.
		root := spot{node: (*mergeschema.Type)(t).Root(), live: live, set: set, alone: alone, kept: kept}
		c.walk(nil, root, foreign)
	}
	return marker.Editor{Syntax: r.options.Syntax, Type: t}.Unset(config, c.targets...)
}

// liveFor returns the live object in the manifest's version, as the tool's apply will meet it, or nil.
func (r *run) liveFor(ctx context.Context, m *deploy.Manifest) (api.Object, error) {
	fork := r.backend.Fork()
	live, err := fork.Get(ctx, m.Ref)
	if live == nil {
		return nil, cmp.Or(readthrough.ReasonOf(err), err)
	}
	if _, err := fork.Simulator.Load(api.Wrap(r.deploy.AdoptedByTool(live))); err != nil {
		return nil, err
	}
	return fork.Get(ctx, m.Ref)
}

// withDefaults returns what a server would make of the manifest alone.
func (r *run) withDefaults(m *deploy.Manifest, t *typed.Type) (api.Object, error) {
	values, err := marker.Editor{Syntax: r.options.Syntax, Type: t}.Strip(r.deploy.Config(m))
	if err != nil {
		return nil, err
	}
	defaulted, err := r.backend.Simulator.Default(api.Wrap(values))
	return api.Unwrap(defaulted), err
}

// divide returns the fields that stay, and those that other managers have added.
func (c *coverage) divide(entries []fieldset.Entry, manager, apiVersion string) (kept, foreign fieldset.Set) {
	for _, entry := range entries {
		isOurs := entry.Manager == manager && entry.Applied()
		switch {
		case slices.Contains(c.options.Keep, entry.Manager) || entry.Subresource == "status":
			kept = fieldset.Union(kept, entry.Fields)
		case entry.APIVersion == apiVersion && !isOurs:
			foreign = fieldset.Union(foreign, entry.Fields)
		}
	}
	return kept, fieldset.Without(foreign, fieldset.Of([]string{"f:status"}))
}

// A spot is one path in the live object, in what the manifest sets, and in the manifest with defaults.
type spot struct {
	node             *mergeschema.Node
	live, set, alone any
	kept             fieldset.Set
	// isSet and isDefaulted say whether set and alone are present.
	isSet, isDefaulted bool
}

func (c *coverage) walk(path fieldpath.Path, at spot, foreign fieldset.Set) {
	live := fieldset.NewFinder(at.live)
	set := fieldset.NewFinder(at.set)
	alone := fieldset.NewFinder(at.alone)
	for _, element := range foreign.Elements() {
		key := fieldset.KeyOf(element)
		childPath := append(slices.Clip(path), element)
		child := spot{node: pathtext.NodeAt(at.node, element), kept: at.kept.Child(key)}
		var present bool
		child.live, present = live.Find(element)
		if !present || child.node == nil || c.leavesAlone(childPath) {
			continue
		}
		// Only with its defaults does an item of the manifest have all its keys.
		child.alone, child.isDefaulted = alone.Find(element)
		if child.isDefaulted || element.FieldName != nil {
			child.set, child.isSet = set.Find(element)
		}
		if c.mustDescend(childPath, child) {
			c.walk(childPath, child, foreign.Child(key))
		} else if c.isForeign(childPath, child) {
			c.targets = append(c.targets, childPath)
		}
	}
}

// leavesAlone reports a path that is outside the options' path, or not the manifest's to unset.
func (c *coverage) leavesAlone(path fieldpath.Path) bool {
	depth := min(len(path), len(c.under))
	if !path[:depth].Equals(c.under[:depth]) || fieldset.IsListKey(path) || kinds.Assigned(c.kind, path) {
		return true
	}
	return kinds.Controlled(c.kind, path) && !kinds.Controlled(c.kind, c.under)
}

// mustDescend reports a value of which some part has to stay.
func (c *coverage) mustDescend(path fieldpath.Path, at spot) bool {
	form := at.node.FormOf(at.live)
	if !at.node.Granular(form) {
		return false
	}
	// Entries are unset one by one, so that others may still add their own.
	isCollection := form == mergeschema.AsList || at.node.Map.Collection
	return at.isSet || at.isDefaulted || isCollection || at.kept != nil || len(path) < len(c.under)
}

// isForeign reports a value that the manifest would not give the object.
func (c *coverage) isForeign(path fieldpath.Path, at spot) bool {
	if at.isSet || at.kept != nil || len(path) < len(c.under) {
		return false
	}
	setByAlias := at.alone != nil && kinds.Aliased(c.kind, path)
	return !setByAlias && !jsonvalue.Equal(at.live, at.alone)
}
