package plan

import (
	"errors"
	"slices"
	"time"

	"al.essio.dev/pkg/shellescape"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/remedy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
)

// A Cause is a field that is in the way of a request.
type Cause struct {
	Path   string `json:"field"`
	Reason Reason `json:"reason"`
	// Owners are the other managers that own the field, or a part of it.
	Owners []Writer `json:"owners,omitempty"`
	// Default is set if the field has the value that the server gives it when nobody does.
	Default bool `json:"default,omitempty"`
}

// A Writer says who wrote a field, how and when.
type Writer struct {
	Manager     string                            `json:"manager"`
	Operation   metav1.ManagedFieldsOperationType `json:"operation"`
	Subresource string                            `json:"subresource,omitempty"`
	// Time is when the manager last changed the object. It is zero if the manager has only ever agreed with others.
	Time time.Time `json:"time,omitzero"`
}

// A Reason says how a field is in the way.
type Reason = remedy.Reason

// The reasons of a [Cause].
const (
	// FieldIsOwned is for a field that the request changes, and that another manager owns.
	FieldIsOwned = remedy.Owned
	// FieldStays is for a field that the manifest lacks and the object keeps.
	FieldStays = remedy.Stays
	// FieldIsImmutable is for a change that is refused, though a new object could have the value.
	FieldIsImmutable = remedy.Immutable
)

// A Fix is a way out of a failure, or to remove what is left behind.
type Fix struct {
	Kind        FixKind `json:"kind"`
	Description string  `json:"description"`
	// Tried is set if the fix has worked on a fork of the simulator, followed by the apply and by a second one.
	Tried bool `json:"tried"`
	// Commands are the shell lines to run, once the manifest is corrected. The apply succeeds after them, unchanged.
	Commands []string `json:"commands,omitempty"`
	// Manifest is the whole corrected object, if the fix is an edit. It is nil for a Secret that is masked.
	Manifest map[string]any `json:"manifest,omitempty"`
	// Markers are the part of the Manifest that a fix of that kind adds.
	Markers map[string]any `json:"-"`
	// Effects are all that the fix changes beside what the manifest asks for.
	Effects []string `json:"effects,omitempty"`
}

// A FixKind is a sort of [Fix].
type FixKind = remedy.Kind

// The kinds of [Fix].
const (
	// MarkerFix adds a marker to the manifest.
	MarkerFix = remedy.Marker
	// TransferFix gives fields to the manager that applies, and ReleaseFix leaves them unowned.
	TransferFix = remedy.Transfer
	ReleaseFix  = remedy.Release
	// DropFix takes fields out of the manifest.
	DropFix = remedy.Drop
	// ForceFix applies once with force.
	ForceFix = remedy.Force
	// ReplaceFix deletes the object, so that the apply creates it.
	ReplaceFix = remedy.Replace
	// HelmFix is the usual way out of one of Helm's own dead ends. It is never tried.
	HelmFix FixKind = "helm"
)

// A Shell writes the commands of fixes. The zero value writes them for the current context.
type Shell struct {
	// Line, if set, makes a line from the words of a call of ssa-sim or kubectl.
	Line func(words ...string) string
	// HelmLine, if set, does that for a call of Helm, which needs a value of HELM_DRIVER unless that is empty.
	HelmLine func(driver string, words ...string) string
	// ForcedApply, if set, returns the user's own apply with force, or "" if that is no command.
	ForcedApply func() string
}

func (s Shell) line(words ...string) string {
	if s.Line == nil {
		return shellescape.QuoteCommand(words)
	}
	return s.Line(words...)
}

func (s Shell) helmLine(driver string, words ...string) string {
	if s.HelmLine != nil {
		return s.HelmLine(driver, words...)
	}
	if driver != "" {
		words = append([]string{"HELM_DRIVER=" + driver}, words...)
	}
	return shellescape.QuoteCommand(words)
}

func causeOf(found remedy.Cause) Cause {
	cause := Cause{Path: found.Path.String(), Reason: found.Reason, Default: found.IsDefault}
	for _, entry := range found.Owners {
		writer := Writer{Manager: entry.Manager, Operation: entry.Operation, Subresource: entry.Subresource}
		if entry.Seconds() != 0 {
			writer.Time = time.Unix(entry.Seconds(), 0).UTC()
		}
		cause.Owners = append(cause.Owners, writer)
	}
	return cause
}

// fixOf puts a fix that has worked into words and commands.
func (e examiner) fixOf(found remedy.Fix, c Change, causes []remedy.Cause) Fix {
	fix := Fix{Kind: found.Kind, Tried: true, Manifest: found.Manifest, Effects: found.Effects}
	var names []string
	for _, path := range found.Paths {
		names = append(names, path.String())
	}
	fields := unchecked.Few(names)
	switch found.Kind {
	case remedy.Marker:
		fix.Description = "Unset " + fields + " with a marker in the manifest."
		fix.Markers = markerFor(e.editor(c.schema), c.config, found.Paths...)
		if !e.readsMarkers() {
			fix.Description += " From then on, run " + e.tool + " under ssa-sim exec, which reads markers."
		}
	case remedy.Transfer:
		fix.Description = "Transfer " + fields + " to " + c.Manager + "."
	case remedy.Release:
		fix.Description = "Have the other owners release " + fields + "."
	case remedy.Drop:
		fix.Description = "Drop " + fields + " from the manifest."
	case remedy.Force:
		fix.Description = "Apply once with --force-conflicts."
		fix.Commands = e.forcing(c, causes)
	case remedy.Replace:
		fix.Description = "Delete the object, so that the apply creates it anew."
		fix.Commands = []string{e.shell.line(append([]string{"kubectl", "delete"}, c.Target.Words()...)...)}
	}
	for _, step := range found.Reassignments {
		fix.Commands = append(fix.Commands, e.shell.line(remedy.Words(c.Target, step)...))
	}
	return fix
}

// forcing returns the forced apply if it is known, and otherwise commands that take the same fields.
func (e examiner) forcing(c Change, causes []remedy.Cause) (commands []string) {
	if e.shell.ForcedApply != nil && e.shell.ForcedApply() != "" {
		return []string{e.shell.ForcedApply()}
	}
	for _, cause := range causes {
		for _, owner := range cause.Owners {
			step := owners.Reassignment{From: owner.Manager, To: c.Manager, Path: cause.Path.String()}
			commands = append(commands, e.shell.line(remedy.Words(c.Target, step)...))
		}
	}
	return slices.Compact(commands)
}

// helmFixes returns the usual way out if the change is one of Helm's own dead ends: a release that is pending, one
// with an API that has been removed, or the deletion of a CRD.
func (e examiner) helmFixes(c Change) []Fix {
	var stuck *helmrelease.DeadEnd
	switch {
	case !e.isHelm:
	case errors.As(c.Err, &stuck):
		command := e.shell.helmLine(stuck.Driver, stuck.Command...)
		return []Fix{{Kind: HelmFix, Description: stuck.WayOut, Commands: []string{command}}}
	case c.Outcome == sim.Deleted && c.Target.IsCRD():
		words := slices.Concat([]string{"kubectl", "annotate"}, c.Target.Words())
		return []Fix{{
			Kind:        HelmFix,
			Description: "Every object of its kind goes with the CRD. To keep them, tell Helm to keep the CRD.",
			Commands:    []string{e.shell.line(append(words, "helm.sh/resource-policy=keep")...)},
		}}
	}
	return nil
}
