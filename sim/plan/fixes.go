package plan

import (
	"errors"
	"slices"
	"time"

	"al.essio.dev/pkg/shellescape"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/remedy"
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
	// Tried is set if the fix has worked in the simulator: on its object, with two applies, and on the whole run.
	Tried bool `json:"tried"`
	// Commands are the shell lines to run, once the manifest is corrected. The deploy then succeeds.
	Commands []string `json:"commands,omitempty"`
	// Manifest is the whole corrected object, if the fix is an edit. It is nil for a Secret that is masked.
	Manifest map[string]any `json:"manifest,omitempty"`
	// Markers are the part of the Manifest that a fix of that kind adds.
	Markers map[string]any `json:"-"`
	// Effects are all that the fix changes beside what the plan shows, in any object.
	Effects []string `json:"effects,omitempty"`
	// IsForRollout is set for a fix of a [StuckRollout].
	IsForRollout bool `json:"-"`
}

// IsForRun reports a fix that is one for the whole run, and that stands in each change which it helps.
func (f Fix) IsForRun() bool { return f.Kind == ForceFix || f.Kind == FlagFix }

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
	// KeepFix gives immutable fields their live values in the manifest.
	KeepFix = remedy.Keep
	// EditFix is another correction of the manifests.
	EditFix = remedy.Edit
	// PatchFix patches the object or another one, and CreateFix creates one that is missing.
	PatchFix  = remedy.Patch
	CreateFix = remedy.Create
	// ForceFix deploys once with force, and FlagFix without a flag of the command.
	ForceFix = remedy.Force
	FlagFix  = remedy.Flag
	// OrphanFix deletes a StatefulSet and leaves its Pods.
	OrphanFix = remedy.Orphan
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
	// Without, if set, returns the user's own command without a flag, or "".
	Without func(flag string) string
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

// fixesOf puts the fixes that have worked into commands. c is the subject's change, if it has one.
func (e examiner) fixesOf(subject *remedy.Subject, c Change) (fixes []Fix) {
	for _, found := range subject.Fixes {
		fix := Fix{
			Kind:         found.Kind,
			Description:  found.Description,
			Tried:        true,
			Commands:     e.commandsOf(found),
			Manifest:     found.Manifest,
			Effects:      found.Effects,
			IsForRollout: subject.Problem != nil,
		}
		if found.Kind == remedy.Marker {
			fix.Markers = markerFor(e.editor(c.schema), c.config, found.Paths...)
		}
		if found.Kind == remedy.Marker && !e.readsMarkers() {
			fix.Description += " From then on, run " + e.tool + " under ssa-sim exec, which reads markers."
		}
		if found.Kind == remedy.Force && e.hasOtherObjects {
			fix.Effects = append(slices.Clip(fix.Effects),
				"also forces every other object of the run that is in conflict")
		}
		fixes = append(fixes, fix)
	}
	return fixes
}

// commandsOf has the user's own command for a flag. Where that is not known, transfers take what a force would.
func (e examiner) commandsOf(fix remedy.Fix) (commands []string) {
	own := ""
	if fix.Kind == remedy.Force && e.shell.ForcedApply != nil {
		own = e.shell.ForcedApply()
	} else if fix.Kind == remedy.Flag && e.shell.Without != nil {
		own = e.shell.Without(fix.Flag)
	}
	if own != "" {
		return []string{own}
	}
	for _, step := range fix.Steps {
		if words := step.Words(); words != nil {
			commands = append(commands, e.shell.line(words...))
		}
	}
	return commands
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
			Commands:    []string{e.shell.line(append(words, helmrelease.PolicyAnnotation+"=keep")...)},
		}}
	}
	return nil
}
