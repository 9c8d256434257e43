package sim

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/registry"
)

// Get is [Simulator.GetContext] without a deadline.
func (s *Simulator) Get(gvk schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	return s.GetContext(context.Background(), gvk, namespace, name)
}

// GetContext returns an object. The namespace is "default" if it is empty and the kind has one.
func (s *Simulator) GetContext(
	ctx context.Context, gvk schema.GroupVersionKind, namespace, name string,
) (*unstructured.Unstructured, error) {
	if s == nil || ctx == nil {
		return nil, errNil
	}
	object, err := s.server.Get(ctx, gvk, namespace, name)
	return s.handOut(object), err
}

// GetScale returns an object as its scale subresource shows it.
func (s *Simulator) GetScale(gvk schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	if s == nil {
		return nil, errNil
	}
	scale, err := s.server.GetSubresource(context.Background(), gvk, namespace, name, registry.Scale)
	if err != nil {
		return nil, err
	}
	return s.handOut(scale), nil
}

// List is [Simulator.ListContext] without a deadline.
func (s *Simulator) List(
	gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions,
) (*unstructured.UnstructuredList, error) {
	return s.ListContext(context.Background(), gvk, namespace, options)
}

// ListContext returns the objects of a kind in a namespace, or in all if it is empty,
// ordered by namespace and name. It reads the selectors, the paging and the
// resourceVersion of the options as a server does.
func (s *Simulator) ListContext(
	ctx context.Context, gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions,
) (*unstructured.UnstructuredList, error) {
	if s == nil || ctx == nil {
		return nil, errNil
	}
	items, metadata, err := s.server.List(ctx, gvk, namespace, options)
	if err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{Items: make([]unstructured.Unstructured, len(items))}
	list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	list.SetResourceVersion(metadata.ResourceVersion)
	list.SetContinue(metadata.Continue)
	list.SetRemainingItemCount(metadata.RemainingItemCount)
	for i, item := range items {
		list.Items[i] = *s.handOut(item)
	}
	return list, nil
}

// Watch reports the changes to the objects that [Simulator.List] would return,
// after options.ResourceVersion. Without one, or with SendInitialEvents, it
// first reports those that exist.
//
// No writer waits for a watcher. One that falls more than 2,048 changes or 32 MiB
// behind may get an Error event with status 410, which is its last.
func (s *Simulator) Watch(gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions) (watch.Interface, error) {
	if s == nil {
		return nil, errNil
	}
	return s.server.Watch(gvk, namespace, options)
}

// Table returns the columns that kubectl get shows for a kind, and for each object a row, which does not hold the object.
func (s *Simulator) Table(gvk schema.GroupVersionKind, objects []unstructured.Unstructured) (*metav1.Table, error) {
	if s == nil {
		return nil, errNil
	}
	contents := make([]map[string]any, len(objects))
	for i := range objects {
		contents[i] = objects[i].Object
	}
	return s.server.Table(gvk, contents)
}

// Discovery lists all that is served now, with reviews and subresources, in a server's order.
func (s *Simulator) Discovery() []metav1.APIResourceList {
	if s == nil {
		return nil
	}
	defer s.server.Release().Hold()()
	return s.server.Kinds().Discovery()
}

// Resource returns the kind that is served as a resource, and false if there is none.
func (s *Simulator) Resource(gvr schema.GroupVersionResource) (metav1.APIResource, bool) {
	if s == nil {
		return metav1.APIResource{}, false
	}
	for _, r := range s.server.Kinds().Resources() {
		if r.Plural == gvr.Resource && r.Group == gvr.Group && r.Version == gvr.Version {
			return apiResource(r), true
		}
	}
	return metav1.APIResource{}, false
}

func apiResource(r mergeschema.Resource) metav1.APIResource {
	return metav1.APIResource{
		Name: r.Plural, Group: r.Group, Version: r.Version, Kind: r.Kind, Namespaced: r.Namespaced,
		Verbs: slices.Clone(r.Verbs), ShortNames: slices.Clone(r.ShortNames), Categories: slices.Clone(r.Categories),
	}
}
