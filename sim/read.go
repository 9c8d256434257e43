package sim

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/ssa-sim/ssa-sim/internal/api"
)

// GetOptions are those of a read of one object.
type GetOptions struct {
	// Subresource is "", or one that can be read, such as "scale".
	Subresource string
	// ResourceVersion, if set, must not be one that is yet to come.
	ResourceVersion string
}

// Get returns an object. The namespace is "default" if it is empty and the kind has one.
func (s *Simulator) Get(
	ctx context.Context, gvk schema.GroupVersionKind, namespace, name string, options GetOptions,
) (*unstructured.Unstructured, error) {
	object, err := s.server.Get(ctx, api.NewRef(gvk, namespace, name), options.Subresource, options.ResourceVersion)
	if err != nil {
		return nil, err
	}
	if options.Subresource == "" {
		s.controllers.NoticeRead(ctx, object)
	}
	return s.handOut(object), nil
}

// List returns the objects of a kind in a namespace, or in all if it is empty,
// ordered by namespace and name. It reads the selectors, the paging and the
// resourceVersion of the options as a server does.
func (s *Simulator) List(
	ctx context.Context, gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions,
) (*unstructured.UnstructuredList, error) {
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

// Watch reports the changes to the objects that [Simulator.List] would return, after options.ResourceVersion,
// until it is stopped or the context ends. Without a version, or with SendInitialEvents, it first reports the objects
// that exist.
//
// No writer waits for a watcher. One that falls more than 4,096 changes or 32 MiB
// behind may get an Error event with status 410, which is its last.
func (s *Simulator) Watch(
	ctx context.Context, gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions,
) (watch.Interface, error) {
	return s.server.Watch(ctx, api.NewRef(gvk, namespace, ""), options)
}

// Table returns the columns that kubectl get shows for a kind, and a row for each object. A row does not hold its
// object.
func (s *Simulator) Table(gvk schema.GroupVersionKind, objects []unstructured.Unstructured) (*metav1.Table, error) {
	contents := make([]api.Object, len(objects))
	for i := range objects {
		contents[i] = objects[i].Object
	}
	return s.server.Table(gvk, contents)
}
