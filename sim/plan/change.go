package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/remedy"
	"github.com/ssa-sim/ssa-sim/sim/plan/diff"
	"github.com/ssa-sim/ssa-sim/typed"
)

// Change is what becomes of one object, and what that means for ownership.
type Change struct {
	// Step counts from 1.
	Step        int         `json:"-"`
	Verb        sim.Verb    `json:"-"`
	Manager     string      `json:"-"`
	Subresource string      `json:"-"`
	DryRun      bool        `json:"-"`
	Target      Target      `json:"-"`
	Outcome     sim.Outcome `json:"-"`
	// Err is why the request fails, or why its outcome is unknown.
	Err error `json:"-"`
	// Previous is the object before, and Object the one after. Attempted is what a request that fails would have made
	// of the object. Each may be nil.
	Previous  *unstructured.Unstructured `json:"-"`
	Object    *unstructured.Unstructured `json:"-"`
	Attempted *unstructured.Unstructured `json:"-"`
	// Diff leads from Previous to Object, or to Attempted.
	Diff     []diff.Row `json:"-"`
	Warnings []string   `json:"warnings,omitempty"`
	Notes    []string   `json:"notes,omitempty"`

	// Each of these lists names only the topmost of the paths that it is about.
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
	// Causes are the fields that are in the way, and Fixes the ways out, least harmful first.
	Causes []Cause `json:"causes,omitempty"`
	Fixes  []Fix   `json:"fixes,omitempty"`
	// UnreadMarkers is set if the request has markers that nothing reads, so that they are stored as data or refused.
	UnreadMarkers bool `json:"unreadMarkers,omitempty"`
	// Disagreements are where a server's dry run differs from the plan.
	Disagreements []string `json:"disagreements,omitempty"`

	// schema is nil if the kind is not known.
	schema *typed.Type
	// config is the object of the request, or nil.
	config api.Object
	// whole is the change with the paths that are ignored, or nil if it is the same.
	whole *Change
	// subject has the fixes as they were found, until they have been tried on the whole run. It may be nil.
	subject *remedy.Subject
}

// Destroys reports whether the object is deleted, even if it is then created again.
func (c Change) Destroys() bool { return c.Outcome == sim.Deleted || c.Outcome == sim.Replaced }

// withDiff returns the change with the diff of its objects as they are now.
func (c Change) withDiff() Change {
	c.Diff = nil
	if after := cmp.Or(c.Object, c.Attempted); after != nil {
		c.Diff = diff.Between(c.schema, api.Unwrap(c.Previous), after.Object)
	}
	return c
}

// Target names an object.
type Target = api.Ref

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

// MarshalJSON gives a line of a plan. Of its parts, only the diff lacks the paths that are ignored.
func (c Change) MarshalJSON() ([]byte, error) {
	var rows strings.Builder
	for _, row := range c.Diff {
		fmt.Fprintf(&rows, "%c %v\n", row.Sign, row)
	}
	type tagged Change // It lacks this method.
	whole := ptr.Deref(c.whole, c)
	line := struct {
		Step    int            `json:"step"`
		Outcome sim.Outcome    `json:"outcome"`
		Target  Target         `json:"target"`
		Object  map[string]any `json:"object,omitempty"`
		Status  *metav1.Status `json:"status,omitempty"`
		tagged
		Diff string `json:"diff,omitempty"`
	}{Step: c.Step, Outcome: whole.Outcome, Target: c.Target, tagged: tagged(whole), Diff: rows.String()}
	if c.Err != nil {
		line.Status = new(sim.StatusOf(c.Err))
	} else if c.Outcome != sim.Deleted {
		line.Object = api.Unwrap(whole.Object)
	}
	return json.Marshal(line)
}
