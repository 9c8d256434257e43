package sim

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/builtin"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/controllers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/custom"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/handlers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/workloads"
)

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
	config, err := options.config()
	if err != nil {
		return nil, err
	}
	documents, err := options.schemaDocuments()
	if err != nil {
		return nil, err
	}
	builtIn := builtin.Of(config.Release)
	maker := custom.Maker{Release: config.Release, Webhooks: config.Admission.Webhooks, Scale: builtIn.VersionedScale}
	kinds, err := registry.New(builtIn, maker, documents...)
	if err != nil {
		return nil, err
	}
	s := &Simulator{shareResults: options.ShareResults}
	if options.Judge != nil {
		config.Judge = s.asking(options.Judge)
	}
	s.server = handlers.New(config, kinds)
	s.controllers = &controllers.Controllers{
		Server:            s.server,
		GarbageCollection: options.GarbageCollection,
		OtherFinalizers:   options.GarbageCollection && options.Source != nil,
	}
	if options.ReadyWorkloads {
		s.controllers.Workloads = workloads.New(s.server)
	}
	if options.Bootstrap {
		return s, s.controllers.Bootstrap()
	}
	if options.Source == nil {
		s.propagation = metav1.DeletePropagationBackground // An orphaning delete would wait for a collector for ever.
	}
	return s, nil
}

// Fork returns a simulator with the same kinds and objects, which then goes its own way. It copies none of them.
func (s *Simulator) Fork() *Simulator { return s.fork(true) }

// ForkWithoutWorkloads returns a fork in which no write is followed to its Pods.
func (s *Simulator) ForkWithoutWorkloads() *Simulator { return s.fork(false) }

func (s *Simulator) fork(withWorkloads bool) *Simulator {
	fork := *s
	fork.server = s.server.Fork()
	fork.controllers = s.controllers.For(fork.server, withWorkloads)
	return &fork
}

// Version returns what the simulator's /version says.
func (s *Simulator) Version() version.Info {
	return s.server.Release().Info()
}

// Authorize decides whether a user may make a request, as a server with --authorization-mode=RBAC does. The simulator's
// own methods do not ask. If the roles of a [Source] cannot be read, all is allowed.
func (s *Simulator) Authorize(ctx context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
	return s.server.Authorize(ctx, a)
}
