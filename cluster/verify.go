package cluster

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/rules"
	"github.com/ssa-sim/ssa-sim/internal/stock"
	"github.com/ssa-sim/ssa-sim/sim"
)

// checkNulls refuses what a server refuses in an apply, but would silently
// drop from the PUT that stands in for it: a null in a custom resource.
func (a *application) checkNulls(kind *compiled, live, merged rules.Object) error {
	if !kind.Custom || !hasNull(merged) {
		return nil
	}
	schemas, err := encodeAll(kind.documents)
	if err != nil {
		return err
	}
	simulator, err := sim.New(sim.Options{Schemas: schemas, Syntax: a.Syntax})
	if err == nil && live != nil {
		_, err = simulator.Load(wrap(live))
	}
	if err != nil {
		return err
	}
	result, err := simulator.Do(sim.Request{Verb: sim.Apply, Object: wrap(a.config), Manager: a.Manager, Force: a.Force, Subresource: a.Subresource})
	a.result.Notes = result.Notes
	return err
}

func hasNull(value any) bool {
	return value == nil || slices.ContainsFunc(jsonvalue.ListAt(value), hasNull) || slices.ContainsFunc(slices.Collect(maps.Values(jsonvalue.MapAt(value))), hasNull)
}

// verify compares what the server stored with what was wanted. A server answers
// 200 to managedFields that it ignores, and admission may put a target back.
func (a *application) verify(kind *compiled, wanted, stored rules.Object) error {
	if !fieldset.SameOwnership(stored, wanted) {
		return fmt.Errorf("%w: the server did not store the managedFields that it was sent", ErrClaimLost)
	}
	var ours fieldset.Set
	entries, _ := fieldset.EntriesOf(stored) // SameOwnership has read them.
	for _, e := range entries {
		if e.Manager == a.Manager && e.Applied() && e.Subresource == a.Subresource {
			ours = e.Fields
		}
	}
	claims := fieldset.Absent(ours, wanted)
	defaulted, err := kind.Complete(wanted)
	if err != nil {
		defaulted = wanted
	}
	var lost []error
	for _, path := range claims.Paths() {
		value, present := fieldset.Lookup(stored, path)
		switch byDefault, _ := fieldset.Lookup(defaulted, path); {
		case !present:
			a.warnOfHazard(kind, path, ours, claims)
		case jsonvalue.Equal(value, byDefault):
			a.result.Notes = append(a.result.Notes, fmt.Sprintf("%v has its default, which %s now owns.", path, a.Manager))
		default:
			lost = append(lost, fmt.Errorf("%w: the server or its admission put a value at %v", ErrClaimLost, path))
		}
	}
	return errors.Join(lost...)
}

// warnOfHazard names the field that a claim keeps from being pruned, if the
// manager sets nothing in it. Another manager's apply may then leave a null
// there, which only the Go type of a built-in kind would absorb.
func (a *application) warnOfHazard(kind *compiled, claim fieldpath.Path, ours, claims fieldset.Set) {
	if stock.Scheme().Recognizes(a.gvk()) || claim[0].String() == ".metadata" {
		return
	}
	var endangered fieldpath.Path
	node, values := kind.Type.Root(), fieldset.Difference(ours, claims)
	for depth, element := range claim[:len(claim)-1] {
		values = values.Child(fieldset.KeyOf(element))
		if values == nil && element.FieldName != nil && node != nil && node.Map != nil && node.Map.Fields[*element.FieldName] != nil {
			endangered = claim[:depth+1]
		}
		node = fieldset.NodeAt(node, element)
	}
	if endangered != nil {
		a.warn(fmt.Sprintf("the claim on %v keeps %v from being pruned: when another manager's apply drops its last field there, the server may refuse that apply with 422", claim, endangered))
	}
}
