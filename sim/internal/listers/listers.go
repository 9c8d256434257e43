// Package listers shows a store to upstream's plugins as informers and a client.
// They read the store itself, so they are never stale and need no goroutine.
package listers

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	schedulinghelpers "k8s.io/kubernetes/pkg/apis/scheduling/v1"

	"github.com/ssa-sim/ssa-sim/sim/internal/storage"
)

// Informers is a factory for the kinds that admission and authorization read.
type Informers struct {
	informers.SharedInformerFactory
	store *storage.Store
}

// New returns informers over a store. A namespace that the store lacks is shown as a
// bare, active one, and the system's priority classes are there as on every cluster.
func New(store *storage.Store) *Informers {
	f := &Informers{SharedInformerFactory: informers.NewSharedInformerFactory(nil, 0), store: store}
	for _, example := range []runtime.Object{
		&corev1.Namespace{}, &corev1.LimitRange{}, &corev1.ResourceQuota{}, &corev1.ServiceAccount{}, &corev1.Secret{}, &corev1.Pod{}, &corev1.Node{},
		&storagev1.StorageClass{}, &networkingv1.IngressClass{}, &nodev1.RuntimeClass{}, &schedulingv1.PriorityClass{},
		&resourcev1.DeviceClass{}, &resourcev1.ResourceClaim{}, &policyv1.PodDisruptionBudget{},
		&rbacv1.Role{}, &rbacv1.RoleBinding{}, &rbacv1.ClusterRole{}, &rbacv1.ClusterRoleBinding{},
	} {
		decode := func(record *storage.Record) (runtime.Object, error) { return Decode(record, example) }
		f.Register(example, informer{indexer: indexer{store: &f.store, resource: ResourceOf(example), decode: decode}})
	}
	return f
}

// Show turns the informers to another store. Nobody may be reading them.
func (f *Informers) Show(store *storage.Store) { f.store = store }

// Register adds the informer of a kind.
func (f *Informers) Register(example runtime.Object, shown cache.SharedIndexInformer) {
	f.InformerFor(example, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer { return shown })
}

// ResourceOf returns the resource of a type from k8s.io/api.
func ResourceOf(example runtime.Object) schema.GroupResource {
	kinds, _, err := legacyscheme.Scheme.ObjectKinds(example)
	utilruntime.Must(err)
	plural, _ := meta.UnsafeGuessKindToResource(kinds[0])
	return plural.GroupResource()
}

// Decode returns a record as a value of the example's type, which must not be changed.
func Decode[T runtime.Object](record *storage.Record, example T) (T, error) {
	object, err := record.External.Get(func() (runtime.Object, error) {
		object := example.DeepCopyObject()
		return object, runtime.DefaultUnstructuredConverter.FromUnstructured(record.Content, object)
	})
	return object.(T), err
}

// NewInformer returns the informer of one resource.
func NewInformer(store *storage.Store, resource schema.GroupResource, decode func(*storage.Record) (runtime.Object, error)) cache.SharedIndexInformer {
	return informer{indexer: indexer{store: &store, resource: resource, decode: decode}}
}

// The interfaces that these embed are nil: a lister calls only the methods below.
type (
	informer struct {
		cache.SharedIndexInformer
		indexer indexer
	}
	indexer struct {
		cache.Indexer
		store    **storage.Store
		resource schema.GroupResource
		decode   func(*storage.Record) (runtime.Object, error)
	}
	registration struct {
		cache.ResourceEventHandlerRegistration
	}
)

func (i informer) GetIndexer() cache.Indexer { return i.indexer }

func (informer) HasSynced() bool { return true }

// AddEventHandler sends no events. Whoever keeps what it has read must be made anew when that changes.
func (informer) AddEventHandler(cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return registration{}, nil
}

func (i informer) AddEventHandlerWithOptions(handler cache.ResourceEventHandler, _ cache.HandlerOptions) (cache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandler(handler)
}

func (registration) HasSynced() bool { return true }

func (x indexer) GetByKey(key string) (item any, exists bool, err error) {
	namespace, name, err := cache.SplitMetaNamespaceKey(key)
	if record := (*x.store).Get(storage.Key{Resource: x.resource, Namespace: namespace, Name: name}); record != nil {
		item, err = x.decode(record)
		return item, true, err
	}
	if x.resource == corev1.Resource("namespaces") {
		labels := map[string]string{corev1.LabelMetadataName: name}
		return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}, Status: corev1.NamespaceStatus{Phase: corev1.NamespaceActive}}, true, err
	}
	for _, class := range schedulinghelpers.SystemPriorityClasses() {
		if x.resource == schedulingv1.Resource("priorityclasses") && class.Name == name {
			class.PreemptionPolicy = new(corev1.PreemptLowerPriority) // The default that a stored one has.
			return class, true, err
		}
	}
	return nil, false, err
}

func (x indexer) List() []any {
	items, _ := x.ByIndex(cache.NamespaceIndex, "") // What is stored has been decoded before.
	return items
}

func (x indexer) Index(name string, like any) ([]any, error) {
	return x.ByIndex(name, like.(metav1.Object).GetNamespace())
}

func (x indexer) ByIndex(_, namespace string) (items []any, err error) {
	for record := range (*x.store).Latest().List(x.resource, namespace) {
		item, err := x.decode(record)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}
