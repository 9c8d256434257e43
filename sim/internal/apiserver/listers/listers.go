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
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// Informers is a factory for the kinds that admission and authorization read.
type Informers struct {
	informers.SharedInformerFactory
	store *storage.Store
}

// shownKinds are those that upstream's plugins, storages and authorizer ask a factory for.
var shownKinds = []runtime.Object{
	&corev1.LimitRange{},
	&corev1.Namespace{},
	&corev1.Node{},
	&corev1.Pod{},
	&corev1.ResourceQuota{},
	&corev1.Secret{},
	&corev1.ServiceAccount{},
	&networkingv1.IngressClass{},
	&nodev1.RuntimeClass{},
	&policyv1.PodDisruptionBudget{},
	&rbacv1.ClusterRole{},
	&rbacv1.ClusterRoleBinding{},
	&rbacv1.Role{},
	&rbacv1.RoleBinding{},
	&resourcev1.DeviceClass{},
	&resourcev1.ResourceClaim{},
	&schedulingv1.PriorityClass{},
	&storagev1.StorageClass{},
}

// New returns informers over a store. A namespace that the store lacks is shown as a
// bare, active one, and the system's priority classes are there as on every cluster.
func New(store *storage.Store) *Informers {
	f := &Informers{SharedInformerFactory: informers.NewSharedInformerFactory(nil, 0), store: store}
	for _, example := range shownKinds {
		f.Register(example, &informer{
			store:    func() *storage.Store { return f.store },
			resource: ResourceOf(example),
			decode:   func(record *storage.Record) (runtime.Object, error) { return Decode(record, example) },
		})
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
