package sim

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/ssa-sim/ssa-sim/sim/internal/registry"
)

// Get returns an object. The namespace is "default" if it is empty and the kind has one.
func (s *Simulator) Get(gvk schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	if s == nil {
		return nil, errNil
	}
	object, err := s.server.Get(gvk, namespace, name)
	return handOut(object), err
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
	return handOut(scale), nil
}

// List returns the objects of a kind in a namespace, or in all if it is empty,
// ordered by namespace and name. It reads the selectors, the paging and the
// resourceVersion of the options as a server does.
func (s *Simulator) List(gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	if s == nil {
		return nil, errNil
	}
	items, metadata, err := s.server.List(gvk, namespace, options)
	if err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{Items: make([]unstructured.Unstructured, len(items))}
	list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	list.SetResourceVersion(metadata.ResourceVersion)
	list.SetContinue(metadata.Continue)
	list.SetRemainingItemCount(metadata.RemainingItemCount)
	for i, item := range items {
		list.Items[i] = *handOut(item)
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
