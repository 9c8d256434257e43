package owners

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/managers"
)

// A Problem is a sort of fault in an object's ownership.
type Problem string

// The problems that [Audit] finds.
const (
	// EditedByHand is for fields that no apply will remove.
	EditedByHand Problem = "edited-by-hand"
	// ClientSideLeftover is for fields still owned by the writes that came before server-side apply.
	ClientSideLeftover Problem = "client-side-leftover"
	// SharedByAppliers is for fields that neither applier can change without a conflict.
	SharedByAppliers Problem = "shared-by-appliers"
	// NearUpdaterCap is for an object whose oldest updaters the server will soon merge into ancient-changes.
	NearUpdaterCap Problem = "near-updater-cap"
	// UnservedVersion is for a manager that wrote in a version which has gone.
	UnservedVersion Problem = "unserved-version"
)

// nearCap is how many updaters, of the ten that a server keeps, are worth a finding.
const nearCap = 8

// A Finding is one problem with one manager of an object.
type Finding struct {
	Problem Problem
	Manager string
	// Fields are written as in conflicts.
	Fields []string
	// Fixes are the reassignments that end the problem. There are none if the current applier cannot be told.
	Fixes []Reassignment
	// Applier is the manager that has the object's manifest now, or "" if that cannot be told.
	Applier string
}

// AuditOptions say what is known beside the object.
type AuditOptions struct {
	// Serves says whether a version of the object's kind is still served. If it is nil, all are.
	Serves func(apiVersion string) bool
}

// Audit returns what is wrong with an object's ownership.
func Audit(object *unstructured.Unstructured, options AuditOptions) (findings []Finding, err error) {
	if object == nil {
		return nil, errors.New("the object is nil")
	}
	entries, err := fieldset.EntriesOf(object.Object)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", api.RefTo(object.Object), err)
	}
	var appliers, updaters []fieldset.Entry
	for _, entry := range entries {
		if entry.APIVersion != object.GetAPIVersion() && options.Serves != nil && !options.Serves(entry.APIVersion) {
			findings = append(findings, unserved(entry, entries))
		}
		if !entry.Applied() {
			updaters = append(updaters, entry)
		} else if entry.Subresource == "" && entry.Manager != managers.KubectlLastApplied {
			appliers = append(appliers, entry)
		}
	}
	a := audit{object: object.Object, appliers: appliers, current: currentApplier(object.Object, appliers)}
	for _, updater := range updaters {
		findings = append(findings, a.updater(updater, updaters)...)
	}
	findings = slices.Concat(findings, a.sharing(), a.nearCap(updaters))
	for i := 0; a.current != nil && i < len(findings); i++ {
		findings[i].Applier = a.current.Manager
	}
	return findings, nil
}

func unserved(entry fieldset.Entry, entries []fieldset.Entry) Finding {
	fix := Reassignment{From: entry.Manager}
	if applies(entries, entry.Manager) {
		fix.To = entry.Manager // An applier keeps its fields, in a version that is served.
	}
	return Finding{Problem: UnservedVersion, Manager: entry.Manager, Fixes: []Reassignment{fix}}
}

func applies(entries []fieldset.Entry, manager string) bool {
	return slices.ContainsFunc(entries, func(e fieldset.Entry) bool { return e.Manager == manager && e.Applied() })
}

// An audit is that of one object.
type audit struct {
	object   api.Object
	appliers []fieldset.Entry
	// current is nil if it cannot be told which applier has the manifest.
	current *fieldset.Entry
}

func (a audit) updater(e fieldset.Entry, updaters []fieldset.Entry) []Finding {
	if e.Subresource == "status" {
		return nil
	}
	movable := a.movable(e.Fields)
	manifests := a.appliers
	if manifests == nil {
		manifests = slices.DeleteFunc(slices.Clone(updaters), func(u fieldset.Entry) bool {
			return !managers.WritesManifests(u.Manager)
		})
	}
	extra := fieldset.Untouched(movable, fieldset.OwnedByAny(manifests))
	shared := sharedValues(movable, fieldset.OwnedByAny(a.appliers))
	present := fieldset.Present(extra, a.object)
	switch {
	case len(manifests) == 0:
	case managers.EditsByHand(e.Manager) && present != nil:
		return []Finding{{Problem: EditedByHand, Manager: e.Manager, Fields: topmost(present), Fixes: a.transfer(e)}}
	case a.appliers == nil || e.Subresource != "":
	case (shared != nil || present != nil) && a.wroteManifest(e, shared):
		return []Finding{{Problem: ClientSideLeftover, Manager: e.Manager, Fields: topmost(extra),
			Fixes: a.transfer(e)}}
	case shared != nil:
		fixes := a.release(e, shared)
		return []Finding{{Problem: ClientSideLeftover, Manager: e.Manager, Fields: topmost(shared), Fixes: fixes}}
	}
	return nil
}

// wroteManifest tells an updater that once deployed the object, by its name or by how much it shares with the appliers.
func (a audit) wroteManifest(e fieldset.Entry, shared fieldset.Set) bool {
	if managers.WritesManifests(e.Manager) || e.Manager == "before-first-apply" {
		return true
	}
	return a.current != nil && 2*len(shared.Paths()) >= countValues(a.current.Fields)
}

// sharing finds the appliers that share values with the current one, or else with any before them.
func (a audit) sharing() (findings []Finding) {
	for i, e := range a.appliers {
		if a.current != nil && a.current.Manager == e.Manager {
			continue
		}
		var others fieldset.Set
		if a.current != nil {
			others = a.current.Fields
		} else {
			others = fieldset.OwnedByAny(a.appliers[:i])
		}
		shared := sharedValues(e.Fields, others)
		if shared == nil {
			continue
		}
		finding := Finding{Problem: SharedByAppliers, Manager: e.Manager, Fields: topmost(shared)}
		switch {
		case a.current == nil || e.Seconds() > a.current.Seconds() && a.current.Seconds() != 0:
			// It may well be at work still.
		case 2*countValues(shared) >= countValues(others):
			finding.Fixes = a.transfer(e)
		default:
			finding.Fixes = a.release(e, shared)
		}
		findings = append(findings, finding)
	}
	return findings
}

func (a audit) nearCap(updaters []fieldset.Entry) []Finding {
	if len(updaters) < nearCap {
		return nil
	}
	slices.SortStableFunc(updaters, func(a, b fieldset.Entry) int { return cmp.Compare(a.Seconds(), b.Seconds()) })
	oldest := slices.IndexFunc(updaters, func(e fieldset.Entry) bool { return !applies(a.appliers, e.Manager) })
	if oldest < 0 {
		return []Finding{{Problem: NearUpdaterCap, Manager: updaters[0].Manager}}
	}
	manager := updaters[oldest].Manager
	return []Finding{{Problem: NearUpdaterCap, Manager: manager, Fixes: []Reassignment{{From: manager}}}}
}
