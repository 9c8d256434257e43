package merge

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
)

// ConflictError is the refusal of an apply that would change what other
// managers own. Its text is the server's, and apierrors.IsConflict knows it.
type ConflictError struct {
	// Conflicts are grouped by manager, in the server's order.
	Conflicts []Conflict
}

// Conflict is one path, and the entry of managedFields that owns it.
type Conflict struct {
	Manager     string
	Operation   metav1.ManagedFieldsOperationType
	Subresource string
	// APIVersion is the version in which the owner wrote, and in which Path is written.
	APIVersion string
	// Path is a [typed.Path], which is a type of structured-merge-diff v4.
	Path fieldpath.Path
}

// Field returns the path as a server and blame print it, which [typed.Type.ParsePath] reads.
func (c Conflict) Field() string { return c.Path.String() }

func (c Conflict) owner() string {
	owner := fmt.Sprintf("%q", c.Manager)
	if c.Subresource != "" {
		owner += fmt.Sprintf(" with subresource %q", c.Subresource)
	}
	if c.Operation == metav1.ManagedFieldsOperationUpdate {
		owner += " using " + c.APIVersion
	}
	return owner
}

func (e *ConflictError) Error() string {
	if len(e.Conflicts) == 1 {
		return fmt.Sprintf("Apply failed with 1 conflict: conflict with %s: %v", e.Conflicts[0].owner(),
			e.Conflicts[0].Path)
	}
	var lines []string
	for i, conflict := range e.Conflicts {
		if owner := conflict.owner(); i == 0 || owner != e.Conflicts[i-1].owner() {
			lines = append(lines, "conflicts with "+owner+":")
		}
		lines = append(lines, "- "+conflict.Path.String())
	}
	return fmt.Sprintf("Apply failed with %d conflicts: %s", len(e.Conflicts), strings.Join(lines, "\n"))
}

// Status returns the error as an API server sends it.
func (e *ConflictError) Status() metav1.Status {
	causes := make([]metav1.StatusCause, len(e.Conflicts))
	for i, conflict := range e.Conflicts {
		causes[i] = metav1.StatusCause{
			Type:    metav1.CauseTypeFieldManagerConflict,
			Message: "conflict with " + conflict.owner(),
			Field:   conflict.Path.String(),
		}
	}
	return apierrors.NewApplyConflict(causes, e.Error()).Status()
}

// refuseConflicts returns the error for an unforced apply, or nil if it may go ahead. It reorders the losses.
func (r *request) refuseConflicts(live map[string]any, losses []loss) error {
	if !slices.ContainsFunc(losses, func(l loss) bool { return l.contested != nil }) {
		return nil
	}
	var excused fieldset.Set
	if r.Manager == kubectl {
		excused = r.clientSideFields(live)
	}
	slices.SortFunc(losses, func(a, b loss) int { return strings.Compare(identifier(a.owner), identifier(b.owner)) })
	var conflicts []Conflict
	for _, l := range losses {
		for _, path := range fieldset.Difference(l.contested, excused).Paths() {
			conflicts = append(conflicts, Conflict{
				l.owner.Manager, l.owner.Operation, l.owner.Subresource, l.owner.APIVersion, path,
			})
		}
	}
	if conflicts == nil {
		return nil
	}
	return &ConflictError{Conflicts: conflicts}
}

// identifier returns the text by which a server orders managers.
func identifier(entry *fieldset.Entry) string {
	identity := metav1.ManagedFieldsEntry{
		Manager:     entry.Manager,
		Operation:   entry.Operation,
		Subresource: entry.Subresource,
	}
	if !entry.Applied() {
		identity.APIVersion = entry.APIVersion
	}
	text, _ := json.Marshal(identity) // Strings always encode.
	return string(text)
}
