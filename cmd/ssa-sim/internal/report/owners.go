package report

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// Reassignments writes what the owners commands do, as it happens.
type Reassignments struct {
	Out          *Printer
	AsJSON       bool
	DryRun       bool
	Reassignment owners.Reassignment

	changed, failed int
}

func targetOf(object *unstructured.Unstructured) plan.Target {
	return api.RefTo(api.Unwrap(object))
}

type reassignedLine struct {
	Target   plan.Target  `json:"target"`
	Error    string       `json:"error,omitempty"`
	Moved    []plan.Field `json:"moved,omitempty"`
	Exposed  []plan.Field `json:"exposed,omitempty"`
	Claims   []plan.Field `json:"claims,omitempty"`
	Warnings []string     `json:"warnings,omitempty"`
}

func fieldsAt(paths []string, managers ...string) (fields []plan.Field) {
	for _, path := range paths {
		fields = append(fields, plan.Field{Path: path, Managers: managers})
	}
	return fields
}

// Add writes what became of an object, unless the manager had nothing in it.
func (r *Reassignments) Add(object *unstructured.Unstructured, result owners.Reassigned, err error) {
	line := reassignedLine{Target: targetOf(cmp.Or(result.Object, object))}
	switch {
	case err != nil:
		r.failed++
		line.Error = err.Error()
	case result.Moved == nil:
		return
	default:
		r.changed++
		line.Moved = fieldsAt(result.Moved)
		line.Claims = fieldsAt(result.Claims)
		line.Warnings = result.Warnings
		for _, manager := range slices.Sorted(maps.Keys(result.Exposed)) {
			line.Exposed = append(line.Exposed, fieldsAt(result.Exposed[manager], manager)...)
		}
	}
	if r.AsJSON {
		writeJSON(r.Out, line)
	} else {
		r.writeText(line)
	}
	_ = r.Out.Flush() // Close returns the error.
}

func (r *Reassignments) writeText(line reassignedLine) {
	r.Out.line(bold, "%v:", line.Target)
	if line.Error != "" {
		r.Out.labelled(red, "error", line.Error)
		return
	}
	if r.Reassignment.To == "" {
		r.Out.paths(plain, r.Reassignment.From+" releases", line.Moved)
	} else {
		r.Out.paths(plain, r.Reassignment.To+" takes from "+r.Reassignment.From, line.Moved)
	}
	byManager := map[string][]plan.Field{}
	for _, f := range line.Exposed {
		byManager[f.Managers[0]] = append(byManager[f.Managers[0]], f)
	}
	for _, manager := range slices.Sorted(maps.Keys(byManager)) {
		r.Out.paths(yellow, "the next apply by "+manager+" deletes these, unless it has them", byManager[manager])
	}
	r.Out.paths(yellow, "these are absent; a claim on them lasts only while its owner applies the marker", line.Claims)
	for _, warning := range line.Warnings {
		r.Out.labelled(yellow, "warning", warning)
	}
}

func (p *Printer) paths(s style, heading string, fields []plan.Field) {
	if fields != nil {
		p.line(s, "  %s:", heading)
	}
	for _, f := range fields {
		p.line(plain, "    %s", f.Path)
	}
}

// Close writes the summary, and reports whether something moved and nothing failed.
func (r *Reassignments) Close() (succeeded bool, err error) {
	switch {
	case r.AsJSON:
	case r.changed+r.failed == 0:
		r.Out.line(red, "Nothing to move: %s owns nothing there that is not already where it should be.",
			r.Reassignment.From)
	case r.DryRun:
		r.Out.line(bold, "Dry run: would change the owners of %s; %d failed.", count(r.changed, "object"), r.failed)
	default:
		r.Out.line(bold, "Changed the owners of %s; %d failed.", count(r.changed, "object"), r.failed)
	}
	return r.changed > 0 && r.failed == 0, r.Out.Flush()
}
