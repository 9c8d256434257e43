package handlers

import (
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/sim/internal/registry"
)

const removedVersionNote = "managedFields still has an entry in a version that the CRD no longer lists, which the server cannot convert to. "

// explain adds a note for a refusal whose message does not give its cause.
func (c *call) explain(err error) {
	var note string
	switch removed := errors.Is(err, registry.ErrRemovedVersion); {
	case removed && c.Subresource == registry.Scale:
		note = "This is a bug in the API server: it fails every apply that changes the scale of a custom resource. Use a patch or an update of the scale, or apply the parent."
	case removed:
		note = "This is a bug in the API server: " + removedVersionNote + "List that version again (served: false is enough), or remove the entry with a patch."
	case errors.Is(err, registry.ErrWebhook):
		note = "The simulator calls only webhooks on loopback, and only if asked to. Use only the CRD's storage version, or a copy of the CRD with conversion strategy None if its versions have the same fields."
	case errors.Is(err, mergeschema.ErrUnknownKind) && !errors.As(err, &registry.Unserved{}):
		note = "Supply the kind's CustomResourceDefinition or OpenAPI document."
	default:
		return
	}
	c.note(note)
}

func (c *call) noteWipe(cause error) {
	if secret.Holds(c.sent) {
		cause = secret.MaskError(cause, c.sent, c.live)
	}
	reason := fmt.Sprintf("its field manager failed (%v). ", cause)
	if errors.Is(cause, registry.ErrRemovedVersion) {
		reason = removedVersionNote
	}
	c.note("The API server accepts this write but silently drops all of managedFields: " + reason + "The next apply gives every field to before-first-apply.")
}

// blameClaims names the managers whose claims left a null in an object that is refused.
func (c *call) blameClaims(err error) error {
	var refusal *apierrors.StatusError
	if !apierrors.IsInvalid(err) || !errors.As(err, &refusal) {
		return err
	}
	object := c.sent
	entries, _ := fieldset.EntriesOf(object) // For an apply, the field manager has just written them.
	var causes []string
	for _, entry := range entries {
		if c.Verb != Apply || !entry.Applied() || entry.Manager == c.Manager {
			continue
		}
		for _, claim := range fieldset.Absent(entry.Fields, object).Paths() {
			for depth := 1; depth < len(claim); depth++ {
				if value, present := fieldset.Lookup(object, claim[:depth]); present && value == nil {
					causes = append(causes, fmt.Sprintf("%v is left as null, not pruned, because %q claims the absence of %v", claim[:depth], entry.Manager, claim))
				}
			}
		}
	}
	if causes != nil {
		refusal.ErrStatus.Message += " (" + strings.Join(causes, "; ") + ")"
		c.note("Keep the parent in this apply, as {} if need be, or have the claimant apply without its marker.")
	}
	return refusal
}
