package report

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/plan"
)

// Reassignments writes what the owners commands do, as it happens.
type Reassignments struct {
	Out            *Printer
	AsJSON, DryRun bool
	Reassignment   plan.Reassignment

	changed, failed int
}

func targetOf(object *unstructured.Unstructured) plan.Target {
	if object == nil {
		return plan.Target{}
	}
	return plan.Target{APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
}

// Add writes what became of an object, unless the manager had nothing in it.
func (r *Reassignments) Add(object *unstructured.Unstructured, result plan.Reassigned, err error) {
	defer func() { _ = r.Out.Flush() }() // Close returns the error.
	line := struct {
		Target plan.Target `json:"target"`
		Error  string      `json:"error,omitempty"`
		plan.Reassigned
	}{Target: targetOf(cmp.Or(result.Object, object)), Reassigned: result}
	switch {
	case err != nil:
		r.failed++
		line.Error, line.Reassigned = err.Error(), plan.Reassigned{}
	case result.Moved == nil:
		return
	default:
		r.changed++
	}
	if r.AsJSON {
		writeJSON(r.Out, line)
		return
	}
	r.Out.line(bold, "%v:", line.Target)
	if err != nil {
		r.Out.labelled(red, "error", line.Error)
		return
	}
	if r.Reassignment.To == "" {
		r.Out.paths(plain, r.Reassignment.From+" releases", result.Moved)
	} else {
		r.Out.paths(plain, r.Reassignment.To+" takes from "+r.Reassignment.From, result.Moved)
	}
	byManager := map[string][]plan.Field{}
	for _, f := range result.Exposed {
		byManager[f.Managers[0]] = append(byManager[f.Managers[0]], f)
	}
	for _, manager := range slices.Sorted(maps.Keys(byManager)) {
		r.Out.paths(yellow, "the next apply by "+manager+" deletes these, unless it has them", byManager[manager])
	}
	r.Out.paths(yellow, "these are absent; a claim on them lasts only while its owner applies the marker", result.Claims)
	for _, warning := range result.Warnings {
		r.Out.labelled(yellow, "warning", warning)
	}
}

func writeJSON[T any](p *Printer, line T) {
	encoded, _ := json.Marshal(line) // Our lines hold only what can be encoded.
	p.raw(printable.JSON(encoded))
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
		r.Out.line(red, "Nothing to move: %s owns nothing there that is not already where it should be.", r.Reassignment.From)
	default:
		r.Out.line(bold, "%s %s; %d failed.", map[bool]string{false: "Changed the owners of", true: "Dry run: would change the owners of"}[r.DryRun], count(r.changed, "object"), r.failed)
	}
	return r.changed > 0 && r.failed == 0, r.Out.Flush()
}

// command spells a reassignment for a shell.
func command(target plan.Target, r plan.Reassignment) string {
	kind := strings.ToLower(schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).GroupKind().String())
	words := []string{"ssa-sim", "owners", map[bool]string{true: "release", false: "transfer"}[r.To == ""], kind + "/" + target.Name}
	for _, option := range [][]string{{r.Path}, {"-n", target.Namespace}, {"--from", r.From}, {"--to", r.To}} {
		if option[len(option)-1] != "" {
			words = append(words, option...)
		}
	}
	return shellescape.QuoteCommand(words)
}
