package protocol

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
)

// A hand-over records how to undo it in the applier's own entry, under a field that no object has. The write of the
// values replaces or empties the record, so it goes in the very write that makes the hand-over final. Clusters
// store these records, so their format stays. Beneath undoKey are:
//
//   - addedKey, with what the applier gained;
//   - "f:OPERATION APIVERSION SUBRESOURCE MANAGER" for each entry, with what that entry lost;
//   - "f:absent APIVERSION", with those of the lost paths at which the object had no value. Older records lack it.
const (
	undoKey      = "f:ssa-sim/undo"
	addedKey     = "f:added"
	absentPrefix = "f:absent "
)

// rollBackTimeout bounds the requests that undo a hand-over.
const rollBackTimeout = 15 * time.Second

// ErrHandOverStays is wrapped by the error of an apply that failed, and then could not undo its hand-over.
var ErrHandOverStays = errors.New("the hand-over of its fields could not be undone: " +
	"apply again through ssa-sim, because a plain apply by this manager would delete them")

func (r Request) hasHandOver(live api.Object) bool { return len(r.ours(live).Child(undoKey)) > 0 }

func (r Request) withRecord(object api.Object, record fieldset.Set) api.Object {
	fields := fieldset.Without(r.ours(object), fieldset.Of([]string{undoKey}))
	return r.withOurs(object, fieldset.Union(fields, fieldset.Set(nil).Put(undoKey, record)))
}

// withNothingToUndo leaves an empty record, which still shows that the apply has not finished.
func (r Request) withNothingToUndo(live api.Object) api.Object {
	return r.withRecord(live, fieldset.Leaf())
}

// withUndo returns a hand-over with the record of how it differs from the object before it.
func (r Request) withUndo(handOver, before api.Object) api.Object {
	record := fieldset.Set(nil).Put(addedKey, fieldset.Difference(r.ours(handOver), r.ours(before)))
	entries := fieldset.StoredEntries(before)
	var allLost fieldset.Set
	for _, e := range entries {
		lost := fieldset.Difference(e.Fields, fieldset.OwnedBy(handOver, e))
		allLost = fieldset.Union(allLost, lost)
		name := strings.Join([]string{string(e.Operation), e.APIVersion, e.Subresource, e.Manager}, " ")
		record = record.Put(fieldset.FieldKey(name), lost)
	}
	if allLost != nil {
		absent := fieldset.Absent(allLost, before)
		if absent == nil {
			absent = fieldset.Leaf()
		}
		record = record.Put(absentPrefix+r.apiVersion(), absent)
	}
	return r.withRecord(handOver, record)
}

// ownerOf returns the entry that a key of the record names, if it names one.
func ownerOf(key string) (fieldset.Entry, bool) {
	name, _ := fieldset.FieldName(key)
	parts := strings.SplitN(name, " ", 4)
	if len(parts) < 4 {
		return fieldset.Entry{}, false
	}
	operation := metav1.ManagedFieldsOperationType(parts[0])
	return fieldset.Entry{Operation: operation, APIVersion: parts[1], Subresource: parts[2], Manager: parts[3]}, true
}

// Undone returns live as it was before a hand-over by the request's manager that no write of the values has
// followed. What anybody has written or removed since does not go back to its old owners.
func (r Request) Undone(live api.Object) api.Object {
	ours := r.ours(live)
	record := ours.Child(undoKey)
	if record == nil {
		return live
	}
	added := record.Child(addedKey)
	overwritten := fieldset.Difference(added, ours)
	undone := r.withRecord(r.withOurs(live, fieldset.Difference(ours, added)), nil)
	for key, lost := range record.Children {
		owner, isOwner := ownerOf(key)
		if !isOwner {
			continue
		}
		lost = fieldset.Without(lost, overwritten)
		lost = fieldset.Difference(lost, r.ownedByOthers(live, owner.APIVersion))
		if wasAbsent := record.Child(absentPrefix + r.apiVersion()); wasAbsent != nil {
			removed := fieldset.Difference(fieldset.Absent(lost, live), wasAbsent)
			lost = fieldset.Difference(lost, removed)
		}
		undone = fieldset.WithOwned(undone, owner, fieldset.Union(fieldset.OwnedBy(undone, owner), lost))
	}
	return undone
}

// ownedByOthers returns what all but the request's manager own in one version. A hand-over takes a path from all its
// owners, so whoever has one of those paths has written it since.
func (r Request) ownedByOthers(live api.Object, apiVersion string) (owned fieldset.Set) {
	own := r.ownEntry(live)
	entries := fieldset.StoredEntries(live)
	for _, e := range entries {
		if e.APIVersion == apiVersion && !e.SameManager(&own) {
			owned = fieldset.Union(owned, e.Fields)
		}
	}
	return owned
}

// rollBack undoes the hand-over of an apply that has failed, and returns the failure. If it cannot, the manager's
// next apply does.
func (a *apply) rollBack(ctx context.Context, failure error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollBackTimeout)
	defer cancel()
	for range maxAttempts {
		live, err := a.server.Get(ctx)
		if err == nil && !a.hasHandOver(live) {
			return failure
		}
		if err == nil {
			_, err = a.patchOwnership(ctx, live, a.Undone(live))
		}
		if err == nil {
			a.noteRolledBack()
			return failure
		}
		if !lostRace(err, live) {
			break
		}
	}
	return fmt.Errorf("%w; %w", failure, ErrHandOverStays)
}

func (a *apply) noteRolledBack() {
	if a.written == nil && a.result.Progress != api.PerhapsWritten {
		a.result.Progress = api.NotWritten
	}
}
