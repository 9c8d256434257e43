package plan

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/owners"
)

// This file has the names that package owners supersedes.

// Owner is an entry of managedFields.
//
// Deprecated: Use [owners.Owner].
type Owner struct {
	Manager     string                            `json:"manager"`
	Operation   metav1.ManagedFieldsOperationType `json:"operation"`
	APIVersion  string                            `json:"apiVersion"`
	Subresource string                            `json:"subresource,omitempty"`
}

// String returns, for example, "helm" for an applier and "hpa (update, scale)" for an updater.
func (o Owner) String() string { return owners.Owner(o).String() }

func ownersFrom(found []owners.Owner) (converted []Owner) {
	for _, owner := range found {
		converted = append(converted, Owner(owner))
	}
	return converted
}

// Ownership is a path with those who own it.
//
// Deprecated: Use [owners.Ownership].
type Ownership struct {
	Path    fieldpath.Path
	Owners  []Owner
	Absent  bool
	Dropped bool
}

func ownershipFrom(o owners.Ownership) Ownership {
	return Ownership{Path: o.Path, Owners: ownersFrom(o.Owners), Absent: o.Absent, Dropped: o.Dropped}
}

// Blame returns every path that somebody owns.
//
// Deprecated: Use [owners.Blame], which does not bring the simulator.
func Blame(object *unstructured.Unstructured) (converted []Ownership, err error) {
	found, err := owners.Blame(object)
	for _, o := range found {
		converted = append(converted, ownershipFrom(o))
	}
	return converted, err
}

// Provenance says who keeps one path as it is, and what would remove it.
//
// Deprecated: Use [owners.Provenance].
type Provenance struct {
	Ownership
	Beneath []Owner
	Marker  map[string]any
	Pointer string
}

// Trace returns the provenance of a field.
//
// Deprecated: Use [owners.Trace].
func Trace(object *unstructured.Unstructured, field string, editor marker.Editor) (*Provenance, error) {
	p, err := owners.Trace(object, field, editor)
	if err != nil {
		return nil, err
	}
	return &Provenance{ownershipFrom(p.Ownership), ownersFrom(p.Beneath), p.Marker, p.Pointer}, nil
}

// A Problem is a sort of fault in an object's ownership.
//
// Deprecated: Use [owners.Problem].
type Problem string

// The problems that [Audit] finds. Package owners describes them.
const (
	EditedByHand       = Problem(owners.EditedByHand)
	ClientSideLeftover = Problem(owners.ClientSideLeftover)
	SharedByAppliers   = Problem(owners.SharedByAppliers)
	NearUpdaterCap     = Problem(owners.NearUpdaterCap)
	UnservedVersion    = Problem(owners.UnservedVersion)
)

// An AuditFinding is one problem with one manager of an object.
//
// Deprecated: Use [owners.Finding].
type AuditFinding struct {
	Problem Problem  `json:"problem"`
	Target  Target   `json:"target"`
	Manager string   `json:"manager"`
	Fields  []string `json:"fields,omitempty"`
	// Mends are the reassignments that end the problem.
	Mends []Reassignment `json:"-"`
}

// Audit returns what is wrong with an object's ownership.
//
// Deprecated: Use [owners.Audit].
func Audit(object *unstructured.Unstructured, served func(apiVersion string) bool) ([]AuditFinding, error) {
	found, err := owners.Audit(object, owners.AuditOptions{Serves: served})
	var findings []AuditFinding
	for _, f := range found {
		finding := AuditFinding{
			Problem: Problem(f.Problem),
			Target:  targetOf(object),
			Manager: f.Manager,
			Fields:  f.Fields,
		}
		for _, fix := range f.Fixes {
			finding.Mends = append(finding.Mends, Reassignment(fix))
		}
		findings = append(findings, finding)
	}
	return findings, err
}

// A Reassignment is an [owners.Reassignment], as cluster.Client.Reassign takes it. Either converts to the other.
type Reassignment struct {
	From      string
	To        string
	Path      string
	InVersion func(apiVersion string) (*unstructured.Unstructured, error)
}

// Reassigned is an [owners.Reassigned], as cluster.Client.Reassign returns it.
type Reassigned struct {
	// Object has the new managedFields.
	Object *unstructured.Unstructured `json:"-"`
	// Moved are the fields that From has lost. It is empty if there is nothing to do.
	Moved []Field `json:"moved,omitempty"`
	// Exposed are the fields that one applier now owns alone, so that its next apply deletes those that it lacks.
	Exposed []Field `json:"exposed,omitempty"`
	// Claims are the moved paths that the object does not have.
	Claims   []Field  `json:"claims,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Reassign computes an object's new managedFields.
//
// Deprecated: Use [owners.Reassign].
func Reassign(object *unstructured.Unstructured, r Reassignment) (Reassigned, error) {
	found, err := owners.Reassign(object, owners.Reassignment(r))
	result := Reassigned{
		Object:   found.Object,
		Moved:    fieldsAt(found.Moved),
		Claims:   fieldsAt(found.Claims),
		Warnings: found.Warnings,
	}
	for _, manager := range slices.Sorted(maps.Keys(found.Exposed)) {
		result.Exposed = append(result.Exposed, fieldsAt(found.Exposed[manager], manager)...)
	}
	return result, err
}

func fieldsAt(paths []string, managers ...string) (listed []Field) {
	for _, path := range paths {
		listed = append(listed, Field{Path: path, Managers: managers})
	}
	return listed
}
