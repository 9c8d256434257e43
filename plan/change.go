package plan

import (
	"cmp"
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/typed"
)

// Change is one request, its answer, and what that means for ownership.
type Change struct {
	// Step counts from 1.
	Step        int
	Verb        sim.Verb
	Manager     string
	Subresource string
	DryRun      bool
	Target      Target
	// Type is the object's schema, or nil.
	Type *typed.Type
	sim.Result
	Err error
	// Attempted is what a plan's failed request would have made of the object, if that can be told.
	Attempted *unstructured.Unstructured
	// Diff is for a caller that has rendered the change as text, and wants that in the JSON.
	Diff string
	Findings
}

// Target names an object.
type Target struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

func targetOf(object *unstructured.Unstructured) Target { return Target(api.RefTo(api.Unwrap(object))) }

// String returns, for example, "Deployment default/web".
func (t Target) String() string {
	return cmp.Or(t.Kind, "object") + " " + strings.TrimPrefix(t.Namespace+"/"+t.Name, "/")
}

// Findings are what a request does to ownership. Each list names only the
// topmost of the paths that it is about.
type Findings struct {
	Conflicts []Conflict `json:"conflicts,omitempty"`
	// Gained is what the manager comes to own that nobody did.
	Gained []Field `json:"gained,omitempty"`
	// Taken is what other managers lose, and Shared what the manager comes to own with them.
	Taken  []Field `json:"taken,omitempty"`
	Shared []Field `json:"shared,omitempty"`
	// Unset is what the manager comes to claim the absence of.
	Unset []Field `json:"unset,omitempty"`
	// GivenUp is what the manager no longer owns. Of that, Pruned is removed or goes
	// back to its default, and LeftBehind stays because others own it.
	GivenUp    []Field `json:"givenUp,omitempty"`
	Pruned     []Field `json:"pruned,omitempty"`
	LeftBehind []Field `json:"leftBehind,omitempty"`
	// Drift is what people have added by hand, as with kubectl edit, and survives the request. Only a plan has it.
	Drift []Field `json:"drift,omitempty"`
	// Causes are the fields that are in the way, and Fixes the ways out, least harmful first. An [Examiner] finds them.
	Causes []Cause `json:"causes,omitempty"`
	Fixes  []Fix   `json:"fixes,omitempty"`
	// UnreadMarkers is set if the request has markers that nothing reads, so that they are stored as data or refused.
	UnreadMarkers bool `json:"unreadMarkers,omitempty"`
	// Disagreements are where a server's dry run differs from the plan.
	Disagreements []string `json:"disagreements,omitempty"`
}

// Field is a path, written as in conflicts, with the other managers concerned.
type Field struct {
	Path     string   `json:"field"`
	Managers []string `json:"managers,omitempty"`
	// Marker is the part of a manifest that would unset a field that is left behind.
	Marker map[string]any `json:"marker,omitempty"`
}

// Conflict is a field that another manager owns.
type Conflict struct {
	Path        string                            `json:"field"`
	Manager     string                            `json:"manager"`
	Operation   metav1.ManagedFieldsOperationType `json:"operation"`
	APIVersion  string                            `json:"apiVersion"`
	Subresource string                            `json:"subresource,omitempty"`
	// Live is nil if the owner claims the field's absence, and Wanted if the request
	// unsets it. Either is nil, too, if the owner's version writes the field differently.
	Live   any `json:"live,omitempty"`
	Wanted any `json:"wanted,omitempty"`
	// Dropped is set if Live is nil, but the owner may just have written a value that the server does not store.
	Dropped bool `json:"dropped,omitempty"`
	// Marker is the part of a manifest that would unset the field.
	Marker map[string]any `json:"marker,omitempty"`
}

// MarshalJSON gives a line of replay's output, with the findings added.
func (c Change) MarshalJSON() ([]byte, error) {
	line := struct {
		Step     int            `json:"step"`
		Outcome  sim.Outcome    `json:"outcome"`
		Target   Target         `json:"target"`
		Object   map[string]any `json:"object,omitempty"`
		Status   *metav1.Status `json:"status,omitempty"`
		Warnings []string       `json:"warnings,omitempty"`
		Notes    []string       `json:"notes,omitempty"`
		Findings
		Diff string `json:"diff,omitempty"`
	}{
		Step:     c.Step,
		Outcome:  c.Outcome,
		Target:   c.Target,
		Warnings: c.Warnings,
		Notes:    c.Notes,
		Findings: c.Findings,
		Diff:     c.Diff,
	}
	if c.Err != nil {
		status := sim.StatusOf(c.Err)
		line.Status = &status
	} else if c.Object != nil && c.Outcome != sim.Deleted {
		line.Object = c.Object.Object
	}
	return json.Marshal(line)
}
