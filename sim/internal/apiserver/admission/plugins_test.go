package admission

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	kubeoptions "k8s.io/kubernetes/pkg/kubeapiserver/options"
)

// leftOut has upstream's plugins that need a configuration file, a node's identity, a client that writes, or an API
// that is off by default.
var leftOut = []string{
	"NamespaceAutoProvision", "NodeRestriction", "ImagePolicyWebhook", "EventRateLimit", "PodGroupProtection",
}

func TestThePluginsAreUpstreamsInItsOrder(t *testing.T) {
	want := slices.DeleteFunc(slices.Clone(kubeoptions.AllOrderedPlugins), func(name string) bool {
		return slices.Contains(leftOut, name)
	})
	assert.Equal(t, want, namesWhere(func(plugin) bool { return true }))
	off := kubeoptions.DefaultOffAdmissionPlugins().Delete(leftOut...)
	assert.ElementsMatch(t, off.UnsortedList(), namesWhere(func(p plugin) bool { return p.setting == offByDefault }))
}

// Names is for the tests that need a simulator, which this package cannot import.
func Names() []string { return namesWhere(func(plugin) bool { return true }) }
