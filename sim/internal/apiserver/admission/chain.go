// Package admission runs kube-apiserver's admission plugins over a simulator's store.
package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	apiequality "k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiadmission "k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	utilfeature "k8s.io/apiserver/pkg/util/feature"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/listers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/release"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/webhook"
)

// Config says how requests are admitted.
type Config struct {
	// RequireNamespaces refuses to create an object in a namespace that does not exist.
	RequireNamespaces bool
	Webhooks          webhook.Caller
	// Syntax is that of the markers in a mutating policy.
	Syntax escape.Syntax

	// plugins are those that Choose has chosen.
	plugins []plugin
}

// Cluster is the simulator that a chain runs for.
type Cluster interface {
	registry.Cluster
	Store() *storage.Store
	Kinds() *registry.Registry
	Kind(context.Context, schema.GroupVersionKind) (*registry.Kind, error)
	ReadsThrough() bool
}

// Shared is what the forks of a simulator have in common. The zero value is ready to use.
type Shared struct{ webhooks webhookPool }

// A Chain admits one attempt at a request. It makes a plugin only if the request
// concerns it, and keeps none, so no plugin's cache can be stale.
type Chain struct {
	Config  *Config
	Cluster Cluster
	Shared  *Shared
	// Note is told what admission did, and may be called concurrently.
	Note func(api.Note)
	// NameIsTaken is set for a creation that the storage is about to refuse, and that must use up no quota.
	NameIsTaken bool
	// Judgement is that of the cluster which the simulator stands in for, or nil if that was not asked.
	Judgement *api.Judgement

	made    map[string]apiadmission.Interface
	charges []charge
	// matched has the webhooks that were not called, until they have been looked at. They match concurrently.
	matched sync.Map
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
	err := c.each(ctx, mutates, a, scheme)
	if reinvocation := a.GetReinvocationContext(); err == nil && reinvocation.ShouldReinvoke() {
		reinvocation.SetIsReinvoke()
		return c.each(ctx, mutates, a, scheme)
	}
	return err
}

// Validate runs the validating plugins.
func (c *Chain) Validate(ctx context.Context, a apiadmission.Attributes, scheme apiadmission.ObjectInterfaces) error {
	return c.each(ctx, validates, a, scheme)
}

// Validates reports whether Validate would run a plugin. It does not look at the objects.
func (c *Chain) Validates(a apiadmission.Attributes) bool {
	return slices.ContainsFunc(c.Config.plugins, func(p plugin) bool {
		return p.does&validates != 0 && p.concerns(c, a)
	})
}

// MayMutateMetadata reports whether there is a webhook or a policy. Unlike the other plugins, those can spoil
// managedFields.
func (c *Chain) MayMutateMetadata() bool {
	return c.Cluster.Store().Has(mutatingWebhooks, "") || c.Cluster.Store().Has(mutatingBindings, "")
}

func (c *Chain) each(
	ctx context.Context, now phase, a apiadmission.Attributes, scheme apiadmission.ObjectInterfaces,
) error {
	for i := range c.Config.plugins {
		p := &c.Config.plugins[i]
		if p.does&now == 0 || !p.concerns(c, a) {
			continue
		}
		if err := c.run(context.WithValue(ctx, chainKey{}, c), now, p, a, scheme); err != nil {
			c.note(api.AdmissionRefused, p.name, "The admission plugin %s refused the request.")
			return err
		}
	}
	return nil
}

func (c *Chain) run(
	ctx context.Context, now phase, p *plugin, a apiadmission.Attributes, scheme apiadmission.ObjectInterfaces,
) error {
	if p.run != nil {
		return p.run(ctx, c, a, scheme)
	}
	made, err := c.make(p)
	switch {
	case err != nil || !made.Handles(a.GetOperation()):
		return err
	case now == validates:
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

func (c *Chain) make(p *plugin) (apiadmission.Interface, error) {
	if made, ok := c.made[p.name]; ok {
		return made, nil
	}
	known := apiadmission.NewPlugins()
	p.register(known)
	mapper := meta.NewLazyRESTMapperLoader(c.restMapper)
	made, err := known.InitPlugin(p.name, nil, initializerOver(c.Cluster.Informers(), mapper))
	if c.made == nil {
		c.made = map[string]apiadmission.Interface{}
	}
	c.made[p.name] = made
	return made, err
}

func (c *Chain) restMapper() (meta.RESTMapper, error) {
	var versions []schema.GroupVersion
	resources := c.Cluster.Kinds().Resources()
	for _, r := range resources {
		versions = append(versions, r.GVK().GroupVersion())
	}
	mapper := meta.NewDefaultRESTMapper(slices.Compact(versions))
	for _, r := range resources {
		scope := meta.RESTScopeRoot
		if r.Namespaced {
			scope = meta.RESTScopeNamespace
		}
		version := r.GVK().GroupVersion()
		mapper.AddSpecific(r.GVK(), version.WithResource(r.Plural), version.WithResource(strings.ToLower(r.Kind)),
			scope)
	}
	return mapper, nil
}

func initializerOver(f *listers.Informers, mapper meta.RESTMapper) apiadmission.PluginInitializer {
	authorize := authorizer.AuthorizerFunc(f.Authorize)
	return initializer.New(f.Client(), nil, f, authorize, utilfeature.DefaultFeatureGate, release.Effective(), nil,
		mapper)
}
