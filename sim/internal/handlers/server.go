// Package handlers carries out requests, one file for each verb. A write goes as in kube-apiserver:
//
//	get -> merge or patch -> default -> mutating admission -> prepare -> validate -> validating admission -> compare-and-swap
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

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/ssa-sim/ssa-sim/sim/internal/admission"
	"github.com/ssa-sim/ssa-sim/sim/internal/listers"
	"github.com/ssa-sim/ssa-sim/sim/internal/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/release"
	"github.com/ssa-sim/ssa-sim/sim/internal/storage"
)

// Object is a decoded object. Nothing changes one in place.
type Object = map[string]any

// Config is what a server and its forks have in common.
type Config struct {
	Release   *release.Release
	Admission admission.Config
	// Clock is nil for the wall clock, which upstream's code reads anyway.
	Clock func() time.Time
	// RangesUnknown accepts, with a warning, cluster IPs and node ports outside the default ranges.
	RangesUnknown bool
}

// Server is safe for concurrent use.
type Server struct {
	config    Config
	store     *storage.Store
	kinds     atomic.Pointer[registry.Registry]
	informers func() *listers.Informers
	admission *admission.Shared
	// hasForeignServices is set once Services from a cluster with other ranges have been loaded.
	hasForeignServices atomic.Bool
}

// New returns a server that holds no objects.
func New(config Config, kinds *registry.Registry) *Server {
	return newServer(config, kinds, storage.New(), &admission.Shared{})
}

func newServer(config Config, kinds *registry.Registry, store *storage.Store, shared *admission.Shared) *Server {
	s := &Server{config: config, store: store, admission: shared, informers: sync.OnceValue(func() *listers.Informers { return listers.New(store) })}
	s.kinds.Store(kinds)
	return s
}

// Fork returns a server with the same kinds and objects.
func (s *Server) Fork() *Server {
	fork := newServer(s.config, s.Kinds(), s.store.Fork(), s.admission)
	fork.hasForeignServices.Store(s.hasForeignServices.Load())
	return fork
}

// Store returns the objects.
func (s *Server) Store() *storage.Store { return s.store }

// Release returns the version that is simulated.
func (s *Server) Release() *release.Release { return s.config.Release }

// Informers returns the objects as upstream's plugins read them.
func (s *Server) Informers() *listers.Informers { return s.informers() }

// RangesUnknown implements registry.Cluster.
func (s *Server) RangesUnknown() bool { return s.config.RangesUnknown || s.hasForeignServices.Load() }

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
func (s *Server) Kind(gvk schema.GroupVersionKind) (*registry.Kind, error) {
	kind, err := s.Kinds().Kind(gvk)
	if err != nil {
		return nil, failure{err, http.StatusNotFound, metav1.StatusReasonNotFound}
	}
	return kind, nil
}

// StoredKind is Kind for one whose objects are kept.
func (s *Server) StoredKind(gvk schema.GroupVersionKind) (*registry.Kind, error) {
	kind, err := s.Kind(gvk)
	if err == nil && !kind.IsStored() {
		return nil, failure{fmt.Errorf("%s is not a kind that a server stores", gvk.Kind), http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed}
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

// Self is the user, and SelfManager the field manager, of the server's own writes.
var Self = &user.DefaultInfo{Name: user.APIServerUser, Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}

// SelfManager goes with Self.
const SelfManager = "kube-apiserver"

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
	named := object.(metav1.Object)
	_, err = s.Do(ctx, Request{
		Verb: Update, Kind: kinds[0], Namespace: named.GetNamespace(), Name: named.GetName(), Subresource: registry.Status, Content: content,
		Manager: SelfManager, User: Self, FieldValidation: metav1.FieldValidationIgnore, DryRun: storage.TransactionFrom(ctx).DryRun,
	})
	return err
}

// enter waits for the turn of the server's release.
func (s *Server) enter(ctx context.Context) (entered context.Context, leave func(), err error) {
	entered, leave, err = s.config.Release.Enter(ctx)
	if err != nil {
		return nil, nil, timedOut(err)
	}
	return entered, leave, nil
}
