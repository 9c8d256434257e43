package protocol

import (
	"context"
	"fmt"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// withClaims returns what the server's apply stored, with the targets in the applier's entry and the anchors out of it.
func (a *application) withClaims(p *plan, stored object) object {
	stored, _ = a.takePending(stored)
	return a.withOurs(stored, fieldset.Union(fieldset.Intersection(a.ours(stored), a.ours(p.merged)), p.targets))
}

// claim makes the last write. A rival who leaves the targets alone does not make the
// apply start again, which would undo what admission did to the values.
func (a *application) claim(ctx context.Context, p *plan, applied object) (object, error) {
	for stored := applied; ; {
		claimed, err := a.writeClaims(ctx, p, stored)
		if !lostRace(err, stored) {
			return claimed, err
		}
		if stored, err = a.readAgain(ctx, err); err != nil {
			return nil, err
		}
		deleted := metadata(stored, "uid") != metadata(applied, "uid")
		if deleted && metadata(applied, "deletionTimestamp") != "" {
			return a.withClaims(p, applied), nil // The apply removed its last finalizer.
		}
		if err := a.checkPreconditions(stored); err != nil {
			return nil, err
		}
		if deleted {
			a.warn("somebody deleted the object as soon as it was applied")
			return a.withClaims(p, applied), nil
		}
		if !sameAt(p.targets, applied, stored) {
			return nil, errTargetChanged
		}
	}
}

var lastApplied = []string{"metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"}

func (a *application) writeClaims(ctx context.Context, p *plan, stored object) (_ object, err error) {
	claimed := a.withClaims(p, stored)
	// For the manager kubectl, the server copies the apply's body to the annotation, preconditions and all.
	wanted := jsonvalue.At(p.merged, lastApplied...)
	if a.Manager == "kubectl" && a.Subresource == "" && wanted != nil && wanted != jsonvalue.At(stored, lastApplied...) {
		if stored, err = a.patchValues(ctx, stored, jsonvalue.With(stored, wanted, lastApplied...), false); err != nil {
			return nil, err
		}
	}
	return a.patchOwnership(ctx, stored, claimed)
}

// sameAt reports whether two objects have the same values, or none, at some paths.
func sameAt(paths fieldset.Set, a, b object) bool {
	first, second := fieldset.NewFinder(a), fieldset.NewFinder(b)
	for _, path := range paths.Paths() {
		was, wasPresent := first.Lookup(path)
		is, present := second.Lookup(path)
		if wasPresent != present || !jsonvalue.Equal(was, is) {
			return false
		}
	}
	return true
}

// inspectTargets notes the targets that have a value after all, and the claims that may harm others.
func (a *application) inspectTargets(p *plan, stored object) {
	values, declared := fieldset.NewFinder(stored), fieldset.NewFinder(a.t.Root().WithDefaults(p.merged))
	applied := fieldset.Difference(a.ours(stored), p.targets)
	warned := map[string]bool{}
	for _, target := range p.targets.Paths() {
		value, present := values.Lookup(target)
		if present {
			a.trace.Refilled = append(a.trace.Refilled, target)
		}
		if byDefault, _ := declared.Lookup(target); present && a.WarnOfRefills && !jsonvalue.Equal(value, byDefault) {
			a.warn(fmt.Sprintf("%v was unset, and has a value again: the server's default, or one from admission", target))
		}
		if parent := a.keptFromPruning(target, applied); !present && parent != nil && !warned[parent.String()] {
			warned[parent.String()] = true
			a.warn(fmt.Sprintf("the claim on %v keeps %v from being pruned: when another manager's apply drops its last field there, the server may refuse that apply with 422", target, parent))
		}
	}
}

// keptFromPruning returns the field that a claim keeps alive although the manager
// sets nothing in it. Another manager's apply may then leave a null there, which
// only the Go type of a built-in kind would absorb.
func (a *application) keptFromPruning(claim fieldpath.Path, applied fieldset.Set) (parent fieldpath.Path) {
	if a.builtIn() || claim[0].String() == ".metadata" {
		return nil
	}
	node := a.t.Root()
	for depth, element := range claim[:len(claim)-1] {
		applied = applied.Child(fieldset.KeyOf(element))
		if applied == nil && element.FieldName != nil && node != nil && node.Map != nil && node.Map.Fields[*element.FieldName] != nil {
			parent = claim[:depth+1]
		}
		node = fieldset.NodeAt(node, element)
	}
	return parent
}
