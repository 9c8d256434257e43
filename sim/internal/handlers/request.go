package handlers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/warning"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/panics"
	"github.com/ssa-sim/ssa-sim/sim/internal/admission"
	"github.com/ssa-sim/ssa-sim/sim/internal/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/storage"
)

// Verb is a way to write. Package sim describes them.
type Verb string

// The verbs.
const (
	Apply  Verb = "apply"
	Create Verb = "create"
	Update Verb = "update"
	Patch  Verb = "patch"
	Delete Verb = "delete"
	Mutate Verb = "mutate"
)

// Request is one write.
type Request struct {
	Verb                         Verb
	Kind                         schema.GroupVersionKind
	Namespace, Name, Subresource string
	// The body is Body, as JSON, or if that is nil Content, which the server may keep.
	Body                     []byte
	Content                  Object
	PatchType                types.PatchType
	Manager, FieldValidation string
	Force, DryRun            bool
	Deletion                 metav1.DeleteOptions
	User                     user.Info
	// Through, if set, is the kind, which need not be served.
	Through *registry.Kind
}

// Result is valid whether or not the request failed. Its objects are shared with the store.
type Result struct {
	// Previous and Object are the stored object before and after, in the request's version. Either may be nil.
	Previous, Object Object
	// Response is what a server sends, if that is not Object.
	Response Object
	Warnings []string
	Notes    []api.Note
	// Commits are the request's part of the feed.
	Commits []storage.Commit
}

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
	live Object
	// sent is what the request makes of the object, before its storage sees it.
	sent Object
	// untracked drops managedFields, which a server does to make an object fit in etcd.
	untracked bool

	mu     sync.Mutex // Validating webhooks warn concurrently.
	result Result
}

// Do carries out a request. Its error has a Status.
func (s *Server) Do(ctx context.Context, request Request) (Result, error) {
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return Result{}, err
	}
	defer leave()
	var commits []storage.Commit
	untracked := false
	for {
		c := &call{Request: request, server: s, untracked: untracked}
		err := c.run(ctx)
		commits = append(commits, c.transaction.Commits...)
		switch {
		case c.transaction.Lost && ctx.Err() == nil:
			continue
		case errors.Is(err, storage.ErrTooLarge) && !untracked && request.Verb != Apply:
			untracked = true
			continue
		}
		c.explain(err)
		c.result.Commits = commits
		return c.result, withStatus(err)
	}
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
	if err := c.locate(); err != nil {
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
	return c.respond(response)
}

// locate finds the endpoint and reads the object.
func (c *call) locate() (err error) {
	c.kind = c.Through
	if c.kind == nil {
		if c.kind, err = c.server.Kind(c.Kind); err != nil {
			return err
		}
	}
	endpoints, err := c.kind.Endpoints()
	if err != nil {
		return err
	}
	c.endpoint = endpoints[c.Subresource]
	if c.endpoint == nil {
		return failure{fmt.Errorf("%s has no subresource %q", c.Kind.Kind, c.Subresource), http.StatusNotFound, metav1.StatusReasonNotFound}
	}
	c.now, c.began = c.server.Now(), time.Now()
	c.transaction = storage.Transaction{Store: c.server.store, DryRun: c.DryRun, Amend: c.amend}
	c.admission = admission.Chain{Config: c.server.config.Admission, Cluster: c.server, Shared: c.server.admission, Note: c.addNote}
	c.key = c.kind.Key(c.Namespace, c.Name)
	live := c.transaction.Get(c.key)
	c.kind = c.kind.Covering(live)
	c.body = cmp.Or(c.endpoint.Body, c.kind)
	if c.kind.Deprecation != "" {
		c.AddWarning("", c.kind.Deprecation)
	}
	if c.live, err = c.kind.Live(live); err != nil || !c.kind.IsDecorated() {
		c.result.Previous = c.live
		return err
	}
	c.result.Previous, err = c.kind.Read(live)
	return err
}

func (c *call) checkOptions() error {
	switch {
	case !slices.Contains([]Verb{Apply, Create, Update, Patch, Delete, Mutate}, c.Verb):
		return badRequest("unknown verb %q", c.Verb)
	case c.Name == "" && (c.Verb != Create || c.Subresource != ""):
		return badRequest("metadata.name is required")
	}
	c.FieldValidation = cmp.Or(c.FieldValidation, metav1.FieldValidationStrict)
	errs := metavalidation.ValidateFieldManager(c.Manager, field.NewPath("fieldManager"))
	errs = append(errs, metavalidation.ValidateFieldValidation(field.NewPath("fieldValidation"), c.FieldValidation)...)
	if c.Verb == Apply && c.Manager == "" {
		errs = append(errs, field.Required(field.NewPath("fieldManager"), "is required for apply patch"))
	}
	if c.Verb == Patch && c.Force {
		errs = append(errs, field.Forbidden(field.NewPath("force"), "may not be specified for non-apply patch"))
	}
	if c.Verb == Delete {
		errs = metavalidation.ValidateDeleteOptions(&c.Deletion)
	}
	if len(errs) > 0 {
		options := cmp.Or(map[Verb]string{Create: "CreateOptions", Update: "UpdateOptions", Delete: "DeleteOptions"}[c.Verb], "PatchOptions")
		return apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: options}, "", errs)
	}
	return nil
}

// namespace returns that of the request, which for a Namespace is its name.
func (c *call) namespace() string {
	if c.key.Resource == corev1.Resource("namespaces") {
		return c.key.Name
	}
	return c.key.Namespace
}

// context has what a server's filters would have put in it, and what the storages need of this simulator.
func (c *call) context(ctx context.Context) context.Context {
	resource, verb := c.kind.GVR(), cmp.Or(map[Verb]Verb{Apply: Patch, Mutate: Patch}[c.Verb], c.Verb)
	ctx = apirequest.WithRequestInfo(ctx, &apirequest.RequestInfo{
		IsResourceRequest: true, Verb: string(verb), APIGroup: resource.Group, APIVersion: resource.Version, Resource: resource.Resource,
		Subresource: c.Subresource, Namespace: c.namespace(), Name: c.Name,
	})
	ctx = apirequest.WithUser(apirequest.WithNamespace(ctx, c.key.Namespace), c.User)
	ctx = logr.NewContext(warning.WithWarningRecorder(ctx, c), logr.Discard())
	return storage.WithTransaction(registry.WithCluster(ctx, c.server), &c.transaction)
}

func (c *call) unsupported() error {
	return apierrors.NewMethodNotSupported(c.kind.GVR().GroupResource(), string(c.Verb))
}

// respond takes the object from the store, where it is JSON already, unless the storage has returned another.
func (c *call) respond(response runtime.Object) (err error) {
	if c.result.Object, err = c.kind.Read(c.transaction.Get(c.key)); err != nil {
		return err
	}
	if status, ok := response.(*metav1.Status); ok {
		status.TypeMeta = statusType
		c.result.Response, err = runtime.DefaultUnstructuredConverter.ToUnstructured(status)
	} else if c.endpoint.Body != nil || c.result.Object == nil {
		c.result.Response, err = c.body.Codec.Encode(&c.transaction.Fields, response, nil)
	}
	return err
}

// AddWarning implements warning.Recorder.
func (c *call) AddWarning(_, text string) {
	if worded := c.kind.Reword(c.server.Release(), text); worded != "" {
		addOnce(&c.mu, &c.result.Warnings, worded)
	}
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
