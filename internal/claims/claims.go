// Package claims knows how a claim, which is the ownership of an absent field, can harm others or be of no use.
package claims

import (
	"fmt"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
)

// Made describes an apply with markers that has succeeded.
type Made struct {
	Type *mergeschema.Type
	// Stored is the result.
	Stored api.Object
	// Owned is what the applier owns there, and OwnedBefore what it did before.
	Owned, OwnedBefore fieldset.Set
	Targets            fieldset.Set
}

// Warnings says what the applier should know of its new claims.
func (m Made) Warnings() (warnings []string) {
	targets := fieldset.Intersection(m.Targets, m.Owned)
	applied := fieldset.Difference(m.Owned, targets)
	values := fieldset.NewFinder(m.Stored)
	warned := map[string]bool{}
	for _, claim := range fieldset.Difference(targets, m.OwnedBefore).Paths() {
		value, isPresent := values.Lookup(claim)
		parent := m.keptFromPruning(claim, applied)
		switch {
		case m.couldBeStored(claim):
			warnings = append(warnings, fmt.Sprintf("the claim on %v is made in this resource, which could store the "+
				"marker instead: escape a marker to store it", claim))
		case isPresent && jsonvalue.IsEmpty(value):
			warnings = append(warnings, fmt.Sprintf("the claim on %v guards nothing, since the server stores {} "+
				"there: unset the fields in it", claim))
		case !isPresent && parent != nil && !warned[parent.String()] && m.mayBeRefused(parent):
			warned[parent.String()] = true
			warnings = append(warnings,
				fmt.Sprintf("the claim on %v keeps %v from being pruned: when another manager's "+
					"apply drops its last field there, the server may refuse that apply with 422", claim, parent))
		}
	}
	return warnings
}

func (m Made) fieldAt(path fieldpath.Path, name string) *mergeschema.Field {
	node := m.Type.Root()
	for _, element := range path {
		node = pathtext.NodeAt(node, element)
	}
	if node == nil || node.Map == nil {
		return nil
	}
	return node.Map.Fields[name]
}

// namedField returns nil for an entry of a map, and for a list item.
func (m Made) namedField(path fieldpath.Path, prefix string) *mergeschema.Field {
	last := len(path) - 1
	if path[last].FieldName == nil {
		return nil
	}
	return m.fieldAt(path[:last], prefix+*path[last].FieldName)
}

func (m Made) couldBeStored(claim fieldpath.Path) bool {
	return m.namedField(claim, escape.FieldPrefix) != nil
}

// keptFromPruning returns the innermost field that a claim keeps alive, although its manager sets nothing in it.
func (m Made) keptFromPruning(claim fieldpath.Path, applied fieldset.Set) (parent fieldpath.Path) {
	if claim[0].String() == ".metadata" {
		return nil
	}
	for depth, element := range claim[:len(claim)-1] {
		applied = applied.Child(fieldset.KeyOf(element))
		if applied == nil && m.namedField(claim[:depth+1], "") != nil {
			parent = claim[:depth+1]
		}
	}
	return parent
}

// mayBeRefused reports whether what pruning leaves of a field can be invalid. A custom resource refuses the null. A Go
// type absorbs that, but is left with the defaults of an optional struct, such as a probe without its handler.
func (m Made) mayBeRefused(parent fieldpath.Path) bool {
	if !m.Type.IsBuiltIn() {
		return true
	}
	field := m.namedField(parent, "")
	if field.Default != nil || field.Map == nil || field.Map.Collection || len(parent) == 1 {
		return false
	}
	value, _ := fieldset.Lookup(m.Stored, parent)
	owned := fieldset.OwnedByAny(fieldset.StoredEntries(m.Stored)).Descend(fieldset.Keys(parent))
	for name, child := range jsonvalue.MapAt(value) {
		if owned.Field(name) == nil && !jsonvalue.IsEmpty(child) {
			return true
		}
	}
	return false
}

// InTheWay names the claims that have kept an apply from pruning a field. merged is what the apply made of live.
func InTheWay(applier fieldset.Entry, live, merged api.Object) (causes []string) {
	entries := fieldset.StoredEntries(merged)
	ownedBefore := fieldset.OwnedBy(live, applier)
	stillSet := fieldset.Present(fieldset.OwnedByAny(entries), merged)
	for _, claimant := range entries {
		if !claimant.Applied() || claimant.SameManager(&applier) {
			continue
		}
		for _, claim := range fieldset.Absent(claimant.Fields, merged).Paths() {
			if parent, left := leftOver(claim, merged, ownedBefore, stillSet); parent != nil {
				causes = append(causes, fmt.Sprintf("%v is left %s, not pruned, because %q claims the absence of %v",
					parent, left, claimant.Manager, claim))
			}
		}
	}
	return slices.Compact(causes)
}

// leftOver returns the parent of a claim that is null, or that has been given up by the last who set something in it.
func leftOver(claim fieldpath.Path, merged api.Object, ownedBefore, stillSet fieldset.Set) (fieldpath.Path, string) {
	for depth := 1; depth < len(claim); depth++ {
		parent, keys := claim[:depth], fieldset.Keys(claim[:depth])
		value, isPresent := fieldset.Lookup(merged, parent)
		switch {
		case isPresent && value == nil:
			return parent, "as null"
		case isPresent && ownedBefore.Descend(keys) != nil && stillSet.Descend(keys) == nil:
			return parent, "with its defaults"
		}
	}
	return nil, ""
}
