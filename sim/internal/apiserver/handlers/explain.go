package handlers

import (
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/claims"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
)

const (
	serversBug = "This is a bug in the API server: "

	customScaleNote = serversBug + "it fails every apply that changes the scale of a custom resource. " +
		"Use a patch or an update of the scale, or apply the parent."
	removedVersionCause = "managedFields still has an entry in a version that the CRD no longer lists, " +
		"which the server cannot convert to. "
	removedVersionNote = serversBug + removedVersionCause +
		"List that version again (served: false is enough), or remove the entry with a patch."
	conversionNote = "The simulator calls only webhooks on loopback, and only if asked to. Use only the CRD's " +
		"storage version, or a copy of the CRD with conversion strategy None if its versions have the same fields."
	unknownKindNote = "Supply the kind's CustomResourceDefinition or OpenAPI document."
)

// explain adds a note for a refusal whose message does not give its cause.
func (c *call) explain(err error) {
	switch {
	case err == nil:
	case errors.Is(err, registry.ErrRemovedVersion) && c.Subresource == registry.Scale:
		c.note(customScaleNote)
	case errors.Is(err, registry.ErrRemovedVersion):
		c.note(removedVersionNote)
	case errors.Is(err, api.ErrConversionWebhook):
		c.note(conversionNote)
	case errors.Is(err, mergeschema.ErrUnknownKind) && !errors.As(err, &registry.Unserved{}):
		c.note(unknownKindNote)
	}
}

func (c *call) noteWipe(cause error) {
	if secret.Holds(c.sent) {
		cause = secret.MaskError(cause, c.sent, c.live)
	}
	reason := fmt.Sprintf("its field manager failed (%v). ", cause)
	if errors.Is(cause, registry.ErrRemovedVersion) {
		reason = removedVersionCause
	}
	c.note("The API server accepts this write but silently drops all of managedFields: " + reason +
		"The next apply gives every field to before-first-apply.")
}

// blameClaims names the managers whose claims kept a field from being pruned, in an object that is refused.
func (c *call) blameClaims(err error) error {
	var refusal *apierrors.StatusError
	if c.Verb != Apply || !apierrors.IsInvalid(err) || !errors.As(err, &refusal) {
		return err
	}
	if causes := claims.InTheWay(c.applier(), c.live, c.sent); causes != nil {
		refusal.ErrStatus.Message += " (" + strings.Join(causes, "; ") + ")"
		c.note("Keep the parent in this apply, as {} if need be, or have the claimant apply without its marker.")
	}
	return refusal
}

// warnOfClaims says what the markers of an apply may do to others.
func (c *call) warnOfClaims() {
	if c.Verb != Apply || c.targets == nil {
		return
	}
	made := claims.Made{
		Type:        c.body.Type,
		Stored:      c.result.Object,
		Owned:       fieldset.OwnedBy(c.result.Object, c.applier()),
		OwnedBefore: fieldset.OwnedBy(c.live, c.applier()),
		Targets:     c.targets,
	}
	for _, warning := range made.Warnings() {
		addOnce(&c.mu, &c.result.Warnings, warning)
	}
}

func (c *call) applier() fieldset.Entry {
	return fieldset.Entry{Manager: c.Manager, Operation: metav1.ManagedFieldsOperationApply, Subresource: c.Subresource}
}
