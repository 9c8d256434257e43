package journal

import (
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// withStatusOf undoes what the simulated controllers wrote to make an object ready, which is only make-believe.
func withStatusOf(object, stored api.Object) api.Object {
	ref := api.RefTo(object)
	if object == nil || stored == nil || jsonvalue.Equal(object["status"], stored["status"]) || ref.IsNamespace() || ref.IsCRD() {
		return object
	}
	if slices.Contains([]string{"", "apps", "batch"}, ref.GVK().Group) {
		return withStatusOwnersOf(jsonvalue.With(object, stored["status"], "status"), stored)
	}
	isSimulators := func(entry any) bool { return isOfStatus(entry) && jsonvalue.At(entry, "manager") == "kube-apiserver" }
	if !slices.ContainsFunc(jsonvalue.ListAt(fieldset.ManagedFields(object)), isSimulators) {
		return object
	}
	path := []string{"status", "observedGeneration"}
	return withStatusOwnersOf(jsonvalue.With(object, jsonvalue.At(stored, path...), path...), stored)
}

func isOfStatus(entry any) bool { return jsonvalue.At(entry, "subresource") == "status" }

func withStatusOwnersOf(object, stored api.Object) api.Object {
	entries := slices.DeleteFunc(slices.Clone(jsonvalue.ListAt(fieldset.ManagedFields(object))), isOfStatus)
	for _, entry := range jsonvalue.ListAt(fieldset.ManagedFields(stored)) {
		if isOfStatus(entry) {
			entries = append(entries, entry)
		}
	}
	if len(entries) == 0 {
		return jsonvalue.With(object, nil, "metadata", "managedFields")
	}
	return jsonvalue.With(object, entries, "metadata", "managedFields")
}
