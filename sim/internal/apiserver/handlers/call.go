package handlers

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/warning"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/admission"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
	"github.com/ssa-sim/ssa-sim/sim/internal/panics"
)

// A call is one attempt at a request.
type call struct {
	Request
	server   *Server
	kind     *registry.Kind
	endpoint *registry.Endpoint
	// body is the kind of what the endpoint takes.
	body        *registry.Kind
	key         storage.Key
	transaction storage.Transaction
	admission   admission.Chain
	// now is the simulator's time, and began the wall clock's.
	now, began time.Time
	// live is the stored object in the request's version, or nil.
	live api.Object
	// sent is what the request makes of the object, before its storage sees it.
	sent api.Object
	// targets are those of an apply's markers.
	targets fieldset.Set
	// untracked drops managedFields, which a server does to make an object fit in etcd.
	untracked bool
	// judgement is nil unless a cluster has accepted the request in a dry run.
	judgement *api.Judgement

	mu     sync.Mutex // Validating webhooks warn concurrently.
	result Result
}

func (c *call) run(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // A server survives a panic in a storage or a plugin, too.
			err = panics.Report(cause)
		}
	}()
	if err := ctx.Err(); err != nil {
		return timedOut(err)
	}
	if err := c.locate(ctx); err != nil {
		return err
	}
	if err := c.checkOptions(); err != nil {
		return err
	}
	ctx = c.context(ctx)
	var response runtime.Object
	switch c.Verb {
	case Create:
		response, err = c.create(ctx)
	case Update:
		response, err = c.update(ctx)
	case Patch:
		response, err = c.patch(ctx)
	case Apply, Mutate:
		response, err = c.apply(ctx)
	case Delete:
		response, err = c.delete(ctx)
	}
	if err != nil {
		c.admission.Refund(ctx)
		return c.blameClaims(err)
	}
	err = c.respond(response)
	c.warnOfClaims()
	c.noteDroppedFields()
	c.passOnWarnings()
	return err
}

// locate finds the endpoint and reads the object.
func (c *call) locate(ctx context.Context) (err error) {
	if err := c.findEndpoint(ctx); err != nil {
		return err
	}
	c.now = c.server.Now()
	c.began = time.Now()
	c.transaction = storage.Transaction{Store: c.server.store, DryRun: c.DryRun, Amend: c.amend}
	c.admission = admission.Chain{
		Config:    &c.server.config.Admission,
		Cluster:   c.server,
		Shared:    c.server.admission,
		Note:      c.addNote,
		Judgement: c.judgement,
	}
	c.key = c.kind.Key(c.Namespace, c.Name)
	if err := c.requireObject(ctx); err != nil {
		return err
	}
	live := c.transaction.Get(c.key)
	if live == nil && c.kind.IsStored() {
		c.watchContainers()
	}
	c.kind = c.kind.For(live)
	c.body = cmp.Or(c.endpoint.Body, c.kind)
	if c.kind.Deprecation != "" {
		c.AddWarning("", c.kind.Deprecation)
	}
	c.live, err = c.kind.Live(live)
	c.result.Previous = c.live
	if err == nil && c.kind.Decorate != nil {
		c.result.Previous, err = c.kind.Read(live)
	}
	return err
}

func (c *call) findEndpoint(ctx context.Context) (err error) {
	c.kind = c.Unserved
	if c.kind == nil {
		c.kind, err = c.server.Kind(ctx, c.Kind)
	}
	if err != nil {
		return err
	}
	endpoints, err := c.kind.Endpoints()
	if err != nil {
		return err
	}
	c.endpoint = endpoints[c.Subresource]
	if c.endpoint == nil {
		return notFound(fmt.Errorf("%s has no subresource %q", c.Kind.Kind, c.Subresource))
	}
	return nil
}

func (c *call) requireObject(ctx context.Context) error {
	if c.key.Name == "" || !c.kind.IsStored() {
		return nil
	}
	return c.server.Require(ctx, c.kind, storage.Query{Key: c.key})
}

// watchContainers makes a creation start again if its namespace or its CRD changes in the meantime. Otherwise the
// object could be stored just after their controllers have found them empty.
func (c *call) watchContainers() {
	c.transaction.DependOn(storage.Key{Resource: Namespaces, Name: c.key.Namespace})
	if d := c.kind.Definition; d != nil && d.IsStored() {
		c.transaction.DependOn(storage.Key{Resource: CRDs, Name: d.Name})
	}
}

// namespace returns that of the request, which for a Namespace is its name.
func (c *call) namespace() string {
	if c.key.Resource == Namespaces {
		return c.key.Name
	}
	return c.key.Namespace
}

// context has what a server's filters would have put in it, and what the storages need of this simulator.
func (c *call) context(ctx context.Context) context.Context {
	ctx = apirequest.WithRequestInfo(ctx, &apirequest.RequestInfo{
		IsResourceRequest: true,
		Verb:              c.authorizedVerb(),
		APIGroup:          c.kind.Resource.Group,
		APIVersion:        c.kind.Resource.Version,
		Resource:          c.kind.Resource.Plural,
		Subresource:       c.Subresource,
		Namespace:         c.namespace(),
		Name:              c.Name,
	})
	ctx = apirequest.WithNamespace(ctx, c.key.Namespace)
	ctx = apirequest.WithUser(ctx, c.User)
	ctx = warning.WithWarningRecorder(ctx, c)
	ctx = logr.NewContext(ctx, logr.Discard())
	ctx = registry.WithCluster(ctx, c.server)
	return storage.WithTransaction(ctx, &c.transaction)
}

func (c *call) unsupported() error {
	return apierrors.NewMethodNotSupported(c.kind.GVR().GroupResource(), string(c.Verb))
}

// respond takes the object from the store, where it is JSON already, unless the storage has returned another.
func (c *call) respond(response runtime.Object) (err error) {
	if c.kind.IsStored() {
		c.result.Object, err = c.kind.Read(c.transaction.Get(c.key))
	}
	status, isStatus := response.(*metav1.Status)
	switch {
	case err != nil:
	case isStatus:
		status.TypeMeta = statusType
		if c.Verb == Create && status.Code == 0 {
			status.Code = http.StatusCreated
		}
		c.result.Response, err = runtime.DefaultUnstructuredConverter.ToUnstructured(status)
	case c.endpoint.Body != nil || c.result.Object == nil:
		c.result.Response, err = c.body.Codec.Encode(&c.transaction.Fields, response, nil)
	}
	return err
}

// AddWarning implements warning.Recorder.
func (c *call) AddWarning(_, text string) {
	if !c.server.Release().Quirks.Gives(text) {
		return
	}
	if c.kind.RewordWarning != nil {
		text = c.kind.RewordWarning(text)
	}
	addOnce(&c.mu, &c.result.Warnings, text)
}

func (c *call) addNote(note api.Note) { addOnce(&c.mu, &c.result.Notes, note) }

func (c *call) note(text string) { c.addNote(api.Note{Kind: api.Explanation, Text: text}) }

func addOnce[T comparable](mu *sync.Mutex, items *[]T, item T) {
	mu.Lock()
	defer mu.Unlock()
	if !slices.Contains(*items, item) {
		*items = append(*items, item)
	}
}
