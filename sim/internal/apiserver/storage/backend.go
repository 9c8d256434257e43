package storage

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/registry/generic"
	apistorage "k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/client-go/tools/cache"
)

// A Codec converts between records and the objects of upstream's storages.
type Codec interface {
	// ToRecord returns an object as it is read back from etcd. The record needs no key, and may share parts with like.
	ToRecord(fields *FieldsCache, object runtime.Object, like map[string]any) (*Record, error)
	// FromRecord returns an object that the caller may change.
	FromRecord(fields *FieldsCache, record *Record) (runtime.Object, error)
}

// Backend stands in for etcd beneath one of upstream's storages. It has no state:
// it acts on the transaction in each call's context, so all simulators share it.
type Backend struct {
	resource schema.GroupResource
	codec    func() Codec
	// attributes gives the labels and fields by which objects are selected.
	attributes apistorage.AttrFunc
}

// Options is a generic.RESTOptionsGetter that puts a Backend beneath each storage.
type Options struct {
	// Codec is called when the storage of a resource is first used.
	Codec func(schema.GroupResource) Codec
	// Made is told of each backend.
	Made func(schema.GroupResource, *Backend)
}

const keyPrefix = "/objects"

// GetRESTOptions implements generic.RESTOptionsGetter.
func (o Options) GetRESTOptions(resource schema.GroupResource, _ runtime.Object) (generic.RESTOptions, error) {
	decorator := func(
		_ *storagebackend.ConfigForResource, _ string, _ func(runtime.Object) (string, error),
		_, _ func() runtime.Object, attributes apistorage.AttrFunc, _ apistorage.IndexerFuncs, _ *cache.Indexers,
	) (apistorage.Interface, factory.DestroyFunc, error) {
		backend := &Backend{resource: resource, codec: sync.OnceValue(func() Codec {
			return o.Codec(resource)
		}), attributes: attributes}
		o.Made(resource, backend)
		return backend, func() {}, nil
	}
	return generic.RESTOptions{
		StorageConfig:           &storagebackend.ConfigForResource{},
		Decorator:               decorator,
		EnableGarbageCollection: true,
		ResourcePrefix:          keyPrefix,
	}, nil
}

func (b *Backend) key(path string) Key {
	path = strings.TrimPrefix(path, keyPrefix+"/")
	if namespace, name, ok := strings.Cut(path, "/"); ok {
		return Key{b.resource, namespace, name}
	}
	return Key{Resource: b.resource, Name: path}
}

// Versioner implements storage.Interface, as do the methods below.
func (b *Backend) Versioner() apistorage.Versioner { return apistorage.APIObjectVersioner{} }

// ReadinessCheck never fails.
func (b *Backend) ReadinessCheck() error { return nil }

// Fields returns what a field selector can ask about a record.
func (b *Backend) Fields(record *Record) (fields.Set, error) {
	object, err := b.codec().FromRecord(nil, record)
	if err != nil {
		return nil, err
	}
	_, set, err := b.attributes(object)
	return set, err
}

func (b *Backend) read(t *Transaction, record *Record, into runtime.Object) error {
	object, err := b.codec().FromRecord(&t.Fields, record)
	if err == nil {
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(object).Elem())
	}
	return err
}

func (b *Backend) write(t *Transaction, key Key, object, out runtime.Object) error {
	var like map[string]any
	if before := t.Get(key); before != nil {
		like = before.Content
	}
	record, err := b.codec().ToRecord(&t.Fields, object, like)
	if err != nil {
		return err
	}
	record.Key = key
	record, err = t.put(record)
	if err != nil {
		return err
	}
	return b.read(t, record, out)
}

// Get reads an object.
func (b *Backend) Get(ctx context.Context, path string, options apistorage.GetOptions, into runtime.Object) error {
	t := TransactionFrom(ctx)
	record := t.Get(b.key(path))
	switch {
	case record != nil:
		return b.read(t, record, into)
	case options.IgnoreNotFound:
		return runtime.SetZeroValue(into)
	}
	return apistorage.NewKeyNotFoundError(path, 0)
}

// GetList reads all the objects under a path that match, which is what RBAC's storages ask for.
func (b *Backend) GetList(ctx context.Context, path string, options apistorage.ListOptions, list runtime.Object) error {
	t := TransactionFrom(ctx)
	namespace := strings.Trim(strings.TrimPrefix(path, keyPrefix), "/")
	var items []runtime.Object
	for record := range t.Store.List(b.resource, namespace) {
		object, err := b.codec().FromRecord(nil, record)
		if err != nil {
			return err
		}
		if matches, _ := options.Predicate.Matches(object); matches {
			items = append(items, object)
		}
	}
	return meta.SetList(list, items)
}

// Create stores a new object.
func (b *Backend) Create(ctx context.Context, path string, object, out runtime.Object, _ uint64) error {
	t := TransactionFrom(ctx)
	if version, err := b.Versioner().ObjectResourceVersion(object); err == nil && version != 0 && !t.DryRun {
		return apistorage.ErrResourceVersionSetOnCreate
	}
	if t.Get(b.key(path)) != nil {
		return apistorage.NewKeyExistsError(path, 0)
	}
	return b.write(t, b.key(path), object, out)
}

// GuaranteedUpdate tries once. If another write came first, the handler starts the request again.
func (b *Backend) GuaranteedUpdate(ctx context.Context, path string, out runtime.Object, ignoreNotFound bool,
	preconditions *apistorage.Preconditions, update apistorage.UpdateFunc, _ runtime.Object,
) error {
	t, current := TransactionFrom(ctx), out.DeepCopyObject()
	if err := b.Get(ctx, path, apistorage.GetOptions{IgnoreNotFound: ignoreNotFound}, current); err != nil {
		return err
	}
	if err := preconditions.Check(path, current); err != nil {
		return err
	}
	updated, _, err := update(current, apistorage.ResponseMeta{ResourceVersion: uint64(t.Get(b.key(path)).Revision())})
	if err != nil {
		return err
	}
	return b.write(t, b.key(path), updated, out)
}

// Delete removes an object.
func (b *Backend) Delete(ctx context.Context, path string, out runtime.Object, preconditions *apistorage.Preconditions,
	validate apistorage.ValidateObjectFunc, _ runtime.Object, _ apistorage.DeleteOptions,
) error {
	if err := b.Get(ctx, path, apistorage.GetOptions{}, out); err != nil {
		return err
	}
	if err := preconditions.Check(path, out); err != nil {
		return err
	}
	if err := validate(ctx, out); err != nil {
		return err
	}
	t, key := TransactionFrom(ctx), b.key(path)
	return t.swap(key, t.Get(key), nil)
}

// Upstream's storages call the methods below only for watches and metrics, which the handlers serve themselves.

var errUnsupported = errors.New("the simulator's storage does not answer this call of Kubernetes' own code")

// Watch is not supported.
func (*Backend) Watch(context.Context, string, apistorage.ListOptions) (watch.Interface, error) {
	return nil, errUnsupported
}

// Stats is not supported.
func (*Backend) Stats(context.Context) (apistorage.Stats, error) {
	return apistorage.Stats{}, errUnsupported
}

// RequestWatchProgress is not supported.
func (*Backend) RequestWatchProgress(context.Context) error { return errUnsupported }

// GetCurrentResourceVersion is not supported.
func (*Backend) GetCurrentResourceVersion(context.Context) (uint64, error) { return 0, errUnsupported }

// EnableResourceSizeEstimation is not supported.
func (*Backend) EnableResourceSizeEstimation(apistorage.KeysFunc) error { return errUnsupported }

// CompactRevision is unknown.
func (*Backend) CompactRevision() int64 { return 0 }
