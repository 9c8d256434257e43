package stock

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

var serviceDefaults = []hook{
	fill(func(service *corev1.Service) {
		s := &service.Spec
		orValue(&s.Type, corev1.ServiceTypeClusterIP)
		switch orValue(&s.SessionAffinity, corev1.ServiceAffinityNone); s.SessionAffinity {
		case corev1.ServiceAffinityNone:
			s.SessionAffinityConfig = nil
		case corev1.ServiceAffinityClientIP:
			orPointer(&s.SessionAffinityConfig, corev1.SessionAffinityConfig{})
			orPointer(&s.SessionAffinityConfig.ClientIP, corev1.ClientIPConfig{})
			orPointer(&s.SessionAffinityConfig.ClientIP.TimeoutSeconds, corev1.DefaultClientIPServiceAffinitySeconds)
		}
		if reachableFromOutside(s) {
			orValue(&s.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
		}
		if hasClusterIP(s) {
			orPointer(&s.InternalTrafficPolicy, corev1.ServiceInternalTrafficPolicyCluster)
		}
		if isBalancer(s) {
			orPointer(&s.AllocateLoadBalancerNodePorts, true)
			for i := range service.Status.LoadBalancer.Ingress {
				if ingress := &service.Status.LoadBalancer.Ingress[i]; ingress.IP != "" {
					orPointer(&ingress.IPMode, corev1.LoadBalancerIPModeVIP)
				}
			}
		}
	}),
	fill(func(p *corev1.ServicePort) {
		if orValue(&p.Protocol, corev1.ProtocolTCP); p.TargetPort == intstr.FromInt32(0) || p.TargetPort == intstr.FromString("") {
			p.TargetPort = intstr.FromInt32(p.Port)
		}
	}),
}

func isBalancer(s *corev1.ServiceSpec) bool   { return s.Type == corev1.ServiceTypeLoadBalancer }
func isHeadless(s *corev1.ServiceSpec) bool   { return s.ClusterIP == corev1.ClusterIPNone }
func hasClusterIP(s *corev1.ServiceSpec) bool { return s.Type != corev1.ServiceTypeExternalName }
func hasNodePorts(s *corev1.ServiceSpec) bool {
	return s.Type == corev1.ServiceTypeNodePort || isBalancer(s)
}

func hasHealthCheck(s *corev1.ServiceSpec) bool {
	return isBalancer(s) && s.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

func reachableFromOutside(s *corev1.ServiceSpec) bool {
	return hasNodePorts(s) || s.Type == corev1.ServiceTypeClusterIP && len(s.ExternalIPs) > 0
}

func nodePorts(s *corev1.ServiceSpec) (ports []int32) {
	for _, port := range s.Ports {
		if port.NodePort != 0 {
			ports = append(ports, port.NodePort)
		}
	}
	return ports
}

func prepareService(p place, service, old *corev1.Service) {
	if p.write.Subresource != "" {
		return
	}
	s, before := &service.Spec, &corev1.ServiceSpec{}
	if old != nil {
		before = &old.Spec
		keepAllocations(s, before)
	}
	switch {
	case s.ClusterIP == "" && before.ClusterIP != "" && slices.Equal(s.ClusterIPs, before.ClusterIPs):
		s.ClusterIPs = nil
	case s.ClusterIP != "" && (len(s.ClusterIPs) == 0 || old != nil && s.ClusterIP != before.ClusterIP && slices.Equal(s.ClusterIPs, before.ClusterIPs)):
		s.ClusterIPs = []string{s.ClusterIP}
	}
	if hasClusterIP(s) {
		chooseFamilies(p.at("spec"), s, before)
	} else {
		s.InternalTrafficPolicy = nil
	}
	allocate(p, service, before)
	if old != nil {
		dropForNewType(service, before)
	}
}

// keepAllocations lets a manifest leave out what the server chose.
func keepAllocations(s, before *corev1.ServiceSpec) {
	if hasClusterIP(s) && hasClusterIP(before) {
		if orValue(&s.ClusterIP, before.ClusterIP); len(s.ClusterIPs) == 0 {
			s.ClusterIPs = before.ClusterIPs
		}
	}
	if hasNodePorts(s) && hasNodePorts(before) && ptr.Deref(s.AllocateLoadBalancerNodePorts, true) && ptr.Deref(before.AllocateLoadBalancerNodePorts, true) {
		asked := nodePorts(s)
		for _, earlier := range before.Ports {
			for i := range s.Ports {
				if s.Ports[i].Name == earlier.Name && !slices.Contains(asked, earlier.NodePort) {
					orValue(&s.Ports[i].NodePort, earlier.NodePort)
				}
			}
		}
	}
	if hasHealthCheck(s) && hasHealthCheck(before) {
		orValue(&s.HealthCheckNodePort, before.HealthCheckNodePort)
	}
}

// chooseFamilies acts as a cluster with IPv4 only, except for a Service that already has more.
func chooseFamilies(p place, s, before *corev1.ServiceSpec) {
	unbacked := isHeadless(s) && len(s.Selector) == 0
	if orValue(&s.IPFamilyPolicy, before.IPFamilyPolicy); unbacked {
		orPointer(&s.IPFamilyPolicy, corev1.IPFamilyPolicyRequireDualStack)
	}
	orPointer(&s.IPFamilyPolicy, corev1.IPFamilyPolicySingleStack)
	single := *s.IPFamilyPolicy == corev1.IPFamilyPolicySingleStack
	if len(s.IPFamilies) == 0 {
		s.IPFamilies = before.IPFamilies
	}
	if len(s.IPFamilies) == 0 {
		s.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol}
	}
	if single && slices.Equal(s.IPFamilies, before.IPFamilies) {
		s.IPFamilies = s.IPFamilies[:1]
	}
	p.at("ipFamilyPolicy").invalidIf(single && len(s.IPFamilies) > 1, s.IPFamilyPolicy, "must be 'RequireDualStack' or 'PreferDualStack' when multiple IP families are specified")
	if unbacked && !single && len(s.IPFamilies) == 1 {
		other := map[corev1.IPFamily]corev1.IPFamily{corev1.IPv4Protocol: corev1.IPv6Protocol, corev1.IPv6Protocol: corev1.IPv4Protocol}
		s.IPFamilies = []corev1.IPFamily{s.IPFamilies[0], other[s.IPFamilies[0]]}
	}
}

// dropForNewType clears what the Service's new type has no use for, unless the write changed it.
func dropForNewType(service *corev1.Service, before *corev1.ServiceSpec) {
	s := &service.Spec
	if hasClusterIP(before) && !hasClusterIP(s) {
		if s.ClusterIP == before.ClusterIP && slices.Equal(s.ClusterIPs, before.ClusterIPs) {
			s.ClusterIP, s.ClusterIPs = "", nil
		}
		dropUnchanged(&s.IPFamilies, before.IPFamilies)
		dropUnchanged(&s.IPFamilyPolicy, before.IPFamilyPolicy)
	}
	isNew := func(port int32) bool { return !slices.Contains(nodePorts(before), port) }
	if hasNodePorts(before) && !hasNodePorts(s) && !slices.ContainsFunc(nodePorts(s), isNew) {
		for i := range s.Ports {
			s.Ports[i].NodePort = 0
		}
	}
	if hasHealthCheck(before) && !hasHealthCheck(s) {
		dropUnchanged(&s.HealthCheckNodePort, before.HealthCheckNodePort)
	}
	if isBalancer(before) && !isBalancer(s) {
		dropUnchanged(&s.AllocateLoadBalancerNodePorts, before.AllocateLoadBalancerNodePorts)
		dropUnchanged(&s.LoadBalancerClass, before.LoadBalancerClass)
	}
	if reachableFromOutside(before) && !reachableFromOutside(s) {
		dropUnchanged(&s.ExternalTrafficPolicy, before.ExternalTrafficPolicy)
	}
	if !isBalancer(s) {
		service.Status.LoadBalancer = corev1.LoadBalancerStatus{}
	}
}

func dropUnchanged[T any](field *T, before T) {
	if equality.Semantic.DeepEqual(*field, before) {
		*field = *new(T)
	}
}

func checkService(p place, service, old *corev1.Service) {
	p, s := p.at("spec"), &service.Spec
	p.at("ports").require(len(s.Ports) > 0 || isHeadless(s) || !hasClusterIP(s))
	unique(p.at("ports"), s.Ports, "name", func(port corev1.ServicePort) string { return port.Name })
	unique(p.at("ports"), s.Ports, "", func(port corev1.ServicePort) corev1.ServicePort {
		return corev1.ServicePort{Port: port.Port, Protocol: port.Protocol}
	})
	for i, port := range s.Ports {
		at := p.at("ports").item(i)
		if len(s.Ports) > 1 || port.Name != "" {
			at.at("name").named(port.Name, validation.IsDNS1123Label)
		}
		at.at("port").valid(port.Port, validation.IsValidPortNum(int(port.Port)))
		checkPort(at.at("targetPort"), port.TargetPort)
		at.at("nodePort").forbidIf(port.NodePort != 0 && s.Type == corev1.ServiceTypeClusterIP, "may not be used when `type` is 'ClusterIP'")
	}
	checkLabels(p.at("selector"), s.Selector)
	checkServiceType(p, s)
	if len(s.ClusterIPs) > 0 {
		p.at("clusterIPs").invalidIf(s.ClusterIPs[0] != s.ClusterIP, s.ClusterIPs, "first value must match `clusterIP`")
	}
	if old == nil {
		return
	}
	before := &old.Spec
	if hasClusterIP(s) && hasClusterIP(before) && before.ClusterIP != "" {
		p.at("clusterIPs").item(0).invalidIf(s.ClusterIP != before.ClusterIP, s.ClusterIPs, "may not change once set")
	}
	if isBalancer(s) && isBalancer(before) {
		p.at("loadBalancerClass").invalidIf(!ptr.Equal(s.LoadBalancerClass, before.LoadBalancerClass), s.LoadBalancerClass, "may not change once set")
	}
	if hasHealthCheck(s) && hasHealthCheck(before) {
		p.at("healthCheckNodePort").forbidIf(s.HealthCheckNodePort != before.HealthCheckNodePort, "field is immutable")
	}
}

func checkServiceType(p place, s *corev1.ServiceSpec) {
	const notForExternalName, onlyForBalancer = "may not be set for ExternalName services", "may only be used when `type` is 'LoadBalancer'"
	if !hasClusterIP(s) {
		p.at("externalName").require(s.ExternalName != "")
		p.at("clusterIPs").forbidIf(len(s.ClusterIPs) > 0, notForExternalName)
		p.at("ipFamilies").forbidIf(len(s.IPFamilies) > 0, notForExternalName)
		p.at("ipFamilyPolicy").forbidIf(s.IPFamilyPolicy != nil, notForExternalName)
	}
	if !isBalancer(s) {
		p.at("allocateLoadBalancerNodePorts").forbidIf(s.AllocateLoadBalancerNodePorts != nil, onlyForBalancer)
		p.at("loadBalancerClass").forbidIf(s.LoadBalancerClass != nil, onlyForBalancer)
		p.at("loadBalancerSourceRanges").forbidIf(len(s.LoadBalancerSourceRanges) > 0, onlyForBalancer)
	}
	p.at("clusterIPs").item(0).invalidIf(isHeadless(s) && hasNodePorts(s), s.ClusterIP, "may not be set to 'None' for "+string(s.Type)+" services")
	p.at("externalTrafficPolicy").invalidIf(s.ExternalTrafficPolicy != "" && !reachableFromOutside(s), s.ExternalTrafficPolicy, "may only be set for externally-accessible services")
	p.at("healthCheckNodePort").invalidIf(s.HealthCheckNodePort != 0 && !hasHealthCheck(s), s.HealthCheckNodePort, "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'")
}
