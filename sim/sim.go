package sim

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/sim/internal/admission"
	"github.com/ssa-sim/ssa-sim/sim/internal/controllers"
	"github.com/ssa-sim/ssa-sim/sim/internal/handlers"
	"github.com/ssa-sim/ssa-sim/sim/internal/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/release"
	"github.com/ssa-sim/ssa-sim/sim/internal/webhook"
	"github.com/ssa-sim/ssa-sim/typed"
)

// Options configure a Simulator. The zero value serves the built-in kinds of Kubernetes 1.34.
type Options struct {
	// Schemas adds kinds, from documents of the sorts that [typed.Load] takes.
	Schemas [][]byte
	// Syntax says which markers are read, and how keys are escaped.
	Syntax escape.Syntax
	// Clock gives the time of each write. It is time.Now if nil. With a clock, uids
	// and generated names follow from it and from the writes before.
	Clock func() time.Time
	// KubernetesVersion is one of [KubernetesVersions], such as "1.36".
	KubernetesVersion string
	// ShareResults spares the copies of the objects that writes, Get and List return. They are then the
	// simulator's own, and the caller must not change them or any part of them.
	ShareResults bool

	// RequireNamespaces refuses to create an object in a namespace that does not
	// exist. Those that every cluster has, such as default, need not.
	RequireNamespaces bool
	// AdmissionPlugins names those of [OptionalAdmissionPlugins] that run.
	AdmissionPlugins []string
	// CallWebhooks lets the simulator call the admission and conversion webhooks whose
	// URL is on loopback. It never connects to any other address.
	CallWebhooks bool
	// WebhookHandler, if set, gets the calls of all the other webhooks, at their own
	// paths. Without it they are not called, and a note names each that matches.
	WebhookHandler http.Handler
	// UnknownServiceRanges is for standing in for a cluster whose configuration is
	// not known: a cluster IP or node port outside the default ranges only gets a warning.
	UnknownServiceRanges bool

	// Bootstrap starts as a new cluster does, with its namespaces, the kubernetes
	// Service and the default roles. It implies RequireNamespaces.
	Bootstrap bool
	// GarbageCollection deletes what has lost its owners, and what is in a deleted namespace.
	GarbageCollection bool
	// ReadyWorkloads has workloads report themselves ready, Jobs complete and claims bound. No Pods are made.
	ReadyWorkloads bool
}

// KubernetesVersions returns the versions that can be simulated, in order. The first is the default.
func KubernetesVersions() (versions []string) {
	for _, r := range release.All {
		versions = append(versions, r.String())
	}
	return versions
}

// OptionalAdmissionPlugins returns those of a server's default plugins that run only
// if [Options.AdmissionPlugins] names them, since they add to every Pod or volume.
func OptionalAdmissionPlugins() []string { return admission.Optional() }

// Simulator is an API server in memory. It is safe for concurrent use, and
// shares no object with its callers, unless [Options.ShareResults] is set.
type Simulator struct {
	server      *handlers.Server
	controllers *controllers.Controllers
	// propagation is the policy of a delete that names none, or "" for the kind's own.
	propagation  metav1.DeletionPropagation
	shareResults bool
}

// New returns a simulator that holds no objects, unless it is to bootstrap.
func New(options Options) (*Simulator, error) {
	from, err := release.Find(options.KubernetesVersion)
	config := handlers.Config{Release: from, Clock: options.Clock, RangesUnknown: options.UnknownServiceRanges, Admission: admission.Config{
		RequireNamespaces: options.RequireNamespaces || options.Bootstrap, Optional: slices.Clone(options.AdmissionPlugins), Syntax: options.Syntax,
		Webhooks: webhook.Caller{Loopback: options.CallWebhooks, Handler: options.WebhookHandler, Release: from},
	}}
	if err := errors.Join(err, options.Syntax.Validate(), config.Admission.Validate()); err != nil {
		return nil, err
	}
	var documents []map[string]any
	for i, data := range options.Schemas {
		found, err := manifest.Parse(data)
		if err != nil {
			return nil, fmt.Errorf("schema %d: %w", i+1, err)
		}
		documents = append(documents, found...)
	}
	kinds, err := registry.New(from, config.Admission.Webhooks, documents...)
	if err != nil {
		return nil, err
	}
	s := &Simulator{server: handlers.New(config, kinds), shareResults: options.ShareResults}
	s.controllers = &controllers.Controllers{Server: s.server, GarbageCollection: options.GarbageCollection, ReadyWorkloads: options.ReadyWorkloads}
	if options.Bootstrap {
		return s, s.controllers.Bootstrap()
	}
	s.propagation = metav1.DeletePropagationBackground // An orphaning delete would wait for a collector for ever.
	return s, nil
}

// Fork returns, in constant time, a simulator with the same kinds and objects, which then goes its own way.
func (s *Simulator) Fork() *Simulator {
	if s == nil {
		return nil
	}
	server := s.server.Fork()
	return &Simulator{server: server, controllers: s.controllers.For(server), propagation: s.propagation, shareResults: s.shareResults}
}

// Version returns what the simulator's /version says.
func (s *Simulator) Version() version.Info {
	if s == nil {
		return version.Info{}
	}
	return s.server.Release().Info()
}

// Type returns the schema by which a kind is merged now.
func (s *Simulator) Type(gvk schema.GroupVersionKind) (*typed.Type, error) {
	if s == nil {
		return nil, errNil
	}
	kind, err := s.server.Kind(gvk)
	if err != nil {
		return nil, err
	}
	return (*typed.Type)(kind.Type), nil
}

// Resources lists the kinds that are stored now, as discovery does, but without
// subresources. Group and Version are set.
func (s *Simulator) Resources() (resources []metav1.APIResource) {
	if s == nil {
		return nil
	}
	for _, r := range s.server.Kinds().Resources() {
		if slices.Contains(r.Verbs, "patch") {
			resources = append(resources, apiResource(r))
		}
	}
	return resources
}
