package admission

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/listers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// This file says whether the cluster that a simulator stands in for could reach a webhook.

// checkReachable returns a server's error for a webhook that fails closed, and has nothing behind its Service. What
// cannot be read is taken to be there.
func (c *Chain) checkReachable(hook api.Object) error {
	reference := jsonvalue.MapAt(hook, "clientConfig", "service")
	if !c.Cluster.ReadsThrough() || reference == nil || hook["failurePolicy"] == "Ignore" {
		return nil
	}
	key := storage.Key{
		Resource:  corev1.Resource("services"),
		Namespace: jsonvalue.TextAt(reference, "namespace"),
		Name:      jsonvalue.TextAt(reference, "name"),
	}
	store := c.Cluster.Store()
	var cause string
	switch {
	case !store.Learn(storage.Query{Key: key}):
		return nil
	case store.Peek(key) == nil:
		cause = "service %q not found"
	case hasEndpoint(store, store.Peek(key)):
		return nil
	default:
		cause = "no endpoints available for service %q"
	}
	return apierrors.NewInternalError(
		fmt.Errorf("failed calling webhook %q: "+cause+" in the namespace %s", hook["name"], key.Name, key.Namespace))
}

// hasEndpoint goes by the cluster's EndpointSlices, and by the Pods, since no controller here writes those.
func hasEndpoint(store *storage.Store, service *storage.Record) bool {
	namespace := service.Key.Namespace
	ofService := labels.SelectorFromSet(labels.Set{discoveryv1.LabelServiceName: service.Key.Name})
	endpointSlices, known := selected(store, discoveryv1.Resource("endpointslices"), namespace, ofService)
	if !known || jsonvalue.At(service.Content, "spec", "type") == string(corev1.ServiceTypeExternalName) {
		return true
	}
	for _, slice := range endpointSlices {
		isUsable := func(endpoint any) bool { return isUsableEndpoint(store, endpoint) }
		if slices.ContainsFunc(jsonvalue.ListAt(slice.Content, "endpoints"), isUsable) {
			return true
		}
	}
	wanted, _, _ := unstructured.NestedStringMap(service.Content, "spec", "selector") // It has been validated.
	if len(wanted) == 0 {
		return false
	}
	selector := labels.SelectorFromSet(wanted)
	if hasReadyWorkload(store, namespace, selector) {
		return true
	}
	backends, known := selected(store, corev1.Resource("pods"), namespace, selector)
	return !known || slices.ContainsFunc(backends, isReadyPod)
}

func selected(
	store *storage.Store, resource schema.GroupResource, namespace string, selector labels.Selector,
) (found []*storage.Record, known bool) {
	known = store.Learn(storage.Query{
		Key:    storage.Key{Resource: resource, Namespace: namespace},
		Labels: selector.String(),
	})
	for record := range store.Latest().List(resource, namespace) {
		if selector.Matches(labels.Set(api.Wrap(record.Content).GetLabels())) {
			found = append(found, record)
		}
	}
	return found, known
}

// isUsableEndpoint is false for one that is not ready, or whose Pod has gone since.
func isUsableEndpoint(store *storage.Store, endpoint any) bool {
	target := jsonvalue.MapAt(endpoint, "targetRef")
	pod := storage.Key{
		Resource:  corev1.Resource("pods"),
		Namespace: jsonvalue.TextAt(target, "namespace"),
		Name:      jsonvalue.TextAt(target, "name"),
	}
	hasGone := target["kind"] == "Pod" && store.WasDeleted(pod)
	return jsonvalue.At(endpoint, "conditions", "ready") != false && !hasGone
}

// hasReadyWorkload also counts a new one whose Pods are not followed.
func hasReadyWorkload(store *storage.Store, namespace string, selector labels.Selector) bool {
	for _, resource := range []string{"deployments", "statefulsets", "daemonsets"} {
		for workload := range store.Latest().List(appsv1.Resource(resource), namespace) {
			podLabels, _, _ := unstructured.NestedStringMap(workload.Content, "spec", "template", "metadata", "labels")
			status := jsonvalue.MapAt(workload.Content, "status")
			ready, _ := cmp.Or(status["readyReplicas"], status["numberReady"]).(int64)
			if selector.Matches(labels.Set(podLabels)) && (ready > 0 || status["observedGeneration"] == nil) {
				return true
			}
		}
	}
	return false
}

func isReadyPod(record *storage.Record) bool {
	pod, err := listers.Decode(record, &corev1.Pod{})
	return err != nil || pod.DeletionTimestamp == nil && podutil.IsPodReady(pod)
}
