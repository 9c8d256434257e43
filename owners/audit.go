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
	// Fixes are the reassignments that end the problem.
	Fixes []Reassignment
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
			findings = append(findings, unserved(entry))
		}
		if !entry.Applied() {
			updaters = append(updaters, entry)
		} else if entry.Subresource == "" && entry.Manager != "kubectl-last-applied" {
			appliers = append(appliers, entry)
		}
	}
	// The applier that owns most is taken to have the manifest.
	slices.SortStableFunc(appliers, func(a, b fieldset.Entry) int {
		return len(b.Fields.Paths()) - len(a.Fields.Paths())
	})
	findings = append(findings, auditUpdaters(object.Object, updaters, appliers)...)
	findings = append(findings, auditAppliers(appliers)...)
	if len(updaters) >= nearCap {
		oldest := slices.MinFunc(updaters, func(a, b fieldset.Entry) int {
			return cmp.Compare(a.Seconds(), b.Seconds())
		})
		fix := Reassignment{From: oldest.Manager}
		findings = append(findings, Finding{
			Problem: NearUpdaterCap,
			Manager: oldest.Manager,
			Fixes:   []Reassignment{fix},
		})
	}
	return findings, nil
}

func unserved(entry fieldset.Entry) Finding {
	fix := Reassignment{From: entry.Manager}
	if entry.Applied() {
		fix.To = entry.Manager // An applier keeps its fields, in a version that is served.
	}
	return Finding{Problem: UnservedVersion, Manager: entry.Manager, Fixes: []Reassignment{fix}}
}

func auditUpdaters(object api.Object, updaters, appliers []fieldset.Entry) (findings []Finding) {
	for _, e := range updaters {
		if len(appliers) == 0 || e.Subresource == "status" {
			continue
		}
		extra := fieldset.Untouched(e.Fields, fieldset.OwnedByAny(appliers))
		transfer := []Reassignment{{From: e.Manager, To: appliers[0].Manager}}
		isOwnUpdate := e.Manager == "helm" && appliers[0].Manager == "helm"
		if isOwnUpdate || e.Manager == "kubectl-client-side-apply" || e.Manager == "before-first-apply" {
			findings = append(findings, Finding{ClientSideLeftover, e.Manager, topmost(extra), transfer})
		} else if present := fieldset.Present(extra, object); managers.EditsByHand(e.Manager) && present != nil {
			findings = append(findings, Finding{EditedByHand, e.Manager, topmost(present), transfer})
		}
	}
	return findings
}

func auditAppliers(appliers []fieldset.Entry) (findings []Finding) {
	for i, e := range appliers {
		shared := fieldset.Intersection(fieldset.Leaves(e.Fields), fieldset.Leaves(fieldset.OwnedByAny(appliers[:i])))
		// Every applier of a list item must share its keys.
		fields := topmost(fieldset.OfPaths(slices.DeleteFunc(shared.Paths(), fieldset.IsListKey)))
		if fields == nil {
			continue
		}
		finding := Finding{Problem: SharedByAppliers, Manager: e.Manager, Fields: fields}
		for _, field := range fields {
			finding.Fixes = append(finding.Fixes, Reassignment{From: e.Manager, Path: field})
		}
		findings = append(findings, finding)
	}
	return findings
}
