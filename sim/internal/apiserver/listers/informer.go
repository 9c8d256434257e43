package listers

import (
	"context"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// A Decoder returns a record as the Go type that a lister expects.
type Decoder func(*storage.Record) (runtime.Object, error)

// An informer is a cache.SharedIndexInformer of one resource, and its own cache.Indexer. It embeds neither
// interface, so a method that a new Kubernetes adds stops the build.
type informer struct {
	store    func() *storage.Store
	resource schema.GroupResource
	decode   Decoder
	// indexes maps the name of each added index to its cache.IndexFunc.
	indexes sync.Map
}

// NewInformer returns the informer of one resource.
func NewInformer(store *storage.Store, resource schema.GroupResource, decode Decoder) cache.SharedIndexInformer {
	return &informer{store: func() *storage.Store { return store }, resource: resource, decode: decode}
}

// AddEventHandler reports the objects that exist, and no later change. So whoever keeps what it has read must be
// made anew when that changes.
func (i *informer) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	for _, item := range i.List() {
		handler.OnAdd(item, true)
	}
	return i, nil
}

func (i *informer) AddEventHandlerWithResyncPeriod(
	handler cache.ResourceEventHandler, _ time.Duration,
) (cache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandler(handler)
}

func (i *informer) AddEventHandlerWithOptions(
	handler cache.ResourceEventHandler, _ cache.HandlerOptions,
) (cache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandler(handler)
}

func (i *informer) GetIndexer() cache.Indexer { return i }

func (i *informer) GetStore() cache.Store { return i }

func (i *informer) LastSyncResourceVersion() string {
	return strconv.FormatInt(i.store().Revision(), 10)
}

// An informer is always in sync, and has nothing to run.

func (*informer) HasSynced() bool                                                 { return true }
func (*informer) HasSyncedChecker() cache.DoneChecker                             { return synced{} }
func (*informer) IsStopped() bool                                                 { return false }
func (*informer) Run(<-chan struct{})                                             {}
func (*informer) RunWithContext(context.Context)                                  {}
func (*informer) GetController() cache.Controller                                 { return nil }
func (*informer) RemoveEventHandler(cache.ResourceEventHandlerRegistration) error { return nil }
func (*informer) SetWatchErrorHandler(cache.WatchErrorHandler) error              { return nil }
func (*informer) SetTransform(cache.TransformFunc) error                          { return ErrUnsupported }

func (*informer) SetWatchErrorHandlerWithContext(cache.WatchErrorHandlerWithContext) error {
	return nil
}

// synced is a cache.DoneChecker that is done.
type synced struct{}

func (synced) Name() string { return "the simulator's store" }

func (synced) Done() <-chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}
