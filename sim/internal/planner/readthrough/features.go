package readthrough

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/apihttp"
)

// gates has the resources that are simulated in their alpha and beta versions, each with the feature gate that it
// needs.
var gates = map[string]string{
	"mutatingadmissionpolicies":       "MutatingAdmissionPolicy",
	"mutatingadmissionpolicybindings": "MutatingAdmissionPolicy",
	"clustertrustbundles":             "ClusterTrustBundle",
	"leasecandidates":                 "CoordinatedLeaderElection",
	"volumeattributesclasses":         "",
	"deviceclasses":                   "",
	"resourceclaims":                  "",
	"resourceclaimtemplates":          "",
	"ipaddresses":                     "",
	"servicecidrs":                    "",
}

// withFeatures turns on the alpha and beta APIs that a cluster's discovery lists.
func withFeatures(options sim.Options, discovery []metav1.APIResourceList) sim.Options {
	options.RuntimeConfig = map[string]string{}
	options.FeatureGates = map[string]bool{}
	for _, list := range discovery {
		version := apihttp.VersionOf(list)
		if version.Version == "v1" || !clientscheme.Scheme.IsVersionRegistered(version) {
			continue
		}
		for _, resource := range list.APIResources {
			gate, isSimulated := gates[resource.Name]
			if isSimulated {
				options.RuntimeConfig[list.GroupVersion+"/"+resource.Name] = "true"
			}
			if gate != "" {
				options.FeatureGates[gate] = true
			}
		}
	}
	return options
}
