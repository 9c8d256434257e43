package stock

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// cautions are the warnings that a server sends with a successful write.
var cautions = newVisitor([]hook{
	onWrite(cautionService),
	onWrite(func(p place, ingress, old *networkingv1.Ingress) {
		const legacy = "kubernetes.io/ingress.class"
		if _, ok := ingress.Annotations[legacy]; ok && old == nil && ingress.Spec.IngressClassName == nil {
			p.say(fmt.Sprintf("annotation %q is deprecated, please use 'spec.ingressClassName' instead", legacy))
		}
	}),
	on(func(p place, s *corev1.NodeSpec) {
		if s.DoNotUseExternalID != "" {
			p.at("externalID").warn("this field is deprecated, and is unused by Kubernetes")
		}
	}),
	on(cautionPodSpec),
	on(func(p place, c *corev1.Container) {
		cautionBytes(p.at("resources.limits"), c.Resources.Limits, corev1.ResourceMemory, corev1.ResourceEphemeralStorage)
		cautionBytes(p.at("resources.requests"), c.Resources.Requests, corev1.ResourceMemory, corev1.ResourceEphemeralStorage)
		for i := range repeats(c.Env, func(v corev1.EnvVar) string { return v.Name }) {
			v := c.Env[i]
			if earlier := "$(" + v.Name + ")"; v.Value == earlier || !strings.Contains(v.Value, earlier) {
				p.at("env").item(i).warn("hides previous definition of %q, which may be dropped when using apply", v.Name)
			}
		}
	}),
	on(func(p place, r *corev1.VolumeResourceRequirements) {
		cautionBytes(p.at("requests"), r.Requests, corev1.ResourceStorage)
		cautionBytes(p.at("limits"), r.Limits, corev1.ResourceStorage)
	}),
	on(func(p place, v *corev1.VolumeSource) {
		for _, name := range setFields(reflect.ValueOf(*v)) {
			if notice := retiredVolumes[name]; notice != "" {
				p.at(name).warn("deprecated in %s", notice)
			}
		}
	}),
	on(func(p place, v *corev1.Volume) {
		if v.Projected != nil && slices.Contains(v.Projected.Sources, corev1.VolumeProjection{}) {
			p.say(fmt.Sprintf("volume %q (Projected) has no sources provided", v.Name))
		}
	}),
	on(func(p place, port *corev1.ContainerPort) {
		if port.HostIP != "" && port.HostPort == 0 {
			p.warn("hostIP set without hostPort: {Name:%s HostPort:0 ContainerPort:%d Protocol:%s HostIP:%s}", port.Name, port.ContainerPort, port.Protocol, port.HostIP)
		}
	}),
	on(func(p place, r *corev1.NodeSelectorRequirement) { cautionNodeLabel(p.at("key"), r.Key) }),
	on(func(p place, t *corev1.PodAffinityTerm) { cautionSelector(p, t.LabelSelector == nil) }),
	on(func(p place, c *corev1.TopologySpreadConstraint) {
		cautionNodeLabel(p.at("topologyKey"), c.TopologyKey)
		cautionSelector(p, c.LabelSelector == nil)
	}),
})

var retiredVolumes = map[string]string{
	"photonPersistentDisk": "v1.11, non-functional in v1.16+",
	"gitRepo":              "v1.11, and disabled by default in v1.33+",
	"scaleIO":              "v1.16, non-functional in v1.22+",
	"flocker":              "v1.22, non-functional in v1.25+",
	"quobyte":              "v1.22, non-functional in v1.25+",
	"glusterfs":            "v1.25, non-functional in v1.26+",
	"cephfs":               "v1.28, non-functional in v1.31+",
	"rbd":                  "v1.28, non-functional in v1.31+",
}

var retiredNodeLabels = map[string]string{
	"beta.kubernetes.io/arch":                  `deprecated since v1.14; use "kubernetes.io/arch" instead`,
	"beta.kubernetes.io/os":                    `deprecated since v1.14; use "kubernetes.io/os" instead`,
	"beta.kubernetes.io/instance-type":         `deprecated since v1.17; use "node.kubernetes.io/instance-type" instead`,
	"failure-domain.beta.kubernetes.io/region": `deprecated since v1.17; use "topology.kubernetes.io/region" instead`,
	"failure-domain.beta.kubernetes.io/zone":   `deprecated since v1.17; use "topology.kubernetes.io/zone" instead`,
	"node-role.kubernetes.io/master":           `use "node-role.kubernetes.io/control-plane" instead`,
}

// repeats yields the index of each item whose key an earlier one has.
func repeats[T any](items []T, key func(T) string) func(func(int) bool) {
	return func(yield func(int) bool) {
		seen := map[string]bool{}
		for i, item := range items {
			if seen[key(item)] && !yield(i) {
				return
			}
			seen[key(item)] = true
		}
	}
}

func cautionNodeLabel(p place, label string) {
	if notice := retiredNodeLabels[label]; notice != "" {
		p.warn("%s is %s", label, notice)
	}
}

func cautionSelector(p place, missing bool) {
	if missing {
		p.at("labelSelector").warn("a null labelSelector results in matching no pod")
	}
}

func cautionBytes(p place, list corev1.ResourceList, names ...corev1.ResourceName) {
	for _, name := range names {
		if quantity := list[name]; quantity.MilliValue()%1000 != 0 {
			p.key(string(name)).warn("fractional byte value %q is invalid, must be an integer", quantity.String())
		}
	}
}

// namedInPods says, by kind, where an object's name ends up.
var namedInPods = map[string]string{
	"Pod": "the Pod's hostname", "Deployment": podNames, "ReplicaSet": podNames, "ReplicationController": podNames, "Job": podNames, "CronJob": podNames,
}

const podNames = "Pod names and hostnames"

func cautionPodSpec(p place, s *corev1.PodSpec) {
	if use := namedInPods[jsonvalue.TextAt(p.write.New, "kind")]; use != "" && p.old == nil {
		if faults := validation.IsDNS1123Label(jsonvalue.TextAt(p.write.New, "metadata", "name")); faults != nil {
			p.say(fmt.Sprintf("metadata.name: this is used in %s, which can result in surprising behavior; a DNS label is recommended: %v", use, faults))
		}
	}
	for _, label := range slices.Sorted(maps.Keys(s.NodeSelector)) {
		if notice := retiredNodeLabels[label]; notice != "" {
			p.at("nodeSelector").key(label).warn("%s", notice)
		}
	}
	for i := range repeats(s.HostAliases, func(a corev1.HostAlias) string { return a.IP }) {
		p.at("hostAliases").item(i).at("ip").warn("duplicate ip %q", s.HostAliases[i].IP)
	}
	for i := range repeats(s.ImagePullSecrets, func(r corev1.LocalObjectReference) string { return r.Name }) {
		p.at("imagePullSecrets").item(i).at("name").warn("duplicate name %q", s.ImagePullSecrets[i].Name)
	}
	for i, secret := range s.ImagePullSecrets {
		if secret.Name == "" {
			p.at("imagePullSecrets").item(i).at("name").warn(`invalid empty name ""`)
		}
	}
	if *s.TerminationGracePeriodSeconds < 0 {
		p.at("terminationGracePeriodSeconds").warn("must be >= 0; negative values are invalid and will be treated as 1")
	}
	cautionPorts(p, s)
}

func cautionPorts(p place, s *corev1.PodSpec) {
	type placed struct {
		corev1.ContainerPort
		place
	}
	byNumber, byName := map[corev1.ContainerPort][]placed{}, map[string]place{}
	for list, containers := range containersOf(s) {
		for i, c := range containers {
			for j, port := range c.Ports {
				at, number := p.at(list).item(i).at("ports").item(j), corev1.ContainerPort{ContainerPort: port.ContainerPort, Protocol: port.Protocol}
				for _, earlier := range byNumber[number] {
					if clash := portClash(port, earlier.ContainerPort); clash != "" {
						at.warn("%s port definition with %s", clash, earlier.path)
					}
				}
				byNumber[number] = append(byNumber[number], placed{port, at})
				if first, ok := byName[port.Name]; ok {
					at.warn("duplicate port name %q with %s, services and probes that select ports by name will use %[2]s", port.Name, first.path)
				} else if port.Name != "" {
					byName[port.Name] = at
				}
			}
		}
	}
}

func portClash(a, b corev1.ContainerPort) string {
	switch {
	case a.HostPort == b.HostPort && a.HostIP == b.HostIP:
		return "duplicate"
	case a.HostPort == 0 || b.HostPort == 0:
		return "overlapping"
	case a.HostPort == b.HostPort && (a.HostIP == "" || b.HostIP == ""):
		return "dangerously ambiguous"
	}
	return ""
}

func cautionService(p place, service, _ *corev1.Service) {
	s := &service.Spec
	ignored := func(condition bool, name, when string) {
		if condition {
			p.say("spec." + name + " is ignored " + when)
		}
	}
	ignored(isHeadless(s) && s.LoadBalancerIP != "", "loadBalancerIP", "for headless services")
	ignored(isHeadless(s) && len(s.ExternalIPs) > 0, "externalIPs", "for headless services")
	ignored(isHeadless(s) && s.SessionAffinity != corev1.ServiceAffinityNone, "SessionAffinity", "for headless services")
	ignored(!hasClusterIP(s) && len(s.ExternalIPs) > 0, "externalIPs", `when spec.type is "ExternalName"`)
	ignored(hasClusterIP(s) && s.ExternalName != "", "externalName", `when spec.type is not "ExternalName"`)
}
