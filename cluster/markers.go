package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/rules"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/typed"
)

// maxAttempts bounds how often an apply is recomputed because somebody else wrote.
const maxAttempts = 50

func (a *application) pending() string { return a.Manager + "-pending" }

func (a *application) isPending(e fieldset.Entry) bool {
	return e.Manager == a.pending() && !e.Applied() && e.Subresource == a.Subresource
}

// interrupted reports whether an earlier apply stopped between its two writes.
func (a *application) interrupted(live rules.Object) bool {
	entries, _ := fieldset.EntriesOf(live)
	return slices.ContainsFunc(entries, a.isPending)
}

func (a *application) applyWithMarkers(ctx context.Context, live rules.Object) (rules.Object, error) {
	kind, err := a.kind(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's schema: %w", err)
	}
	a.result.Type = (*typed.Type)(kind.Type)
	if err := a.checkPreconditions(live); err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		stored, err := a.attempt(ctx, kind, live)
		if !overtaken(err) {
			return stored, err
		}
		if attempt == maxAttempts {
			return nil, fmt.Errorf("other writers came between each of %d attempts: %w", maxAttempts, err)
		}
		select {
		case <-time.After(rand.N(time.Duration(attempt) * 2 * time.Millisecond)):
		case <-ctx.Done():
		}
		if live, err = a.get(ctx); err == nil && a.result.Progress == NotWritten {
			a.result.Previous, err = wrap(live), a.checkPreconditions(live)
		}
		if err != nil {
			return nil, err
		}
	}
}

// overtaken reports a write that failed because somebody else's came first.
func overtaken(err error) bool {
	return apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) && !apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict)
}

// checkPreconditions holds a configuration to the uid and resourceVersion that it names.
func (a *application) checkPreconditions(live rules.Object) error {
	resource := a.gvk().GroupVersion().WithResource(a.resource.Name).GroupResource()
	if live == nil && a.Subresource != "" {
		return apierrors.NewNotFound(resource, a.name)
	}
	for _, name := range []string{"uid", "resourceVersion"} {
		wanted, found := jsonvalue.TextAt(a.config, "metadata", name), jsonvalue.TextAt(live, "metadata", name)
		if wanted != "" && wanted != found && (live != nil || name == "uid") {
			return apierrors.NewConflict(resource, a.name, fmt.Errorf("the configuration is for %s %s, which the object does not have", name, wanted))
		}
	}
	return nil
}

// attempt merges the configuration into live, and writes what differs.
func (a *application) attempt(ctx context.Context, kind *compiled, live rules.Object) (rules.Object, error) {
	options := kind.MergeOptions(a.Subresource)
	options.Manager, options.Force, options.Syntax = a.Manager, a.Force, a.Syntax
	start := a.resume(live)
	merged, err := merge.Apply(a.result.Type, wrap(start), wrap(a.config), options)
	if err == nil {
		err = a.checkNulls(kind, start, merged.Object)
	}
	if err != nil {
		return nil, err
	}
	wanted := jsonvalue.With(merged.Object, jsonvalue.At(live, "metadata", "resourceVersion"), "metadata", "resourceVersion")
	stored, err := a.writeValues(ctx, live, wanted)
	if err == nil && a.DryRun {
		stored = rules.WithManagedFields(stored, fieldset.ManagedFields(wanted))
	}
	if err == nil && !fieldset.SameOwnership(stored, wanted) {
		stored, err = a.writeOwnership(ctx, stored, wanted)
	}
	if err != nil {
		return nil, err
	}
	if a.result.Progress != NotWritten {
		a.result.Progress = Written
	}
	return stored, a.verify(kind, wanted, stored)
}

// writeValues returns the stored object, which is live if the values need no write.
func (a *application) writeValues(ctx context.Context, live, wanted rules.Object) (rules.Object, error) {
	put := func(reached Progress) (rules.Object, error) {
		return a.write(ctx, a.request(http.MethodPut, a.Subresource), runtime.ContentTypeJSON, a.pending(), wanted, reached)
	}
	switch {
	case live == nil:
		return a.write(ctx, a.request(http.MethodPost, ""), runtime.ContentTypeJSON, a.pending(), wanted, PartlyWritten)
	case sameContent(live, wanted):
		return live, nil
	case !a.DryRun && (fieldset.SameOwnership(live, wanted) || a.interrupted(live)):
		// The difference may be one that the server undoes, with a default or a canonical form.
		if foreseen, err := put(NotWritten); err != nil || sameContent(live, foreseen) {
			return live, err
		}
	}
	return put(PartlyWritten)
}

func (a *application) writeOwnership(ctx context.Context, stored, wanted rules.Object) (rules.Object, error) {
	entries := fieldset.ManagedFields(wanted)
	if entries == nil {
		entries = []any{rules.Object{}} // This is how a server is told to clear them.
	}
	patch := rules.Object{"metadata": rules.Object{"resourceVersion": jsonvalue.At(stored, "metadata", "resourceVersion"), "managedFields": entries}}
	patched, err := a.write(ctx, a.request(http.MethodPatch, ""), string(types.MergePatchType), a.pending(), patch, Written)
	if apierrors.IsNotFound(err) && jsonvalue.At(stored, "metadata", "deletionTimestamp") != nil {
		return rules.WithManagedFields(stored, fieldset.ManagedFields(wanted)), nil // The first write removed its last finalizer.
	}
	return patched, err
}

// resume returns live with what an interrupted apply wrote handed to its
// manager, so that it neither conflicts nor outlives the configuration.
func (a *application) resume(live rules.Object) rules.Object {
	entries, _ := fieldset.EntriesOf(live)
	i := slices.IndexFunc(entries, a.isPending)
	if i < 0 {
		return live
	}
	ours := fieldset.Entry{Manager: a.Manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: entries[i].APIVersion, Subresource: a.Subresource}
	fields := asApplied(entries[i].Fields)
	if earlier := slices.IndexFunc(entries, func(e fieldset.Entry) bool { return e.Applied() && e.SameManager(&ours) }); earlier >= 0 {
		fields = fieldset.Union(fields, entries[earlier].Fields)
	}
	ours.SetFields(fields)
	ours.CopyTime(&entries[i])
	entries = slices.DeleteFunc(entries, func(e fieldset.Entry) bool { return a.isPending(e) || e.Applied() && e.SameManager(&ours) })
	return rules.WithManagedFields(live, fieldset.WriteEntries(append(entries, ours)))
}

// asApplied drops the maps and lists that an updater owns for having created
// them. Pruning one would take with it whatever admission has put there.
func asApplied(updated fieldset.Set) (applied fieldset.Set) {
	for key, child := range updated.Children {
		beneath := asApplied(child)
		if _, isField := fieldset.FieldName(key); child.IsLeaf() || child.IsMember() && !isField {
			beneath = beneath.PutSelf()
		}
		applied = applied.Put(key, beneath)
	}
	return applied
}
