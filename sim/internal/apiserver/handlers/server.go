// Package handlers carries out requests, one file for each verb. A write goes as in kube-apiserver:
//
//	get -> merge or patch -> default -> mutating admission ->
//	prepare -> validate -> validating admission -> compare-and-swap
//
// Upstream's storage takes the steps from prepare on. The write starts again if another came first.
package handlers

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/admission"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/listers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/release"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// The resources that hold other objects.
var (
	CRDs       = apiextensionsv1.Resource("customresourcedefinitions")
	Namespaces = corev1.Resource("namespaces")
)

// Self is the user of the server's own writes.
var Self = &user.DefaultInfo{
	Name:   user.APIServerUser,
	Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated},
}

// SelfManager is the field manager of the server's own writes.
const SelfManager = "kube-apiserver"

// Config is what a server and its forks have in common.
type Config struct {
	Release   *release.Release
	Admission admission.Config
	// Clock is nil for the wall clock, which upstream's code reads anyway.
	Clock  func() time.Time
	Ranges registry.Ranges
	// Source is nil unless the server reads through to a cluster.
	Source Source
	// Judge, if set, asks that cluster about a write. It returns nil if the cluster cannot say.
	Judge func(context.Context, *Server, Request) (*api.Judgement, error)
}

// Server is safe for concurrent use.
type Server struct {
	config Config
	// store is for requests that have entered their turn. storeOutsideTurn has the same objects.
	store            *storage.Store
	storeOutsideTurn *storage.Store
	kinds            atomic.Pointer[registry.Registry]
	informers        func() *listers.Informers
	admission        *admission.Shared
	// hasOtherRanges is set once Services from a cluster with other ranges have been loaded.
	hasOtherRanges atomic.Bool
}

// New returns a server that holds no objects.
func New(config Config, kinds *registry.Registry) *Server {
	if config.Source != nil {
		return newServer(config, kinds, storage.NewReadThrough(), &admission.Shared{})
	}
	return newServer(config, kinds, storage.New(), &admission.Shared{})
}

func newServer(config Config, kinds *registry.Registry, store *storage.Store, shared *admission.Shared) *Server {
	s := &Server{config: config, store: store, storeOutsideTurn: store, admission: shared}
	if config.Source != nil {
		s.store = store.Reading(s.readOptionalInTurn)
		s.storeOutsideTurn = store.Reading(s.readOptional)
	}
	s.informers = sync.OnceValue(func() *listers.Informers { return listers.New(s.store) })
	s.kinds.Store(kinds)
	return s
}

// Fork returns a server with the same kinds and objects.
func (s *Server) Fork() *Server {
	store := s.store.Fork() // The kinds come second, since a CRD is served before it is filled in.
	fork := newServer(s.config, s.Kinds(), store, s.admission)
	fork.hasOtherRanges.Store(s.hasOtherRanges.Load())
	return fork
}

// Store returns the objects, for a request that has entered its turn.
func (s *Server) Store() *storage.Store { return s.store }

// StoreOutsideTurn returns the objects for any other caller.
func (s *Server) StoreOutsideTurn() *storage.Store { return s.storeOutsideTurn }

// Release returns the version that is simulated.
func (s *Server) Release() *release.Release { return s.config.Release }

// Informers returns the objects as upstream's plugins read them.
func (s *Server) Informers() *listers.Informers { return s.informers() }

// Ranges implements registry.Cluster.
func (s *Server) Ranges() registry.Ranges {
	ranges := s.config.Ranges
	ranges.Unknown = ranges.Unknown || s.hasOtherRanges.Load()
	return ranges
}

// Kinds returns what is served now.
func (s *Server) Kinds() *registry.Registry { return s.kinds.Load() }

// ChangeKinds replaces what is served. change may be called more than once.
func (s *Server) ChangeKinds(change func(*registry.Registry) (*registry.Registry, error)) error {
	for {
		current := s.Kinds()
		changed, err := change(current)
		if err != nil || s.kinds.CompareAndSwap(current, changed) {
			return err
		}
	}
}

// Kind returns a served kind, or a 404.
func (s *Server) Kind(ctx context.Context, gvk schema.GroupVersionKind) (*registry.Kind, error) {
	if err := s.Discover(ctx, gvk.GroupKind()); err != nil {
		return nil, err
	}
	kind, err := s.Kinds().Kind(gvk)
	if err != nil {
		return nil, notFound(err)
	}
	return kind, nil
}

// StoredKind is Kind for one whose objects are kept.
func (s *Server) StoredKind(ctx context.Context, gvk schema.GroupVersionKind) (*registry.Kind, error) {
	kind, err := s.Kind(ctx, gvk)
	if err == nil && !kind.IsStored() {
		cause := fmt.Errorf("%s is not a kind that a server stores", gvk.Kind)
		return nil, failure{cause, http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed}
	}
	return kind, err
}

// Now reads the clock.
func (s *Server) Now() time.Time {
	if s.config.Clock == nil {
		return time.Now()
	}
	return s.config.Clock()
}

// UpdateStatus implements registry.Cluster.
func (s *Server) UpdateStatus(ctx context.Context, object runtime.Object) error {
	kinds, _, err := legacyscheme.Scheme.ObjectKinds(object)
	if err != nil {
		return err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	_, err = s.Do(ctx, Request{
		Verb:            Update,
		Kind:            kinds[0],
		Namespace:       api.Metadata(content, "namespace"),
		Name:            api.Metadata(content, "name"),
		Subresource:     registry.Status,
		Content:         content,
		Manager:         SelfManager,
		User:            Self,
		FieldValidation: metav1.FieldValidationIgnore,
		DryRun:          storage.TransactionFrom(ctx).DryRun,
	})
	return err
}

// Authorize decides as a server with --authorization-mode=RBAC does.
func (s *Server) Authorize(ctx context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return authorizer.DecisionNoOpinion, "", err
	}
	defer leave()
	return s.Informers().Authorize(ctx, a)
}

// enter waits for the turn of the server's release.
func (s *Server) enter(ctx context.Context) (entered context.Context, leave func(), err error) {
	entered, leave, err = s.config.Release.Enter(ctx)
	if err != nil {
		return nil, nil, timedOut(err)
	}
	return entered, leave, nil
}
