package protocol

import (
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
)

// ErrClaimLost is wrapped by the error for a target that the server did not keep unset or claimed.
var ErrClaimLost = errors.New("the claim did not hold")

// checkTargets finds the targets that have a value after all, and warns of the claims that may harm others.
func (a *apply) checkTargets(w *writes, stored api.Object) error {
	values := fieldset.NewFinder(stored)
	defaults := sync.OnceValue(func() *fieldset.Finder { return fieldset.NewFinder(a.withDefaults(w.merged)) })
	applied := fieldset.Difference(a.ours(stored), w.targets)
	warned := sets.New[string]()
	var lost []error
	for _, target := range w.targets.Paths() {
		if value, present := values.Lookup(target); present {
			byDefault, _ := defaults().Lookup(target)
			lost = append(lost, a.judgeRefill(target, jsonvalue.Equal(value, byDefault)))
			continue
		}
		parent := a.keptFromPruning(target, applied)
		if parent != nil && !warned.Has(parent.String()) {
			warned.Insert(parent.String())
			a.warn(fmt.Sprintf("the claim on %v keeps %v from being pruned: when another manager's apply "+
				"drops its last field there, the server may refuse that apply with 422", target, parent))
		}
	}
	return errors.Join(lost...)
}

// withDefaults returns an object with all the defaults that can be known.
func (a *apply) withDefaults(merged api.Object) api.Object {
	if a.Default != nil && a.isBuiltIn() {
		if defaulted, err := a.Default(api.Wrap(merged)); err == nil {
			return defaulted.Object
		}
	}
	return jsonvalue.MapAt(a.result.Type.Root().WithDefaults(merged))
}

// judgeRefill accepts a target that has its default again.
func (a *apply) judgeRefill(target fieldpath.Path, isDefault bool) error {
	switch {
	case isDefault:
		a.result.Notes = append(a.result.Notes,
			fmt.Sprintf("%v has its default, which %s now owns.", target, a.Manager))
	case a.Default == nil && a.isBuiltIn():
		a.warn(fmt.Sprintf("%v was unset, and has a value again: the server's default, or one from admission", target))
	default:
		return fmt.Errorf("%w: the server or its admission put a value at %v", ErrClaimLost, target)
	}
	return nil
}

// keptFromPruning returns the field that a claim keeps alive although the manager
// sets nothing in it. Another manager's apply may then leave a null there, which
// only the Go type of a built-in kind would absorb.
func (a *apply) keptFromPruning(claim fieldpath.Path, applied fieldset.Set) (parent fieldpath.Path) {
	if a.isBuiltIn() || claim[0].String() == ".metadata" {
		return nil
	}
	node := a.result.Type.Root()
	for depth, element := range claim[:len(claim)-1] {
		applied = applied.Child(fieldset.KeyOf(element))
		if applied == nil && isNamedField(node, element) {
			parent = claim[:depth+1]
		}
		node = pathtext.NodeAt(node, element)
	}
	return parent
}

// isNamedField tells a field of a struct from an entry of a map.
func isNamedField(node *mergeschema.Node, element fieldpath.PathElement) bool {
	return element.FieldName != nil && node != nil && node.Map != nil && node.Map.Fields[*element.FieldName] != nil
}
