package admission

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiadmission "k8s.io/apiserver/pkg/admission"
	webhookgeneric "k8s.io/apiserver/pkg/admission/plugin/webhook/generic"
	mutatingwebhook "k8s.io/apiserver/pkg/admission/plugin/webhook/mutating"
	validatingwebhook "k8s.io/apiserver/pkg/admission/plugin/webhook/validating"
	"k8s.io/kubernetes/pkg/kubeapiserver/admission/exclusion"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/listers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/webhook"
)

var (
	mutatingWebhooks   = admissionregistrationv1.Resource("mutatingwebhookconfigurations")
	validatingWebhooks = admissionregistrationv1.Resource("validatingwebhookconfigurations")
)

func runMutatingWebhooks(
	ctx context.Context, c *Chain, a apiadmission.Attributes, scheme apiadmission.ObjectInterfaces,
) error {
	return c.dispatch(ctx, mutatingWebhooks, auditing{a, c}, scheme)
}

func runValidatingWebhooks(
	ctx context.Context, c *Chain, a apiadmission.Attributes, scheme apiadmission.ObjectInterfaces,
) error {
	return c.dispatch(ctx, validatingWebhooks, a, scheme)
}

func (c *Chain) dispatch(
	ctx context.Context, resource schema.GroupResource, a apiadmission.Attributes, scheme apiadmission.ObjectInterfaces,
) error {
	store := c.Cluster.Store()
	wanted := webhookSet{
		resource:       resource,
		configurations: slices.DeleteFunc(slices.Collect(store.List(resource, "")), c.wasCalledByCluster),
		forAnyUser:     c.Cluster.ReadsThrough() && a.GetUserInfo().GetUID() == api.AdministratorUID,
	}
	if len(wanted.configurations) == 0 {
		return nil
	}
	plugin := c.Shared.webhooks.take(wanted)
	if plugin == nil {
		var err error
		plugin, err = newWebhookPlugin(c.Config.Webhooks, wanted)
		if err != nil {
			return err
		}
	}
	defer c.Shared.webhooks.put(plugin)
	plugin.informers.Show(store)
	return cmp.Or(plugin.webhook.Dispatch(ctx, a, scheme), c.accountForUncalled(wanted))
}

func (c *Chain) wasCalledByCluster(configuration *storage.Record) bool {
	return c.Judgement != nil && !slices.Contains(c.Judgement.NewWebhooks, configuration.Key.Name)
}

// accountForUncalled names each webhook that has matched, and fails if a server could not have reached one.
func (c *Chain) accountForUncalled(set webhookSet) error {
	for _, configuration := range set.configurations {
		for _, hook := range jsonvalue.ListAt(configuration.Content, "webhooks") {
			name := webhookName(jsonvalue.TextAt(hook, "name"), configuration.Key.Name)
			if _, hasMatched := c.matched.LoadAndDelete(name); !hasMatched {
				continue
			}
			isCertain := !set.forAnyUser || !slices.ContainsFunc(jsonvalue.ListAt(hook, "matchConditions"), asksWho)
			if err := c.checkReachable(jsonvalue.MapAt(hook)); err != nil && isCertain {
				return err
			}
			c.Note(api.Note{
				Kind:      api.WebhookNotCalled,
				Subject:   name,
				Text:      fmt.Sprintf("The webhook %s matches this request, and was not called.", name),
				MayMutate: set.resource == mutatingWebhooks,
			})
		}
	}
	return nil
}

func asksWho(condition any) bool { return api.AsksWho(jsonvalue.TextAt(condition, "expression")) }

// A webhookSet is the configurations of one sort, as they are now.
type webhookSet struct {
	resource       schema.GroupResource
	configurations []*storage.Record
	// forAnyUser takes the conditions on the user to hold, since it is not known who will make the request.
	forAnyUser bool
}

// A webhookPlugin is upstream's, for one state of the configurations. It is slow to
// make, so forks share it, but only one request uses it at a time.
type webhookPlugin struct {
	set       webhookSet
	informers *listers.Informers
	webhook   *webhookgeneric.Webhook
}

type webhookPool struct {
	mu   sync.Mutex
	idle []*webhookPlugin
}

func (p *webhookPool) take(set webhookSet) *webhookPlugin {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, plugin := range p.idle {
		if plugin.set.forAnyUser == set.forAnyUser && slices.Equal(plugin.set.configurations, set.configurations) {
			p.idle = slices.Delete(p.idle, i, i+1)
			return plugin
		}
	}
	return nil
}

func (p *webhookPool) put(plugin *webhookPlugin) {
	const mostKept = 16
	plugin.informers.Show(nil)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle[max(len(p.idle)-mostKept, 0):], plugin)
}

func newWebhookPlugin(caller webhook.Caller, set webhookSet) (*webhookPlugin, error) {
	p := &webhookPlugin{set: set, informers: listers.New(nil)}
	if set.resource == mutatingWebhooks {
		made, err := mutatingwebhook.NewMutatingWebhook(nil)
		if err != nil {
			return nil, err
		}
		p.webhook = made.Webhook
		register(p, caller, &admissionregistrationv1.MutatingWebhookConfiguration{})
	} else {
		made, err := validatingwebhook.NewValidatingAdmissionWebhook(nil)
		if err != nil {
			return nil, err
		}
		p.webhook = made.Webhook
		register(p, caller, &admissionregistrationv1.ValidatingWebhookConfiguration{})
	}
	p.webhook.SetExcludedAdmissionResources(exclusion.Excluded())
	p.webhook.SetAuthenticationInfoResolverWrapper(caller.Resolver(func(ctx context.Context, name string) {
		chainFrom(ctx).matched.Store(name, true)
	}))
	initializerOver(p.informers, nil).Initialize(p.webhook)
	return p, p.webhook.ValidateInitialization()
}

// register shows the plugin its configurations, with only the addresses that it may call.
func register(p *webhookPlugin, caller webhook.Caller, example runtime.Object) {
	fixed := storage.New()
	fixed.Restore(p.set.configurations)
	p.informers.Register(example,
		listers.NewInformer(fixed, listers.ResourceOf(example), func(record *storage.Record) (runtime.Object, error) {
			content := runtime.DeepCopyJSON(record.Content)
			object := example.DeepCopyObject()
			for _, hook := range jsonvalue.ListAt(content, "webhooks") {
				p.set.prepare(jsonvalue.MapAt(hook), record.Key.Name, caller)
			}
			return object, runtime.DefaultUnstructuredConverter.FromUnstructured(content, object)
		}))
}

// prepare changes a copy of a webhook into the one that upstream's plugin gets.
func (s webhookSet) prepare(hook api.Object, configuration string, caller webhook.Caller) {
	var address, path *string
	if text, ok := jsonvalue.At(hook, "clientConfig", "url").(string); ok {
		address = &text
	}
	if text, ok := jsonvalue.At(hook, "clientConfig", "service", "path").(string); ok {
		path = &text
	}
	if route, direct := caller.Route(address, path); !direct {
		name := webhookName(jsonvalue.TextAt(hook, "name"), configuration)
		hook["clientConfig"] = api.Object{"url": cmp.Or(route, webhook.Uncalled(name))}
	}
	if s.forAnyUser {
		hook["matchConditions"] = slices.DeleteFunc(jsonvalue.ListAt(hook, "matchConditions"), asksWho)
	}
}

func webhookName(name, configuration string) string {
	return fmt.Sprintf("%q of %q", name, configuration)
}

// auditing learns from the audit annotations which webhooks changed the object.
type auditing struct {
	apiadmission.Attributes
	chain *Chain
}

func (a auditing) AddAnnotation(key, value string) error {
	var mutation mutatingwebhook.MutationAuditAnnotation
	if strings.HasPrefix(key, mutatingwebhook.MutationAuditAnnotationPrefix) &&
		json.Unmarshal([]byte(value), &mutation) == nil && mutation.Mutated {
		name := webhookName(mutation.Webhook, mutation.Configuration)
		a.chain.note(api.AdmissionChanged, name, "The webhook %s changed the object.")
	}
	return a.Attributes.AddAnnotation(key, value)
}
