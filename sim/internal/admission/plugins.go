package admission

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiadmission "k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/namespace/lifecycle"
	"k8s.io/kubernetes/plugin/pkg/admission/certificates/approval"
	"k8s.io/kubernetes/plugin/pkg/admission/certificates/ctbattest"
	"k8s.io/kubernetes/plugin/pkg/admission/certificates/signing"
	"k8s.io/kubernetes/plugin/pkg/admission/certificates/subjectrestriction"
	"k8s.io/kubernetes/plugin/pkg/admission/defaulttolerationseconds"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"
	"k8s.io/kubernetes/plugin/pkg/admission/network/defaultingressclass"
	"k8s.io/kubernetes/plugin/pkg/admission/nodedeclaredfeatures"
	"k8s.io/kubernetes/plugin/pkg/admission/nodetaint"
	"k8s.io/kubernetes/plugin/pkg/admission/podresize"
	"k8s.io/kubernetes/plugin/pkg/admission/podtopologylabels"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"
	"k8s.io/kubernetes/plugin/pkg/admission/runtimeclass"
	"k8s.io/kubernetes/plugin/pkg/admission/security/podsecurity"
	"k8s.io/kubernetes/plugin/pkg/admission/serviceaccount"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/persistentvolume/resize"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/storageclass/setdefault"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/storageobjectinuseprotection"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/storage"
)

type plugin struct {
	name                         string
	mutates, validates, optional bool
	// concerns is a quick test, without the objects, that may be true for requests which the plugin then ignores.
	concerns func(*Chain, apiadmission.Attributes) bool
	// Either register makes upstream's plugin, or run drives the parts of it that need no informer's events.
	register func(*apiadmission.Plugins)
	run      func(context.Context, *Chain, apiadmission.Attributes, apiadmission.ObjectInterfaces) error
}

// plugins are kube-apiserver's default ones, in the order of its AllOrderedPlugins.
// PodGroupProtection is left out, as no release serves its kind by default.
var plugins = []plugin{
	{name: lifecycle.PluginName, mutates: true, concerns: namespaceIsMissing, run: refuseMissingNamespace},
	{name: lifecycle.PluginName, mutates: true, concerns: namespaceIsGoing, register: lifecycle.Register},
	{name: limitranger.PluginName, mutates: true, validates: true, concerns: namespaceHas("limitranges"), register: limitranger.Register},
	{name: serviceaccount.PluginName, mutates: true, validates: true, optional: true, concerns: isFor("pods"), register: serviceaccount.Register},
	{name: nodetaint.PluginName, mutates: true, concerns: isFor("nodes"), register: nodetaint.Register},
	{name: podsecurity.PluginName, validates: true, concerns: hasPodSecurityLabels, register: podsecurity.Register},
	{name: priority.PluginName, mutates: true, validates: true, optional: true, concerns: isFor("pods", "priorityclasses"), register: priority.Register},
	{name: defaulttolerationseconds.PluginName, mutates: true, optional: true, concerns: isFor("pods"), register: defaulttolerationseconds.Register},
	{name: setdefault.PluginName, mutates: true, concerns: isFor("persistentvolumeclaims"), register: setdefault.Register},
	{
		name: storageobjectinuseprotection.PluginName, mutates: true, optional: true,
		concerns: isFor("persistentvolumes", "persistentvolumeclaims", "volumeattributesclasses"), register: storageobjectinuseprotection.Register,
	},
	{name: resize.PluginName, validates: true, concerns: isFor("persistentvolumeclaims"), register: resize.Register},
	{name: runtimeclass.PluginName, mutates: true, validates: true, concerns: isFor("pods"), register: runtimeclass.Register},
	{name: approval.PluginName, validates: true, concerns: isFor("certificatesigningrequests"), register: approval.Register},
	{name: signing.PluginName, validates: true, concerns: isFor("certificatesigningrequests"), register: signing.Register},
	{name: ctbattest.PluginName, validates: true, concerns: isFor("clustertrustbundles"), register: ctbattest.Register},
	{name: subjectrestriction.PluginName, validates: true, concerns: isFor("certificatesigningrequests"), register: subjectrestriction.Register},
	{name: defaultingressclass.PluginName, mutates: true, concerns: isFor("ingresses"), register: defaultingressclass.Register},
	{name: podtopologylabels.PluginName, mutates: true, concerns: isFor("pods", "bindings"), register: podtopologylabels.Register},
	{name: nodedeclaredfeatures.PluginName, validates: true, concerns: isFor("pods"), register: nodedeclaredfeatures.Register},
	{name: podresize.PluginName, validates: true, concerns: isFor("pods"), register: podresize.Register},
	{name: "MutatingAdmissionPolicy", mutates: true, concerns: policiesExist(mutatingBindings), run: runMutatingPolicies},
	{name: "MutatingAdmissionWebhook", mutates: true, concerns: clusterHas(mutatingWebhooks), run: runMutatingWebhooks},
	{name: "ValidatingAdmissionPolicy", validates: true, concerns: policiesExist(validatingBindings), run: runValidatingPolicies},
	{name: "ValidatingAdmissionWebhook", validates: true, concerns: clusterHas(validatingWebhooks), run: runValidatingWebhooks},
	{name: "ResourceQuota", validates: true, concerns: namespaceHas("resourcequotas"), run: chargeQuotas},
}

// Optional returns the plugins that run only if they are chosen.
func Optional() (names []string) {
	for _, p := range plugins {
		if p.optional {
			names = append(names, p.name)
		}
	}
	return names
}

var namespaces = corev1.Resource("namespaces")

func isNamespace(a apiadmission.Attributes) bool {
	return a.GetResource().GroupResource() == namespaces
}

func (c *Chain) namespace(a apiadmission.Attributes) *storage.Record {
	return c.Cluster.Store().Get(storage.Key{Resource: namespaces, Name: a.GetNamespace()})
}

func isFor(resources ...string) func(*Chain, apiadmission.Attributes) bool {
	return func(_ *Chain, a apiadmission.Attributes) bool {
		return slices.Contains(resources, a.GetResource().Resource)
	}
}

func namespaceHas(resource string) func(*Chain, apiadmission.Attributes) bool {
	return func(c *Chain, a apiadmission.Attributes) bool {
		return a.GetNamespace() != "" && !isNamespace(a) && c.Cluster.Store().Has(corev1.Resource(resource), a.GetNamespace())
	}
}

func clusterHas(resource schema.GroupResource) func(*Chain, apiadmission.Attributes) bool {
	return func(c *Chain, _ apiadmission.Attributes) bool { return c.Cluster.Store().Has(resource, "") }
}

// namespaceIsMissing spares the plugin, which would first sleep for its cache. The
// namespaces that cannot be deleted exist on every cluster.
func namespaceIsMissing(c *Chain, a apiadmission.Attributes) bool {
	return c.Config.RequireNamespaces && a.GetOperation() == apiadmission.Create && a.GetNamespace() != "" && !isNamespace(a) &&
		c.namespace(a) == nil &&
		!slices.Contains([]string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease}, a.GetNamespace())
}

func refuseMissingNamespace(_ context.Context, _ *Chain, a apiadmission.Attributes, _ apiadmission.ObjectInterfaces) error {
	return apierrors.NewNotFound(namespaces, a.GetNamespace())
}

func namespaceIsGoing(c *Chain, a apiadmission.Attributes) bool {
	if isNamespace(a) {
		return a.GetOperation() == apiadmission.Delete
	}
	record := c.namespace(a)
	return record != nil && jsonvalue.At(record.Content, "status", "phase") == string(corev1.NamespaceTerminating)
}

func hasPodSecurityLabels(c *Chain, a apiadmission.Attributes) bool {
	record := c.namespace(a)
	if isNamespace(a) || record == nil {
		return isNamespace(a)
	}
	for label := range jsonvalue.MapAt(record.Content, "metadata", "labels") {
		if strings.HasPrefix(label, "pod-security.kubernetes.io/") {
			return true
		}
	}
	return false
}
