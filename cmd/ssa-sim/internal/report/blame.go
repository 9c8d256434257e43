package report

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// Blame writes the owners of objects.
type Blame struct {
	Out    *Printer
	AsJSON bool
	// Manager, if set, is the only one shown.
	Manager string

	// written is set once an object has been written.
	written bool
}

// Object writes every field with its owners.
func (b *Blame) Object(object *unstructured.Unstructured, ownership []owners.Ownership) {
	if b.Manager != "" {
		ownership = slices.DeleteFunc(ownership, func(o owners.Ownership) bool {
			return !slices.ContainsFunc(o.Owners, b.shows)
		})
	}
	b.write(object, ownership, b.shows, func() { b.Out.annotated(object, ownership, b.Manager != "") })
}

// Path writes who owns one path, and what would remove it.
func (b *Blame) Path(object *unstructured.Unstructured, asked string, found *owners.Provenance) {
	concerned := func(o owners.Owner) bool {
		return b.shows(o) && slices.Contains(slices.Concat(found.Ownership.Owners, found.Beneath), o)
	}
	b.write(object, []owners.Ownership{found.Ownership}, concerned, func() { b.Out.provenance(object, asked, found) })
}

func (b *Blame) shows(o owners.Owner) bool { return b.Manager == "" || o.Manager == b.Manager }

type timedOwner struct {
	owners.Owner
	Time *metav1.Time `json:"time,omitempty"`
}

type ownedField struct {
	Path    string         `json:"field"`
	Owners  []owners.Owner `json:"owners"`
	Absent  bool           `json:"absent,omitempty"`
	Dropped bool           `json:"dropped,omitempty"`
}

type blameLine struct {
	Target   plan.Target  `json:"target"`
	Managers []timedOwner `json:"managers"`
	Fields   []ownedField `json:"fields"`
}

func (b *Blame) write(
	object *unstructured.Unstructured, ownership []owners.Ownership, concerned func(owners.Owner) bool, text func(),
) {
	line := blameLine{targetOf(object), []timedOwner{}, []ownedField{}}
	for _, e := range object.GetManagedFields() {
		owner := owners.Owner{
			Manager:     e.Manager,
			Operation:   e.Operation,
			APIVersion:  e.APIVersion,
			Subresource: e.Subresource,
		}
		if concerned(owner) {
			line.Managers = append(line.Managers, timedOwner{owner, e.Time})
		}
	}
	if b.AsJSON {
		for _, o := range ownership {
			line.Fields = append(line.Fields, ownedField{o.Path.String(), o.Owners, o.Absent, o.Dropped})
		}
		writeJSON(b.Out, line)
		return
	}
	b.Out.gap(b.written)
	b.written = true
	text()
	for _, m := range line.Managers {
		if m.Time != nil {
			b.Out.line(faint, "# %v last changed the object at %s", m.Owner, m.Time.UTC().Format(time.RFC3339))
		}
	}
}
