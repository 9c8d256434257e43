package sim

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/admission"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/handlers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/release"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/webhook"
)

// Options configure a Simulator. The zero value serves the built-in kinds of [DefaultKubernetesVersion].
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
	// FeatureGates and RuntimeConfig are what kube-apiserver's flags of those names have, such as
	// {"ImageVolume": true} and {"batch/v1": "false"}.
	FeatureGates  map[string]bool
	RuntimeConfig map[string]string
	// ShareResults avoids the copies of the objects that writes, Get and List return. They are then the
	// simulator's own, and the caller must not change them or any part of them.
	ShareResults bool

	// RequireNamespaces refuses to create an object in a namespace that does not
	// exist. Those that every cluster has, such as default, need not.
	RequireNamespaces bool
	// AdmissionPlugins names more plugins that run: those of [OptionalAdmissionPlugins], or ones that a server runs
	// only on request, such as OwnerReferencesPermissionEnforcement.
	AdmissionPlugins []string
	// DisabledAdmissionPlugins names plugins that do not run.
	DisabledAdmissionPlugins []string
	// CallWebhooks lets the simulator call the admission and conversion webhooks whose
	// URL is on loopback. It never connects to any other address.
	CallWebhooks bool
	// WebhookHandler, if set, gets the calls of all the other webhooks, at their own
	// paths. Without it they are not called, and a note names each that matches.
	WebhookHandler http.Handler

	// ServiceCIDRs are the ranges of cluster IPs, the primary one first. The default is 10.0.0.0/16.
	ServiceCIDRs []netip.Prefix
	// NodePorts is the range of node ports, such as the default "30000-32767".
	NodePorts string
	// UnknownServiceRanges is for standing in for a cluster whose configuration is
	// not known: a cluster IP or node port outside the ranges only gets a warning.
	UnknownServiceRanges bool

	// Bootstrap starts as a new cluster does, with its namespaces, the kubernetes
	// Service and the default roles. It implies RequireNamespaces.
	Bootstrap bool
	// Source, if set, is a cluster whose objects the simulator reads when it first needs them. With
	// GarbageCollection, a deletion also removes the finalizers of that cluster's other controllers.
	Source Source
	// Judge, if set, is asked before each write, those of controllers too.
	Judge Judge
	// GarbageCollection deletes what has lost its owners, and what is in a deleted namespace.
	// It also lets a deleted volume, or its PersistentVolumeClaim, go once it is not in use.
	GarbageCollection bool
	// ReadyWorkloads runs the controllers of workloads, quotas and disruption budgets. They make Pods by ordinary
	// creates. No container runs: a Pod that has the objects that it needs is ready, or has succeeded.
	ReadyWorkloads bool
}

// DefaultKubernetesVersion is the version of a simulator whose options name none.
const DefaultKubernetesVersion = release.Default

// KubernetesVersions returns the versions that can be simulated, in order.
func KubernetesVersions() (versions []string) {
	for _, r := range release.All {
		versions = append(versions, r.String())
	}
	return versions
}

// OptionalAdmissionPlugins returns those of a server's default plugins that run only
// if [Options.AdmissionPlugins] names them, since they add to every Pod or volume.
func OptionalAdmissionPlugins() []string { return admission.Optional() }

func (o Options) config() (config handlers.Config, err error) {
	config = handlers.Config{Clock: o.Clock, Source: o.Source}
	config.Release, err = release.Find(o.KubernetesVersion)
	if err == nil {
		config.Release, err = config.Release.Customized(o.FeatureGates, o.RuntimeConfig)
	}
	if err := errors.Join(err, o.Syntax.Validate()); err != nil {
		return config, err
	}
	config.Admission = admission.Config{
		RequireNamespaces: o.RequireNamespaces || o.Bootstrap,
		Syntax:            o.Syntax,
		Webhooks:          webhook.Caller{Loopback: o.CallWebhooks, Handler: o.WebhookHandler, Release: config.Release},
	}
	if err := config.Admission.Choose(config.Release, o.AdmissionPlugins, o.DisabledAdmissionPlugins); err != nil {
		return config, err
	}
	config.Ranges, err = o.ranges()
	return config, err
}

func (o Options) ranges() (registry.Ranges, error) {
	ranges := registry.DefaultRanges()
	ranges.Unknown = o.UnknownServiceRanges
	if len(o.ServiceCIDRs) > 0 {
		ranges.CIDRs = slices.Clone(o.ServiceCIDRs)
	}
	for _, cidr := range ranges.CIDRs {
		if !cidr.IsValid() || cidr.Addr().BitLen()-cidr.Bits() < 3 {
			return ranges, fmt.Errorf("the Service range %v must hold at least 8 addresses", cidr)
		}
	}
	if o.NodePorts == "" {
		return ranges, nil
	}
	if err := ranges.Ports.Set(o.NodePorts); err != nil {
		return ranges, fmt.Errorf("the node ports %q: %w", o.NodePorts, err)
	}
	return ranges, nil
}

func (o Options) schemaDocuments() (documents []api.Object, err error) {
	for i, data := range o.Schemas {
		found, err := manifest.Parse(data)
		if err != nil {
			return nil, fmt.Errorf("schema %d: %w", i+1, err)
		}
		documents = append(documents, found...)
	}
	return documents, nil
}
