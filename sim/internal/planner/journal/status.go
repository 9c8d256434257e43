package journal

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// byControllers has the paths that the simulated controllers write beside a status.
var byControllers = map[string][]string{
	"Deployment.apps": {"metadata", "annotations", "deployment.kubernetes.io/revision"},
	"Pod":             {"spec", "nodeName"},
}

// withoutControllers undoes what the simulated controllers have written to an object since it was as stored.
func withoutControllers(object, stored api.Object) api.Object {
	ref := api.RefTo(object)
	if object == nil || stored == nil || ref.IsNamespace() || ref.IsCRD() {
		return object
	}
	if path := byControllers[ref.GroupKind().String()]; path != nil {
		object = withValueOf(object, stored, path)
	}
	isSimulators := func(entry any) bool {
		return isOfStatus(entry) && jsonvalue.At(entry, "manager") == "kube-apiserver"
	}
	hasOwnController := slices.Contains([]string{"", "apps", "batch", "policy"}, ref.GVK().Group)
	isWritten := hasOwnController || slices.ContainsFunc(jsonvalue.ListAt(fieldset.ManagedFields(object)), isSimulators)
	if !isWritten || jsonvalue.Equal(object["status"], stored["status"]) {
		return object
	}
	return withStatusOwnersOf(jsonvalue.With(object, stored["status"], "status"), stored)
}

// withValueOf restores one value, and drops the map that this empties.
func withValueOf(object, stored api.Object, path []string) api.Object {
	value := jsonvalue.At(stored, path...)
	if value == jsonvalue.At(object, path...) {
		return object
	}
	object = jsonvalue.With(object, value, path...)
	if parent := path[:len(path)-1]; len(jsonvalue.MapAt(object, parent...)) == 0 {
		return jsonvalue.With(object, nil, parent...)
	}
	return object
}

// IsRoutine reports an object that only controllers make, and whose fate follows from that of its workload.
func IsRoutine(object api.Object) bool {
	ref := api.RefTo(object)
	switch ref.GroupKind().String() {
	case "Pod", "ReplicaSet.apps", "ControllerRevision.apps", "EndpointSlice.discovery.k8s.io":
		return metav1.GetControllerOfNoCopy(api.Wrap(object)) != nil
	case "ServiceAccount":
		return ref.Name == "default"
	case "ConfigMap":
		return ref.Name == "kube-root-ca.crt"
	}
	return false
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
