package workloads

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/gotype"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/handlers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

var (
	deployments            = appsv1.Resource("deployments")
	replicaSets            = appsv1.Resource("replicasets")
	statefulSets           = appsv1.Resource("statefulsets")
	daemonSets             = appsv1.Resource("daemonsets")
	controllerRevisions    = appsv1.Resource("controllerrevisions")
	jobs                   = batchv1.Resource("jobs")
	cronJobs               = batchv1.Resource("cronjobs")
	replicationControllers = corev1.Resource("replicationcontrollers")
	pods                   = corev1.Resource("pods")
	nodes                  = corev1.Resource("nodes")
	services               = corev1.Resource("services")
	secrets                = corev1.Resource("secrets")
	configMaps             = corev1.Resource("configmaps")
	volumeClaims           = corev1.Resource("persistentvolumeclaims")
	serviceAccounts        = corev1.Resource("serviceaccounts")
	quotas                 = corev1.Resource("resourcequotas")
	limitRanges            = corev1.Resource("limitranges")
	priorityClasses        = schema.GroupResource{Group: "scheduling.k8s.io", Resource: "priorityclasses"}
	runtimeClasses         = schema.GroupResource{Group: "node.k8s.io", Resource: "runtimeclasses"}
	disruptionBudgets      = policyv1.Resource("poddisruptionbudgets")
)

// withPods has the resources that have Pods, or are those.
var withPods = sets.New(
	deployments, replicaSets, replicationControllers, statefulSets, daemonSets, jobs, cronJobs, pods,
)

func isWorkload(key storage.Key) bool { return withPods.Has(key.Resource) }

// IsWorkload reports a built-in kind that has Pods, or is one.
func IsWorkload(kind schema.GroupVersionKind) bool { return withPods.Has(resourceOf(kind)) }

func resourceOf(kind schema.GroupVersionKind) schema.GroupResource {
	plural, _ := meta.UnsafeGuessKindToResource(kind) // It is right for the kinds above.
	return plural.GroupResource()
}

func isSynced(key storage.Key) bool {
	others := []schema.GroupResource{volumeClaims, services, quotas, disruptionBudgets}
	return isWorkload(key) || slices.Contains(others, key.Resource)
}

// Handles reports an object whose status these controllers write.
func Handles(key storage.Key) bool { return isSynced(key) }

func decidesAdmission(resource schema.GroupResource) bool {
	read := []schema.GroupResource{
		handlers.Namespaces, serviceAccounts, quotas, limitRanges, priorityClasses, runtimeClasses,
	}
	return slices.Contains(read, resource) || resource.Group == "admissionregistration.k8s.io"
}

func isNamedByPods(resource schema.GroupResource) bool {
	return resource == secrets || resource == configMaps || resource == volumeClaims
}

func podSpecOf(workload *storage.Record) *corev1.PodSpec {
	pod := &corev1.Pod{}
	spec := jsonvalue.At(workload.Content, kinds.PodSpecPath(api.RefTo(workload.Content).Kind)...)
	_ = gotype.FromJSON(api.Object{"spec": spec}, pod) // It was encoded from this type.
	return &pod.Spec
}

// decode returns a record as its Go type, without managedFields. The value must not be changed.
func decode[T any, Pointer interface {
	*T
	runtime.Object
}](record *storage.Record) Pointer {
	object, _ := record.Decoded.Get(func() (runtime.Object, error) {
		object := Pointer(new(T))
		_ = gotype.FromJSON(fieldset.WithManagedFields(record.Content, nil), object) // It was encoded from this type.
		return object, nil
	})
	return object.(Pointer)
}

func encode[T any](value *T) api.Object {
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(value) // The API's types can be encoded.
	return content
}

func isDeleted(record *storage.Record) bool { return record.Metadata("deletionTimestamp") != "" }

func generationOf(record *storage.Record) int64 { return api.Wrap(record.Content).GetGeneration() }

func keyOf(resource schema.GroupResource, object metav1.Object) storage.Key {
	return storage.Key{Resource: resource, Namespace: object.GetNamespace(), Name: object.GetName()}
}

// sortedKeys keeps the order of the syncs the same from run to run.
func sortedKeys(keys sets.Set[storage.Key]) []storage.Key {
	return slices.SortedFunc(maps.Keys(keys), func(a, b storage.Key) int {
		return cmp.Or(
			strings.Compare(a.Namespace, b.Namespace),
			strings.Compare(a.Resource.Resource, b.Resource.Resource),
			strings.Compare(a.Name, b.Name),
		)
	})
}
