package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/adoption"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/plan/internal/kinds"
)

// CoverOptions say what [Cover] leaves alone.
type CoverOptions struct {
	// Options give the schemas, the syntax, the manager and the namespace.
	Options
	// Keep names the managers whose fields stay.
	Keep []string
	// Under, if set, is the only path beneath which markers are added.
	Under string
}

// Cover returns the manifests with a marker for each field that other managers
// have added to the live objects, so that a forced apply makes the manifests the
// whole truth. Status, server defaults and unowned fields are left alone. So is what
// controllers keep, such as finalizers and owner references, unless Under names it.
func Cover(manifests, live []Document, options CoverOptions) ([]map[string]any, error) {
	r := &run{Options: options.Options}
	inputs, err := r.read(manifests, live)
	if err != nil {
		return nil, err
	}
	covered, underFound := make([]map[string]any, len(inputs)), options.Under == ""
	for i, input := range inputs {
		c := &coverage{CoverOptions: options, kind: input.key().GroupKind}
		if covered[i], err = c.cover(r, input); err != nil {
			return nil, fmt.Errorf("%s: %w", input.Place, err)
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
	CoverOptions
	kind    schema.GroupKind
	under   fieldpath.Path
	targets []fieldpath.Path
}

func (c *coverage) cover(r *run, input *entry) (map[string]any, error) {
	config, err := input.object()
	if reason := r.dump.whyUnread(input.ref()); err == nil && reason != "" {
		err = errors.New(reason)
	}
	if err != nil || r.dump.objects[input.key()] == nil {
		return config, err
	}
	named := &unstructured.Unstructured{Object: config}
	gvk, namespace, name := named.GroupVersionKind(), input.Metadata.Namespace, input.Metadata.Name
	t, err := r.base.Type(gvk)
	if err != nil {
		return nil, err
	}
	a, err := r.meet(stub(input.ref()))
	if err == nil && r.helm != nil && r.helm.adopts {
		_, err = a.adopt(adoption.Updaters(r.Manager), a.live)
	}
	if err != nil {
		return nil, err
	}
	live, err := a.simulator.Get(gvk, namespace, name)
	if err != nil {
		return nil, err
	}
	entries, err := trackedEntries(live)
	if err != nil {
		return nil, err
	}
	alone, err := r.withDefaults(config, namespace)
	if err != nil {
		return nil, err
	}
	if path, found := fieldset.Resolve(live.Object, c.Under); found {
		c.under, _ = asOwned(live.Object, path, owned(entries))
		c.under = append(fieldpath.Path{}, c.under...)
	}
	var kept, foreign []fieldset.Entry
	for _, entry := range entries {
		switch {
		case slices.Contains(c.Keep, entry.Manager) || entry.Subresource == "status":
			kept = append(kept, entry)
		case entry.APIVersion == named.GetAPIVersion() && (entry.Manager != r.Manager || !entry.Applied()):
			foreign = append(foreign, entry)
		}
	}
	if c.under != nil {
		set, _ := marker.Strip(c.Syntax, config) // withDefaults has stripped it once.
		at := spot{node: (*mergeschema.Type)(t).Root(), live: live.Object, set: set, alone: alone, kept: owned(kept)}
		c.walk(nil, at, fieldset.Without(owned(foreign), fieldset.Of([]string{"f:status"})))
	}
	return marker.Editor{Syntax: c.Syntax, Type: t}.Unset(config, c.targets...)
}

// withDefaults returns what a server would make of the manifest alone.
func (r *run) withDefaults(config map[string]any, namespace string) (map[string]any, error) {
	if r.tool.Decorate != nil {
		config = r.tool.Decorate(config)
	}
	values, err := marker.Strip(r.Syntax, config)
	if err != nil {
		return nil, err
	}
	simulator, object := r.base.Fork(), &unstructured.Unstructured{Object: jsonvalue.With(values, cmp.Or(namespace, "default"), "metadata", "namespace")}
	if _, err := simulator.Load(object); err != nil {
		return nil, err
	}
	if object, err = simulator.Get(object.GroupVersionKind(), namespace, object.GetName()); err != nil {
		return nil, err
	}
	return object.Object, nil
}

// A spot is one path in the live object, in what the manifest sets, and in the manifest with defaults.
type spot struct {
	node             *mergeschema.Node
	live, set, alone any
	kept             fieldset.Set
}

func (c *coverage) walk(path fieldpath.Path, at spot, foreign fieldset.Set) {
	live, set, alone := fieldset.NewFinder(at.live), fieldset.NewFinder(at.set), fieldset.NewFinder(at.alone)
	for _, element := range foreign.Elements() {
		key, childPath := fieldset.KeyOf(element), append(slices.Clip(path), element)
		child := spot{node: fieldset.NodeAt(at.node, element), kept: at.kept.Child(key)}
		var present, isSet, defaulted bool
		child.live, present = live.Find(element)
		// Only with its defaults does an item of the manifest have all its keys.
		child.alone, defaulted = alone.Find(element)
		if defaulted || element.FieldName != nil {
			child.set, isSet = set.Find(element)
		}
		depth := min(len(childPath), len(c.under))
		if !present || child.node == nil || !childPath[:depth].Equals(c.under[:depth]) || isListKey(path, element) || c.spares(childPath) {
			continue
		}
		form := child.node.FormOf(child.live)
		granular := child.node.Granular(form)
		// Entries are unset one by one, so that others may still add their own.
		collection := granular && (form == mergeschema.AsList || child.node.Map.Collection)
		switch {
		case granular && (isSet || defaulted || collection || child.kept != nil || len(childPath) < len(c.under)):
			c.walk(childPath, child, foreign.Child(key))
		case !isSet && child.kept == nil && len(childPath) >= len(c.under) && !jsonvalue.Equal(child.live, child.alone) && (child.alone == nil || !kinds.Aliased(c.kind, childPath)):
			c.targets = append(c.targets, childPath)
		}
	}
}

// spares reports a path that is not the manifest's to unset.
func (c *coverage) spares(path fieldpath.Path) bool {
	return kinds.Assigned(c.kind, path) || kinds.Controlled(c.kind, path) && !kinds.Controlled(c.kind, c.under)
}

func isListKey(parent fieldpath.Path, element fieldpath.PathElement) bool {
	if len(parent) == 0 || parent[len(parent)-1].Key == nil || element.FieldName == nil {
		return false
	}
	for _, key := range *parent[len(parent)-1].Key {
		if key.Name == *element.FieldName {
			return true
		}
	}
	return false
}
