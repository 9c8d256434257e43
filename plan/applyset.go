package plan

import (
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/applyset"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/sim"
)

// applySet plans the members, then what becomes of the parent, and then the pruning.
func (r *run) applySet(inputs []*entry) error {
	if len(inputs) == 0 {
		return applyset.ErrNoMembers
	}
	parent, err := applyset.Find(r.ApplySet, r.Namespace, r.base.Resources())
	if err != nil {
		return err
	}
	r.parent = &parent
	parentKey := keyOf(parent.GroupKind(), parent.Namespace, parent.Name)
	var live map[string]any
	if found := r.dump.objects[parentKey]; found != nil {
		if live, err = found.object(); err != nil {
			return err
		}
	}
	recorded, err := parent.Read(live)
	err = errors.Join(r.checkParentType(parent, live != nil), err)
	heading := "kubectl would refuse this ApplySet parent:\n"
	if err == nil {
		heading, err = "the ApplySet cannot take these members:\n", r.checkMembers(parent, inputs)
	}
	if err != nil {
		target := Target{parent.GroupVersion().String(), parent.Kind, parent.Namespace, parent.Name}
		refusal := apierrors.NewBadRequest(heading + err.Error())
		return r.report(Change{Verb: sim.Apply, Manager: applyset.Manager, Target: target, Result: sim.Result{Outcome: sim.Rejected}, Err: refusal})
	}
	var current applyset.Contents
	applied := map[key]bool{parentKey: true}
	for _, input := range inputs {
		current.Add(input.key().GroupKind, input.Metadata.Namespace)
		applied[input.key()] = true
	}
	if err := r.applyAll(inputs); err != nil {
		return err
	}
	searched := recorded.Union(current)
	if r.failed {
		return r.applyParent(parent.Manifest(searched, live), "Nothing is pruned, because a member failed.")
	}
	if err := r.applyParent(parent.Manifest(current, live)); err != nil {
		return err
	}
	kinds, namespaces, id := searched.Kinds(), parent.Namespaces(searched), parent.ID()
	for _, e := range r.dump.entries {
		inReach := slices.Contains(kinds, e.key().GroupKind) && (e.Metadata.Namespace == "" || slices.Contains(namespaces, e.Metadata.Namespace))
		if inReach && e.Metadata.Labels.PartOf == id && !applied[e.key()] {
			target := Target{e.APIVersion, e.Kind, e.Metadata.Namespace, e.Metadata.Name}
			if err := r.report(Change{Verb: sim.Delete, Manager: r.Manager, Target: target, Result: sim.Result{Outcome: sim.Deleted}}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) checkMembers(parent applyset.Parent, inputs []*entry) error {
	for _, input := range inputs {
		if live := r.dump.objects[input.key()]; live != nil {
			if err := parent.CheckMember(live.Metadata.Labels.PartOf); err != nil {
				return fmt.Errorf("%s %q: %w", input.Kind, input.Metadata.Name, err)
			}
		}
	}
	return nil
}

func (r *run) checkParentType(parent applyset.Parent, exists bool) error {
	if parent.Definition == "" {
		return nil
	}
	var missing error
	if !exists {
		missing = errors.New("it does not exist, and kubectl does not create a custom resource: create it from ssa-sim applyset parent")
	}
	if installed, err := r.base.Get(definitionKind.WithVersion("v1"), "", parent.Definition); err == nil {
		return errors.Join(parent.CheckType(installed.Object), missing)
	}
	for _, schema := range r.Schemas {
		documents, _ := manifest.Parse(schema) // The simulator has read them.
		for _, document := range documents {
			if (&unstructured.Unstructured{Object: document}).GetName() == parent.Definition {
				return errors.Join(parent.CheckType(document), missing)
			}
		}
	}
	return missing
}

func (r *run) applyParent(config map[string]any, notes ...string) error {
	a, err := r.meet(config)
	if err != nil {
		return err
	}
	request := sim.Request{Verb: sim.Apply, Object: wrap(config), Manager: applyset.Manager}
	result, err := a.simulator.Do(request)
	if result.Outcome == sim.Conflict {
		a.warnings = append(a.warnings, fmt.Sprintf("kubectl warns, and then forces the parent's update: %v", err))
		request.Force = true
		result, err = a.simulator.Do(request)
	}
	change := Explain(request, result, err, marker.Editor{Syntax: r.Syntax})
	change.Warnings, change.Notes = append(a.warnings, change.Warnings...), append(change.Notes, notes...)
	if !r.ShowSecrets {
		change = change.Masked(request.Object)
	}
	return r.report(change)
}
