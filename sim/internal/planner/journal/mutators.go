package journal

import (
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
)

// This file says what a mutating webhook, which is not called, leaves in doubt.

// mutatorsIn names the mutating webhooks that have matched a request.
func mutatorsIn(notes []sim.Note) (names []string) {
	for _, note := range notes {
		if note.MayMutate {
			names = append(names, note.Subject)
		}
	}
	return names
}

// A preventable is a refusal that a webhook may prevent.
type preventable struct {
	ref      api.Ref
	webhooks []string
}

func (p preventable) Error() string {
	return fmt.Sprintf("%v is refused, unless the mutating webhook %s prevents that: --server-dry-run can tell",
		p.ref, unchecked.Few(p.webhooks))
}

// checkPreventable returns a preventable if the object's content was the cause of a refusal.
func checkPreventable(ref api.Ref, notes []sim.Note, err error) error {
	isByContent := apierrors.IsInvalid(err) || slices.ContainsFunc(notes, func(note sim.Note) bool {
		hasSize := ref.Kind == "Pod" || ref.Kind == "PersistentVolumeClaim"
		isUnaffected := strings.HasSuffix(note.Subject, "Webhook") || note.Subject == "ResourceQuota" && !hasSize
		return note.Kind == sim.AdmissionRefused && !isUnaffected
	})
	if webhooks := mutatorsIn(notes); err != nil && webhooks != nil && isByContent {
		return preventable{ref, webhooks}
	}
	return nil
}

func mayUndo(webhooks []string) []sim.Note {
	return api.Explanations("The mutating webhook " + unchecked.Few(webhooks) + " may undo this change, or add to it.")
}
