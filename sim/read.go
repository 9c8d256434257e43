package sim

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim/internal/registry"
)

// Get is [Simulator.GetContext] without a deadline or options.
func (s *Simulator) Get(gvk schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	return s.GetContext(context.Background(), gvk, namespace, name, GetOptions{})
}

// GetScale returns an object as its scale subresource shows it.
func (s *Simulator) GetScale(gvk schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	return s.GetContext(context.Background(), gvk, namespace, name, GetOptions{Subresource: registry.Scale})
}

// GetOptions are those of a read of one object.
type GetOptions struct {
	// Subresource is "", or one that can be read, such as "scale".
	Subresource string
	// ResourceVersion, if set, must not be one that is yet to come.
	ResourceVersion string
}

// GetContext returns an object. The namespace is "default" if it is empty and the kind has one.
func (s *Simulator) GetContext(
	ctx context.Context, gvk schema.GroupVersionKind, namespace, name string, options GetOptions,
) (*unstructured.Unstructured, error) {
	if s == nil || ctx == nil {
		return nil, errNil
	}
	object, err := s.server.Get(ctx, api.NewRef(gvk, namespace, name), options.Subresource, options.ResourceVersion)
	if err != nil {
		return nil, err
	}
	return s.handOut(object), nil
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
	items, metadata, err := s.server.List(ctx, api.NewRef(gvk, namespace, ""), options)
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

// Watch is [Simulator.WatchContext] without a deadline.
func (s *Simulator) Watch(
	gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions,
) (watch.Interface, error) {
	return s.WatchContext(context.Background(), gvk, namespace, options)
}

// WatchContext reports the changes to the objects that [Simulator.List] would return, after options.ResourceVersion,
// until it is stopped or the context ends. Without a version, or with SendInitialEvents, it first reports the objects
// that exist.
//
// No writer waits for a watcher. One that falls more than 4,096 changes or 32 MiB
// behind may get an Error event with status 410, which is its last.
func (s *Simulator) WatchContext(
	ctx context.Context, gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions,
) (watch.Interface, error) {
	if s == nil || ctx == nil {
		return nil, errNil
	}
	return s.server.Watch(ctx, api.NewRef(gvk, namespace, ""), options)
}

// Table returns the columns that kubectl get shows for a kind, and a row for each object. A row does not hold its
// object.
func (s *Simulator) Table(gvk schema.GroupVersionKind, objects []unstructured.Unstructured) (*metav1.Table, error) {
	if s == nil {
		return nil, errNil
	}
	contents := make([]api.Object, len(objects))
	for i := range objects {
		contents[i] = objects[i].Object
	}
	return s.server.Table(gvk, contents)
}
