package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apiadmission "k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/namespace/lifecycle"
	alwaysadmit "k8s.io/kubernetes/plugin/pkg/admission/admit"
	"k8s.io/kubernetes/plugin/pkg/admission/alwayspullimages"
	"k8s.io/kubernetes/plugin/pkg/admission/antiaffinity"
	"k8s.io/kubernetes/plugin/pkg/admission/certificates/approval"
	"k8s.io/kubernetes/plugin/pkg/admission/certificates/ctbattest"
	"k8s.io/kubernetes/plugin/pkg/admission/certificates/signing"
	"k8s.io/kubernetes/plugin/pkg/admission/certificates/subjectrestriction"
	"k8s.io/kubernetes/plugin/pkg/admission/defaulttolerationseconds"
	alwaysdeny "k8s.io/kubernetes/plugin/pkg/admission/deny"
	"k8s.io/kubernetes/plugin/pkg/admission/extendedresourcetoleration"
	"k8s.io/kubernetes/plugin/pkg/admission/gc"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"
	"k8s.io/kubernetes/plugin/pkg/admission/network/defaultingressclass"
	"k8s.io/kubernetes/plugin/pkg/admission/network/denyserviceexternalips"
	"k8s.io/kubernetes/plugin/pkg/admission/nodedeclaredfeatures"
	"k8s.io/kubernetes/plugin/pkg/admission/nodetaint"
	"k8s.io/kubernetes/plugin/pkg/admission/podnodeselector"
	"k8s.io/kubernetes/plugin/pkg/admission/podresize"
	"k8s.io/kubernetes/plugin/pkg/admission/podtolerationrestriction"
	"k8s.io/kubernetes/plugin/pkg/admission/podtopologylabels"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"
	"k8s.io/kubernetes/plugin/pkg/admission/runtimeclass"
	"k8s.io/kubernetes/plugin/pkg/admission/security/podsecurity"
	"k8s.io/kubernetes/plugin/pkg/admission/serviceaccount"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/persistentvolume/resize"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/storageclass/setdefault"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/storageobjectinuseprotection"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/release"
)

// A phase is one half of admission. A plugin may run in both.
type phase int

const (
	mutates phase = 1 << iota
	validates
	both = mutates | validates
)

// A setting says when a plugin runs.
type setting int

const (
	onByDefault setting = iota
	// optional is for a server's default plugin that adds to every Pod or volume, and so runs here only on request.
	optional
	offByDefault
)

type plugin struct {
	name     string
	does     phase
	setting  setting
	concerns concern
	// Either register makes upstream's plugin, or run drives the parts of it that need no informer's events.
	register func(*apiadmission.Plugins)
	run      runner
}

type runner func(context.Context, *Chain, apiadmission.Attributes, apiadmission.ObjectInterfaces) error

func upstream(name string, register func(*apiadmission.Plugins), does phase, concerns concern) plugin {
	return plugin{name: name, register: register, does: does, concerns: concerns}
}

func driven(name string, run runner, does phase, concerns concern) plugin {
	return plugin{name: name, run: run, does: does, concerns: concerns}
}

func (p plugin) is(s setting) plugin {
	p.setting = s
	return p
}

var (
	pods         = isFor("pods")
	volumeClaims = isFor("persistentvolumeclaims")
	volumes      = isFor("persistentvolumes", "persistentvolumeclaims", "volumeattributesclasses")
	certificates = isFor("certificatesigningrequests")
)

// plugins are in the order of upstream's AllOrderedPlugins. A test compares them, and names those that are left out.
var plugins = []plugin{
	upstream(alwaysadmit.PluginName, alwaysadmit.Register, both, always).is(offByDefault),
	driven(lifecycle.PluginName, refuseMissingNamespace, mutates, namespaceIsMissing),
	upstream(lifecycle.PluginName, lifecycle.Register, mutates, namespaceIsGoing),
	driven("NamespaceExists", refuseMissingNamespace, validates, namespaceIsMissing).is(offByDefault),
	upstream(antiaffinity.PluginName, antiaffinity.Register, validates, pods).is(offByDefault),
	upstream(limitranger.PluginName, limitranger.Register, both, hasLimitRanges),
	upstream(serviceaccount.PluginName, serviceaccount.Register, both, pods).is(optional),
	upstream(nodetaint.PluginName, nodetaint.Register, mutates, isFor("nodes")),
	upstream(alwayspullimages.PluginName, alwayspullimages.Register, both, pods).is(offByDefault),
	upstream(podsecurity.PluginName, podsecurity.Register, validates, hasPodSecurityLabels),
	driven(podsecurity.PluginName, noteDefaultLevel, validates, hasUnknownLevel),
	upstream(podnodeselector.PluginName, podnodeselector.Register, both, pods).is(offByDefault),
	upstream(priority.PluginName, priority.Register, both, isFor("pods", "priorityclasses")).is(optional),
	upstream(defaulttolerationseconds.PluginName, defaulttolerationseconds.Register, mutates, pods).is(optional),
	upstream(podtolerationrestriction.PluginName, podtolerationrestriction.Register, both, pods).is(offByDefault),
	upstream(extendedresourcetoleration.PluginName, extendedresourcetoleration.Register, mutates,
		pods).is(offByDefault),
	upstream(setdefault.PluginName, setdefault.Register, mutates, volumeClaims),
	upstream(storageobjectinuseprotection.PluginName, storageobjectinuseprotection.Register, mutates,
		volumes).is(optional),
	upstream(gc.PluginName, gc.Register, validates, always).is(offByDefault),
	upstream(resize.PluginName, resize.Register, validates, volumeClaims),
	upstream(runtimeclass.PluginName, runtimeclass.Register, both, pods),
	upstream(approval.PluginName, approval.Register, validates, certificates),
	upstream(signing.PluginName, signing.Register, validates, certificates),
	upstream(ctbattest.PluginName, ctbattest.Register, validates, isFor("clustertrustbundles")),
	upstream(subjectrestriction.PluginName, subjectrestriction.Register, validates, certificates),
	upstream(defaultingressclass.PluginName, defaultingressclass.Register, mutates, isFor("ingresses")),
	upstream(denyserviceexternalips.PluginName, denyserviceexternalips.Register, validates, always).is(offByDefault),
	upstream(podtopologylabels.PluginName, podtopologylabels.Register, mutates, isFor("pods", "bindings")),
	upstream(nodedeclaredfeatures.PluginName, nodedeclaredfeatures.Register, validates, pods),
	upstream(podresize.PluginName, podresize.Register, validates, pods),
	driven("MutatingAdmissionPolicy", runMutatingPolicies, mutates, policiesExist(mutatingBindings)),
	driven("MutatingAdmissionWebhook", runMutatingWebhooks, mutates, clusterHas(mutatingWebhooks)),
	driven("ValidatingAdmissionPolicy", runValidatingPolicies, validates, policiesExist(validatingBindings)),
	driven("ValidatingAdmissionWebhook", runValidatingWebhooks, validates, clusterHas(validatingWebhooks)),
	driven("ResourceQuota", chargeQuotas, validates, hasQuotas),
	upstream(alwaysdeny.PluginName, alwaysdeny.Register, both, always).is(offByDefault),
}

// Optional returns a server's default plugins that run only if they are chosen.
func Optional() []string {
	return namesWhere(func(p plugin) bool { return p.setting == optional })
}

func namesWhere(test func(plugin) bool) (names []string) {
	for _, p := range plugins {
		if test(p) {
			names = append(names, p.name)
		}
	}
	return slices.Compact(names)
}

// Choose sets the plugins that run: the default ones of a release and the enabled ones, unless they are disabled.
func (c *Config) Choose(from *release.Release, enabled, disabled []string) error {
	known := namesWhere(func(plugin) bool { return true })
	for _, name := range slices.Concat(enabled, disabled) {
		if !slices.Contains(known, name) {
			choices := namesWhere(func(p plugin) bool { return p.setting != onByDefault })
			return fmt.Errorf("the admission plugin %q cannot be chosen: want one of %s", name,
				strings.Join(choices, ", "))
		}
	}
	c.plugins = slices.DeleteFunc(slices.Clone(plugins), func(p plugin) bool {
		isDefault := p.setting == onByDefault && !slices.Contains(from.Quirks.LacksPlugins, p.name)
		return !isDefault && !slices.Contains(enabled, p.name) || slices.Contains(disabled, p.name)
	})
	return nil
}
