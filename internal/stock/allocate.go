package stock

import (
	"fmt"
	"hash/crc32"
	"net/netip"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

const (
	firstNodePort, nodePortCount = 30000, 2768
	// Addresses come from 10.0.0.0/16, past the first 256, which servers leave for people to choose.
	firstAddress, addressCount = 257, 65535 - 257
)

// An allocator hands out cluster IPs and node ports. Its choice depends on the
// Service's name, so that runs repeat.
type allocator struct {
	seed int
	// taken returns the addresses and ports of the other Services, as text.
	taken func() map[string]bool
}

func allocate(p place, service *corev1.Service, before *corev1.ServiceSpec) {
	a := allocator{seed: int(crc32.ChecksumIEEE([]byte(service.Namespace+"/"+service.Name)) >> 1), taken: sync.OnceValue(p.allocations)}
	p, s := p.at("spec"), &service.Spec
	if hasClusterIP(s) && !isHeadless(s) && before.ClusterIP == "" {
		a.clusterIP(p.at("clusterIPs"), s)
	}
	held := append(nodePorts(before), before.HealthCheckNodePort)
	for i := 0; hasNodePorts(s) && i < len(s.Ports); i++ {
		if port := &s.Ports[i]; port.NodePort != 0 && !slices.Contains(held, port.NodePort) {
			a.reserveNodePort(p.at("ports").item(i).at("nodePort"), port.NodePort)
		}
	}
	for i := 0; hasNodePorts(s) && i < len(s.Ports) && ptr.Deref(s.AllocateLoadBalancerNodePorts, true); i++ {
		// In a new Service, ports that differ only in protocol share a node port.
		twin := slices.IndexFunc(s.Ports, func(other corev1.ServicePort) bool { return other.Port == s.Ports[i].Port && other.NodePort != 0 })
		if twin >= 0 && p.old == nil {
			orValue(&s.Ports[i].NodePort, s.Ports[twin].NodePort)
		} else if s.Ports[i].NodePort == 0 {
			s.Ports[i].NodePort = a.nodePort(p.at("ports").item(i).at("nodePort"), s)
		}
	}
	if hasHealthCheck(s) && s.HealthCheckNodePort == 0 {
		s.HealthCheckNodePort = a.nodePort(p.at("healthCheckNodePort"), s)
	}
}

func (p place) allocations() map[string]bool {
	taken := map[string]bool{}
	for other := range p.write.Others {
		taken[jsonvalue.TextAt(other, "spec", "clusterIP")] = true
		taken[fmt.Sprint(jsonvalue.At(other, "spec", "healthCheckNodePort"))] = true
		for _, port := range jsonvalue.ListAt(other, "spec", "ports") {
			taken[fmt.Sprint(jsonvalue.At(port, "nodePort"))] = true
		}
	}
	return taken
}

func (a allocator) clusterIP(p place, s *corev1.ServiceSpec) {
	if s.ClusterIP != "" {
		_, err := netip.ParseAddr(s.ClusterIP)
		p.item(0).invalidIf(err != nil, s.ClusterIP, "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)")
		p.invalidIf(a.taken()[s.ClusterIP], s.ClusterIPs, "failed to allocate IP "+s.ClusterIP+": provided IP is already allocated")
		return
	}
	for i := 0; i < addressCount && len(s.ClusterIPs) == 0; i++ {
		host := firstAddress + (a.seed+i)%addressCount
		if address := fmt.Sprintf("10.0.%d.%d", host>>8, host&0xff); !a.taken()[address] {
			s.ClusterIP, s.ClusterIPs = address, []string{address}
		}
	}
	p.invalidIf(len(s.ClusterIPs) == 0, s.ClusterIPs, "failed to allocate a serviceIP: range is full")
}

func (a allocator) reserveNodePort(p place, port int32) {
	p.invalidIf(port < firstNodePort || port >= firstNodePort+nodePortCount, port, "provided port is not in the valid range. The range of valid ports is 30000-32767")
	p.invalidIf(a.taken()[strconv.Itoa(int(port))], port, "provided port is already allocated")
}

func (a allocator) nodePort(p place, s *corev1.ServiceSpec) int32 {
	for i := range nodePortCount {
		port := firstNodePort + (a.seed+i)%nodePortCount
		if !a.taken()[strconv.Itoa(port)] && !slices.Contains(nodePorts(s), int32(port)) {
			return int32(port)
		}
	}
	p.invalidIf(true, 0, "failed to allocate a nodePort: range is full")
	return 0
}
