// Package admission runs kube-apiserver's default admission plugins over a simulator's store.
package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apiequality "k8s.io/apimachinery/pkg/api/equality"
	apiadmission "k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	utilfeature "k8s.io/apiserver/pkg/util/feature"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim/internal/listers"
	"github.com/ssa-sim/ssa-sim/sim/internal/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/release"
	"github.com/ssa-sim/ssa-sim/sim/internal/storage"
	"github.com/ssa-sim/ssa-sim/sim/internal/webhook"
)

// Config chooses the plugins that are not always on.
type Config struct {
	// RequireNamespaces refuses to create an object in a namespace that does not exist.
	RequireNamespaces bool
	// Optional names those of the optional plugins that run.
	Optional []string
	Webhooks webhook.Caller
	// Syntax is that of the markers in a mutating policy.
	Syntax escape.Syntax
}

// Validate refuses the name of a plugin that is not optional.
func (c Config) Validate() error {
	for _, name := range c.Optional {
		if !slices.Contains(Optional(), name) {
			return fmt.Errorf("the admission plugin %q cannot be chosen: want one of %s", name, strings.Join(Optional(), ", "))
		}
	}
	return nil
}

// Cluster is the simulator that a chain runs for.
type Cluster interface {
	registry.Cluster
	Store() *storage.Store
	Kinds() *registry.Registry
	Release() *release.Release
}

// Shared is what the forks of a simulator have in common. The zero value is ready to use.
type Shared struct{ webhooks webhookPool }

// A Chain admits one attempt at a request. It makes a plugin only if the request
// concerns it, and keeps none, so no plugin's cache can be stale.
type Chain struct {
	Config  Config
	Cluster Cluster
	Shared  *Shared
	// Note is told what admission did, and may be called concurrently.
	Note func(api.Note)
	// NameIsTaken is set for a creation that the storage is about to refuse, and that must use up no quota.
	NameIsTaken bool

	made    map[string]apiadmission.Interface
	charges []charge
}

type chainKey struct{}

func chainFrom(ctx context.Context) *Chain { return ctx.Value(chainKey{}).(*Chain) }

// note tells of a subject, whose place in the sentence is %s.
func (c *Chain) note(kind api.NoteKind, subject, sentence string) {
	c.Note(api.Note{Kind: kind, Subject: subject, Text: fmt.Sprintf(sentence, subject)})
}

// Handles implements admission.Interface.
func (c *Chain) Handles(apiadmission.Operation) bool { return true }

// Admit runs the mutating plugins, and once more if one of them asks for that.
func (c *Chain) Admit(ctx context.Context, a apiadmission.Attributes, scheme apiadmission.ObjectInterfaces) error {
	err := c.each(ctx, a, true, scheme)
	if reinvocation := a.GetReinvocationContext(); err == nil && reinvocation.ShouldReinvoke() {
		reinvocation.SetIsReinvoke()
		return c.each(ctx, a, true, scheme)
	}
	return err
}

// Validate runs the validating plugins.
func (c *Chain) Validate(ctx context.Context, a apiadmission.Attributes, scheme apiadmission.ObjectInterfaces) error {
	return c.each(ctx, a, false, scheme)
}

// Validates reports whether Validate would run a plugin. It does not look at the objects.
func (c *Chain) Validates(a apiadmission.Attributes) bool {
	return slices.ContainsFunc(plugins, func(p plugin) bool { return p.validates && c.needs(p, a) })
}

func (c *Chain) needs(p plugin, a apiadmission.Attributes) bool {
	return (!p.optional || slices.Contains(c.Config.Optional, p.name)) && p.concerns(c, a)
}

func (c *Chain) each(ctx context.Context, a apiadmission.Attributes, mutating bool, scheme apiadmission.ObjectInterfaces) error {
	for _, p := range plugins {
		if mutating && !p.mutates || !mutating && !p.validates || !c.needs(p, a) {
			continue
		}
		if err := c.run(context.WithValue(ctx, chainKey{}, c), p, a, mutating, scheme); err != nil {
			c.note(api.AdmissionRefused, p.name, "The admission plugin %s refused the request.")
			return err
		}
	}
	return nil
}

func (c *Chain) run(ctx context.Context, p plugin, a apiadmission.Attributes, mutating bool, scheme apiadmission.ObjectInterfaces) error {
	if p.run != nil {
		return p.run(ctx, c, a, scheme)
	}
	made, err := c.make(p)
	switch {
	case err != nil || !made.Handles(a.GetOperation()):
		return err
	case !mutating:
		return made.(apiadmission.ValidationInterface).Validate(ctx, a, scheme)
	case a.GetObject() == nil:
		return made.(apiadmission.MutationInterface).Admit(ctx, a, scheme)
	}
	before := a.GetObject().DeepCopyObject()
	err = made.(apiadmission.MutationInterface).Admit(ctx, a, scheme)
	if err == nil && !apiequality.Semantic.DeepEqual(before, a.GetObject()) {
		c.note(api.AdmissionChanged, p.name, "The admission plugin %s changed the object.")
	}
	return err
}

func (c *Chain) make(p plugin) (apiadmission.Interface, error) {
	if made, ok := c.made[p.name]; ok {
		return made, nil
	}
	known := apiadmission.NewPlugins()
	p.register(known)
	made, err := known.InitPlugin(p.name, nil, initializerOver(c.Cluster.Informers()))
	if c.made == nil {
		c.made = map[string]apiadmission.Interface{}
	}
	c.made[p.name] = made
	return made, err
}

func initializerOver(f *listers.Informers) apiadmission.PluginInitializer {
	return initializer.New(f.Client(), nil, f, authorizer.AuthorizerFunc(f.Authorize), utilfeature.DefaultFeatureGate, release.Effective(), nil, nil)
}

// MayMutateMetadata reports whether there is a webhook or a policy, which unlike the other plugins can spoil managedFields.
func (c *Chain) MayMutateMetadata() bool {
	return c.Cluster.Store().Has(mutatingWebhooks, "") || c.Cluster.Store().Has(mutatingBindings, "")
}
