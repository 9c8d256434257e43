package listers

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	schedulinghelpers "k8s.io/kubernetes/pkg/apis/scheduling/v1"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// The methods of cache.Indexer take and return any.

func (i *informer) GetByKey(key string) (item any, exists bool, err error) {
	namespace, name, err := cache.SplitMetaNamespaceKey(key)
	if err != nil {
		return nil, false, err
	}
	record := i.store().Get(storage.Key{Resource: i.resource, Namespace: namespace, Name: name})
	if record == nil {
		assumed := i.assumed(name)
		return assumed, assumed != nil, nil
	}
	item, err = i.decode(record)
	return item, true, err
}

// assumed returns an object that is shown although the store lacks it, or nil.
func (i *informer) assumed(name string) runtime.Object {
	switch i.resource {
	case corev1.Resource("namespaces"):
		return &corev1.Namespace{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}},
			Status:     corev1.NamespaceStatus{Phase: corev1.NamespaceActive},
		}
	case schedulingv1.Resource("priorityclasses"):
		for _, class := range schedulinghelpers.SystemPriorityClasses() {
			if class.Name == name {
				class.PreemptionPolicy = new(corev1.PreemptLowerPriority) // A stored one has this default.
				return class
			}
		}
	}
	return nil
}

func (i *informer) Get(like any) (item any, exists bool, err error) {
	return i.GetByKey(cache.MetaObjectToName(like.(metav1.Object)).String())
}

func (i *informer) List() []any {
	items, _ := i.inNamespace("") // What is stored has been decoded before.
	return items
}

func (i *informer) inNamespace(namespace string) (items []any, err error) {
	for record := range i.store().List(i.resource, namespace) {
		item, err := i.decode(record)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func (i *informer) Index(name string, like any) ([]any, error) {
	if name != cache.NamespaceIndex {
		return nil, fmt.Errorf("%w: the index %q by example", ErrUnsupported, name)
	}
	return i.inNamespace(like.(metav1.Object).GetNamespace())
}

func (i *informer) ByIndex(name, value string) ([]any, error) {
	if name == cache.NamespaceIndex {
		return i.inNamespace(value)
	}
	index := i.GetIndexers()[name]
	if index == nil {
		return nil, fmt.Errorf("the index %q does not exist", name)
	}
	var found []any
	for _, item := range i.List() {
		values, err := index(item)
		if err != nil {
			return nil, err
		}
		if slices.Contains(values, value) {
			found = append(found, item)
		}
	}
	return found, nil
}

func (i *informer) AddIndexers(indexers cache.Indexers) error {
	for name, index := range indexers {
		i.indexes.Store(name, index)
	}
	return nil
}

func (i *informer) GetIndexers() cache.Indexers {
	indexers := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	for name, index := range i.indexes.Range {
		indexers[name.(string)] = index.(cache.IndexFunc)
	}
	return indexers
}

func (i *informer) LastStoreSyncResourceVersion() string { return i.LastSyncResourceVersion() }

// Only an informer's own controller writes to its indexer, and no lister asks for keys.

func (*informer) Add(any) error                              { return ErrUnsupported }
func (*informer) Update(any) error                           { return ErrUnsupported }
func (*informer) Delete(any) error                           { return ErrUnsupported }
func (*informer) Replace([]any, string) error                { return ErrUnsupported }
func (*informer) Resync() error                              { return ErrUnsupported }
func (*informer) IndexKeys(string, string) ([]string, error) { return nil, ErrUnsupported }
func (*informer) Bookmark(string)                            { panic(ErrUnsupported) }
func (*informer) ListKeys() []string                         { panic(ErrUnsupported) }
func (*informer) ListIndexFuncValues(string) []string        { panic(ErrUnsupported) }
