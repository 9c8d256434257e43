package protocol

import (
	"context"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/applytrace"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
)

// A hand-over records how to undo it in the applier's own entry, under a field that
// no object has. The apply that follows replaces that entry, so the record goes in the
// very write that makes the hand-over final. Beneath undoKey are addedKey, with what
// the applier gained, and "f:OPERATION APIVERSION SUBRESOURCE MANAGER" for each entry,
// with what that lost.
const (
	undoKey  = "f:ssa-sim/undo"
	addedKey = "f:added"
)

// withUndo returns a hand-over with the record of how it differs from the object before it.
func (a *application) withUndo(handOver, before object) object {
	ours := a.ours(handOver)
	record := fieldset.Set(nil).Put(addedKey, fieldset.Difference(ours, a.ours(before)))
	entries, _ := fieldset.EntriesOf(before) // The merge has read them.
	for _, e := range entries {
		key := fieldset.FieldKey(strings.Join([]string{string(e.Operation), e.APIVersion, e.Subresource, e.Manager}, " "))
		record = record.Put(key, fieldset.Difference(e.Fields, fieldset.OwnedBy(handOver, e)))
	}
	return a.withOurs(handOver, fieldset.Union(ours, fieldset.Set(nil).Put(undoKey, record)))
}

// undoHandOver returns live as it was before a hand-over that no apply has
// followed, but for what others have written since.
func (a *application) undoHandOver(live object) object {
	ours := a.ours(live)
	record := ours.Child(undoKey)
	if record == nil {
		return live
	}
	overwritten := fieldset.Difference(record.Child(addedKey), ours)
	live = a.withOurs(live, fieldset.Difference(fieldset.Without(ours, fieldset.Of([]string{undoKey})), record.Child(addedKey)))
	for key, lost := range record.Children {
		name, _ := fieldset.FieldName(key)
		if parts := strings.SplitN(name, " ", 4); len(parts) == 4 {
			owner := fieldset.Entry{Operation: metav1.ManagedFieldsOperationType(parts[0]), APIVersion: parts[1], Subresource: parts[2], Manager: parts[3]}
			live = fieldset.WithOwned(live, owner, fieldset.Union(fieldset.OwnedBy(live, owner), fieldset.Without(lost, overwritten)))
		}
	}
	return live
}

// rollBack undoes the hand-over of an apply that has failed. If it cannot, the next apply does.
func (a *application) rollBack(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	for range maxAttempts {
		live, err := a.Object.Get(ctx)
		if err != nil || a.ours(live).Child(undoKey) == nil {
			return
		}
		_, err = a.patchOwnership(ctx, live, a.undoHandOver(live))
		if err == nil && !a.valuesWritten {
			a.trace.Progress = applytrace.NotWritten
		}
		if !lostRace(err, live) {
			return
		}
	}
}
