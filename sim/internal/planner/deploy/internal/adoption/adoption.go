// Package adoption merges other managers' entries into an applier's, as tools do
// around a server-side apply. The next apply then deletes the adopted fields that it lacks.
package adoption

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/managers"
)

// A Rule returns an object as a tool leaves it, and the managers that it adopted.
// It returns the object itself if there is nothing to do.
type Rule func(live api.Object, applier string) (adopted api.Object, from []string)

// LastApplied is the path of the annotation in which client-side apply keeps its last manifest.
var LastApplied = fieldpath.MakePathOrDie("metadata", "annotations", corev1.LastAppliedConfigAnnotation)

// Updaters adopts the updates of the managers that are named, through client-go's csaupgrade.
func Updaters(names ...string) Rule {
	return func(live api.Object, applier string) (api.Object, []string) {
		owners := api.Wrap(fieldset.WithManagedFields(api.Object{}, fieldset.ManagedFields(live)))
		from := sets.New[string]()
		for _, entry := range owners.GetManagedFields() {
			isUpdate := entry.Operation == metav1.ManagedFieldsOperationUpdate && entry.Subresource == ""
			if isUpdate && slices.Contains(names, entry.Manager) {
				from.Insert(entry.Manager)
			}
		}
		if from.Len() == 0 || csaupgrade.UpgradeManagedFields(owners, from, applier) != nil {
			return live, nil // A server stores no managedFields that cannot be read.
		}
		return fieldset.WithManagedFields(live, fieldset.ManagedFields(owners.Object)), sets.List(from)
	}
}

// Kubectl adopts each updater that owns the annotation of client-side apply.
func Kubectl(live api.Object, applier string) (api.Object, []string) {
	if jsonvalue.At(live, "metadata", "annotations", corev1.LastAppliedConfigAnnotation) == nil {
		return live, nil
	}
	entries := fieldset.StoredEntries(live)
	return Updaters(fieldset.ManagersAt(entries, LastApplied)...)(live, applier)
}

// fluxRemoves is the metadata of kubectl and of Flux's own older versions.
var fluxRemoves = [][]string{
	{"metadata", "annotations", corev1.LastAppliedConfigAnnotation},
	{"metadata", "annotations", "kustomize.toolkit.fluxcd.io/checksum"},
	{"metadata", "annotations", "fluxcd.io/sync-checksum"},
	{"metadata", "labels", "fluxcd.io/sync-gc-mark"},
}

// Flux adopts whatever kubectl wrote, what predates the first apply, and its own updates. It also removes some
// metadata.
func Flux(live api.Object, applier string) (_ api.Object, from []string) {
	for _, path := range fluxRemoves {
		if jsonvalue.At(live, path...) != nil {
			live = jsonvalue.With(live, nil, path...)
		}
	}
	entries := fieldset.StoredEntries(live)
	merged := fieldset.Entry{Manager: applier, Operation: metav1.ManagedFieldsOperationApply}
	if i := fieldset.IndexOf(entries, merged); i >= 0 {
		merged = entries[i]
		entries = slices.Delete(entries, i, i+1)
	}
	var kept []fieldset.Entry
	for _, entry := range entries {
		if !fluxAdopts(entry, applier) {
			kept = append(kept, entry)
			continue
		}
		if merged.APIVersion == "" {
			merged.SetAPIVersion(entry.APIVersion)
			merged.CopyTime(&entry)
		}
		merged.SetFields(fieldset.Union(merged.Fields, entry.Fields))
		from = append(from, entry.Manager)
	}
	if from == nil {
		return live, nil
	}
	return fieldset.WithEntries(live, append(kept, merged)), from
}

func fluxAdopts(entry fieldset.Entry, applier string) bool {
	isOwnOrFirst := strings.HasPrefix(entry.Manager, applier) || strings.HasPrefix(entry.Manager, "before-first-apply")
	return entry.Subresource == "" &&
		(strings.HasPrefix(entry.Manager, managers.Kubectl) || !entry.Applied() && isOwnOrFirst)
}
