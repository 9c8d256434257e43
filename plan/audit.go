package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	smdvalue "sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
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

// An AuditFinding is one problem with one manager of an object.
type AuditFinding struct {
	Problem Problem  `json:"problem"`
	Target  Target   `json:"target"`
	Manager string   `json:"manager"`
	Fields  []string `json:"fields,omitempty"`
	// Mends are the reassignments that end the problem.
	Mends []Reassignment `json:"-"`
}

// Audit returns what is wrong with an object's ownership. served says whether a version of its kind still is; nil means that all are.
func Audit(object *unstructured.Unstructured, served func(apiVersion string) bool) (findings []AuditFinding, err error) {
	if object == nil {
		return nil, errors.New("the object is nil")
	}
	entries, err := fieldset.EntriesOf(object.Object)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", targetOf(object), err)
	}
	add := func(problem Problem, e fieldset.Entry, set fieldset.Set, mends ...Reassignment) {
		finding := AuditFinding{Problem: problem, Target: targetOf(object), Manager: e.Manager, Mends: mends}
		for _, path := range fieldset.Topmost(set).Paths() {
			if finding.Fields = append(finding.Fields, path.String()); mends == nil {
				finding.Mends = append(finding.Mends, Reassignment{From: e.Manager, Path: path.String()})
			}
		}
		findings = append(findings, finding)
	}
	appliers := slices.DeleteFunc(slices.Clone(entries), func(e fieldset.Entry) bool {
		return !e.Applied() || e.Subresource != "" || e.Manager == "kubectl-last-applied"
	})
	// The one that owns most is taken to have the manifest.
	slices.SortStableFunc(appliers, func(a, b fieldset.Entry) int { return len(b.Fields.Paths()) - len(a.Fields.Paths()) })
	updaters := slices.DeleteFunc(slices.Clone(entries), func(e fieldset.Entry) bool { return e.Applied() })
	for _, e := range entries {
		if served != nil && e.APIVersion != object.GetAPIVersion() && !served(e.APIVersion) {
			add(UnservedVersion, e, nil, Reassignment{From: e.Manager, To: map[bool]string{true: e.Manager}[e.Applied()]})
		}
	}
	for _, e := range updaters {
		if len(appliers) == 0 || e.Subresource == "status" {
			continue
		}
		extra, transfer := fieldset.Untouched(e.Fields, owned(appliers)), Reassignment{From: e.Manager, To: appliers[0].Manager}
		if e.Manager == "kubectl-client-side-apply" || e.Manager == "before-first-apply" || e.Manager == "helm" && appliers[0].Manager == "helm" {
			add(ClientSideLeftover, e, extra, transfer)
		} else if extra = fieldset.Difference(extra, fieldset.Absent(extra, object.Object)); isByHand(e.Manager) && extra != nil {
			add(EditedByHand, e, extra, transfer)
		}
	}
	for i, e := range appliers {
		if shared := withoutKeys(fieldset.Intersection(fieldset.Leaves(e.Fields), fieldset.Leaves(owned(appliers[:i])))); shared != nil {
			add(SharedByAppliers, e, shared)
		}
	}
	if len(updaters) >= nearCap {
		oldest := slices.MinFunc(updaters, func(a, b fieldset.Entry) int { return cmp.Compare(a.Seconds(), b.Seconds()) })
		add(NearUpdaterCap, oldest, nil, Reassignment{From: oldest.Manager})
	}
	return findings, nil
}

// withoutKeys drops the keys of list items, which every applier of an item must share.
func withoutKeys(set fieldset.Set) fieldset.Set {
	return fieldset.OfPaths(slices.DeleteFunc(set.Paths(), func(path fieldpath.Path) bool {
		last := len(path) - 1
		return last > 0 && path[last].FieldName != nil && path[last-1].Key != nil &&
			slices.ContainsFunc(*path[last-1].Key, func(key smdvalue.Field) bool { return key.Name == *path[last].FieldName })
	}))
}
