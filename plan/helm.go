package plan

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// isHelmHook reports an object that helm template prints, but that is no part of the release.
func isHelmHook(e *entry) bool { return e.Metadata.Annotations.HelmHook != nil }

func (r *run) asHelmSends(config map[string]any) map[string]any {
	config = jsonvalue.With(config, "Helm", "metadata", "labels", "app.kubernetes.io/managed-by")
	config = jsonvalue.With(config, r.HelmRelease, "metadata", "annotations", "meta.helm.sh/release-name")
	return jsonvalue.With(config, cmp.Or(r.Namespace, metav1.NamespaceDefault), "metadata", "annotations", "meta.helm.sh/release-namespace")
}

// adoptClientSideFields does what Helm does before the first server-side apply
// of a release: it makes its earlier updates an apply.
func adoptClientSideFields(live map[string]any, manager string) map[string]any {
	entries, err := fieldset.EntriesOf(live)
	ours := func(e fieldset.Entry) bool { return e.Manager == manager && e.Subresource == "" }
	first := slices.IndexFunc(entries, ours)
	if err != nil || first < 0 || slices.ContainsFunc(entries, func(e fieldset.Entry) bool { return ours(e) && e.Applied() }) {
		return live
	}
	adopted := fieldset.Entry{Manager: manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: entries[first].APIVersion, Fields: entries[first].Fields}
	adopted.CopyTime(&entries[first])
	return jsonvalue.With(live, fieldset.WriteEntries(append(slices.DeleteFunc(entries, ours), adopted)), "metadata", "managedFields")
}
