// Package adoption merges other managers' entries into an applier's, as tools do
// around a server-side apply. The next apply then deletes the adopted fields that it lacks.
package adoption

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// A Rule returns an object with its managedFields as a tool leaves them, and the managers that it adopted.
type Rule func(live map[string]any, applier string) (adopted map[string]any, from []string)

// Updaters adopts the updates of the managers that are named, through client-go's csaupgrade.
func Updaters(names ...string) Rule {
	return func(live map[string]any, applier string) (map[string]any, []string) {
		owners := ownersOf(live)
		var from []string
		for _, entry := range owners.GetManagedFields() {
			if entry.Operation == metav1.ManagedFieldsOperationUpdate && entry.Subresource == "" && slices.Contains(names, entry.Manager) {
				from = append(from, entry.Manager)
			}
		}
		if from == nil || csaupgrade.UpgradeManagedFields(owners, sets.New(from...), applier) != nil {
			return live, nil // A server stores no managedFields that cannot be read.
		}
		return fieldset.WithManagedFields(live, fieldset.ManagedFields(owners.Object)), slices.Compact(from)
	}
}

func ownersOf(live map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: fieldset.WithManagedFields(map[string]any{}, fieldset.ManagedFields(live))}
}

var lastApplied = fieldpath.MakePathOrDie("metadata", "annotations", corev1.LastAppliedConfigAnnotation)

// Kubectl adopts each updater that owns the annotation of client-side apply.
func Kubectl(live map[string]any, applier string) (map[string]any, []string) {
	if jsonvalue.At(live, "metadata", "annotations", corev1.LastAppliedConfigAnnotation) == nil {
		return live, nil
	}
	entries, _ := fieldset.EntriesOf(live)
	var names []string
	for _, entry := range entries {
		if entry.Fields.Has(lastApplied) {
			names = append(names, entry.Manager)
		}
	}
	return Updaters(names...)(live, applier)
}

// Flux adopts whatever kubectl wrote, what predates the first apply, and its own updates.
func Flux(live map[string]any, applier string) (_ map[string]any, from []string) {
	entries, _ := fieldset.EntriesOf(live)
	ours := slices.IndexFunc(entries, func(e fieldset.Entry) bool { return e.Manager == applier && e.Applied() && e.Subresource == "" })
	var merged *fieldset.Entry
	if ours >= 0 {
		merged = &entries[ours]
	}
	var kept []fieldset.Entry
	for i, entry := range entries {
		updater := !entry.Applied() && (strings.HasPrefix(entry.Manager, "before-first-apply") || strings.HasPrefix(entry.Manager, applier))
		switch {
		case i == ours:
			continue
		case entry.Subresource != "" || !updater && !strings.HasPrefix(entry.Manager, "kubectl"):
			kept = append(kept, entry)
			continue
		case merged == nil:
			merged = &fieldset.Entry{Manager: applier, Operation: metav1.ManagedFieldsOperationApply, APIVersion: entry.APIVersion}
			merged.CopyTime(&entry)
		}
		merged.SetFields(fieldset.Union(merged.Fields, entry.Fields))
		from = append(from, entry.Manager)
	}
	if from == nil {
		return live, nil
	}
	return fieldset.WithEntries(live, append(kept, *merged)), from
}
