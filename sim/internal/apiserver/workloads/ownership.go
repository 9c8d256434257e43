package workloads

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubecontroller "k8s.io/kubernetes/pkg/controller"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// controllerOf returns the workload that controls an object, or nil.
func (c *Controllers) controllerOf(record *storage.Record) *storage.Record {
	reference := metav1.GetControllerOfNoCopy(api.Wrap(record.Content))
	if reference == nil {
		return nil
	}
	resource := resourceOf(schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind))
	key := storage.Key{Resource: resource, Namespace: record.Key.Namespace, Name: reference.Name}
	if !isWorkload(key) || resource == cronJobs || resource == pods {
		return nil
	}
	if owner := c.store().Get(key); owner.Metadata("uid") == string(reference.UID) {
		return owner
	}
	return nil
}

// rootOf returns the workload that a user would name for a Pod or a ReplicaSet.
func (c *Controllers) rootOf(record *storage.Record) *storage.Record {
	const deepest = 2 // Owners may form a cycle.
	for range deepest {
		record = cmp.Or(c.controllerOf(record), record)
	}
	return record
}

// children returns the objects of a resource that name a workload as their owner.
func (c *Controllers) children(owner *storage.Record, resource schema.GroupResource) (found []*storage.Record) {
	for dependent := range c.store().Dependents(owner.Metadata("uid")) {
		if dependent.Key.Resource == resource {
			found = append(found, dependent)
		}
	}
	return found
}

// activePods returns a workload's Pods that have neither ended nor been deleted.
func (c *Controllers) activePods(owner *storage.Record) (active []*corev1.Pod) {
	for _, record := range c.children(owner, pods) {
		if pod := decode[corev1.Pod](record); kubecontroller.IsPodActive(pod) {
			active = append(active, pod)
		}
	}
	return active
}

func selectorOf(workload *storage.Record) labels.Selector {
	selector := &metav1.LabelSelector{}
	content := jsonvalue.MapAt(workload.Content, "spec", "selector")
	if workload.Key.Resource == replicationControllers {
		content = api.Object{"matchLabels": content}
	}
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(content, selector) // It was encoded from this type.
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}

// readPods reads what a workload's controller looks at, and reports whether all of that is known.
func (c *Controllers) readPods(root *storage.Record) bool {
	if !c.server.HasPods() {
		return false
	}
	resources := []schema.GroupResource{pods}
	switch root.Key.Resource {
	case pods, cronJobs:
		return true
	case jobs:
		if jsonvalue.At(root.Content, "status", "active") == nil {
			return true // It has no Pod that counts. Its selector has its uid, which no dump could know.
		}
	case deployments:
		resources = append(resources, replicaSets)
	case statefulSets:
		resources = append(resources, controllerRevisions)
	}
	return !slices.ContainsFunc(resources, func(resource schema.GroupResource) bool {
		return !c.readSelected(resource, root.Key.Namespace, selectorOf(root))
	})
}

func (c *Controllers) readSelected(resource schema.GroupResource, namespace string, selector labels.Selector) bool {
	collection := storage.Key{Resource: resource, Namespace: namespace}
	return c.store().Learn(storage.Query{Key: collection, Labels: selector.String()})
}

// mostPods is the size from which a workload is not followed.
const mostPods = 10_000

// follows is false for a workload that is taken to be ready without Pods.
func (r *round) follows(workload *storage.Record) bool {
	root := r.rootOf(workload)
	isAssumed := false
	r.locked(func(m *memory) { isAssumed = m.assumed.Has(root.Key) })
	replicas, _ := jsonvalue.At(root.Content, "spec", "replicas").(int64)
	if !isAssumed && (replicas > mostPods || !r.readPods(root)) {
		r.giveUpFollowing(root)
		return false
	}
	return !isAssumed
}

func (r *round) giveUpFollowing(root *storage.Record) {
	subject := api.RefTo(root.Content).String()
	r.note(api.Note{
		Kind:    api.PodsNotFollowed,
		Subject: subject,
		Text:    "The Pods of " + subject + " were not followed.",
	})
	r.assume(root)
}

func (r *round) assume(root *storage.Record) {
	r.locked(func(m *memory) { m.assumed.Insert(root.Key) })
}

// adopt gives a new workload the objects that match its selector and have no controller, as after an orphaning delete.
func (r *round) adopt(owner *storage.Record, resource schema.GroupResource) {
	if jsonvalue.At(owner.Content, "status", "observedGeneration") != nil {
		return
	}
	selector := selectorOf(owner)
	for record := range r.store().Latest().List(resource, owner.Key.Namespace) {
		object := api.Wrap(record.Content)
		if metav1.GetControllerOfNoCopy(object) == nil && selector.Matches(labels.Set(object.GetLabels())) {
			r.setOwners(record.Key, append(object.GetOwnerReferences(), *referenceTo(owner)))
		}
	}
}

func referenceTo(owner *storage.Record) *metav1.OwnerReference {
	return metav1.NewControllerRef(api.Wrap(owner.Content), api.RefTo(owner.Content).GVK())
}

func (r *round) setOwners(key storage.Key, references []metav1.OwnerReference) {
	holder := &unstructured.Unstructured{}
	if len(references) > 0 {
		holder.SetOwnerReferences(references)
	}
	r.set(key, jsonvalue.At(holder.Object, "metadata", "ownerReferences"), "metadata", "ownerReferences")
}
