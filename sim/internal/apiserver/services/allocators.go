package services

import (
	"net"
	"net/netip"
	"slices"
	"strconv"

	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/registry/core/service/ipallocator"
	"k8s.io/kubernetes/pkg/registry/core/service/portallocator"
)

// Upstream's storage asks these for an address or a port. Nothing is held before a Service is stored, so there is
// nothing to release, to list or to try out.

// An addressAllocator is an ipallocator.Interface for one range.
type addressAllocator struct {
	*allocation
	cidr netip.Prefix
}

// keptAddresses is how many of a range's first addresses a server keeps for those who ask for them.
const keptAddresses = 257

func familyOf(cidr netip.Prefix) core.IPFamily {
	if cidr.Addr().Is4() {
		return core.IPv4Protocol
	}
	return core.IPv6Protocol
}

func (a addressAllocator) Allocate(ip net.IP) error {
	address, _ := netip.ParseAddr(ip.String()) // Validation has parsed it.
	if !a.inRange(address) {
		if !a.ranges.Unknown || a.store.Has(serviceCIDRs, "") {
			return ipallocator.ErrMismatchedNetwork
		}
		a.warn("the cluster IP %v must be in the cluster's range, which is not known", ip)
	}
	if !a.takeWanted(ip.String()) {
		return ipallocator.ErrAllocated
	}
	return nil
}

// inRange also looks in the ranges that were added to the cluster's first.
func (a addressAllocator) inRange(address netip.Addr) bool {
	for record := range a.store.List(serviceCIDRs, "") {
		if slices.ContainsFunc(rangesOf(record), func(cidr netip.Prefix) bool { return cidr.Contains(address) }) {
			return true
		}
	}
	return a.cidr.Contains(address) && address != a.cidr.Addr()
}

func (a addressAllocator) AllocateNext() (net.IP, error) {
	hostBits := min(a.cidr.Addr().BitLen()-a.cidr.Bits(), 16)
	size := 1<<hostBits - 1
	first := min(keptAddresses, size/16+1)
	for i := range size - first {
		host := first + (a.seed+i)%(size-first)
		address := a.cidr.Masked().Addr().AsSlice()
		address[len(address)-2] |= byte(host >> 8)
		address[len(address)-1] |= byte(host)
		if a.take(net.IP(address).String()) {
			return address, nil
		}
	}
	return nil, ipallocator.ErrFull
}

func (a addressAllocator) CIDR() net.IPNet {
	return net.IPNet{IP: a.cidr.Addr().AsSlice(), Mask: net.CIDRMask(a.cidr.Bits(), a.cidr.Addr().BitLen())}
}

func (a addressAllocator) IPFamily() core.IPFamily       { return familyOf(a.cidr) }
func (a addressAllocator) Has(ip net.IP) bool            { return a.isTaken(ip.String()) }
func (a addressAllocator) DryRun() ipallocator.Interface { return a }
func (addressAllocator) Release(net.IP) error            { return nil }
func (addressAllocator) ForEach(func(net.IP))            {}
func (addressAllocator) Destroy()                        {}
func (addressAllocator) EnableMetrics()                  {}

// A portAllocator is a portallocator.Interface.
type portAllocator struct{ *allocation }

func (p portAllocator) Allocate(port int) error {
	if !p.ranges.Ports.Contains(port) {
		if !p.ranges.Unknown {
			return &portallocator.ErrNotInRange{ValidPorts: p.ranges.Ports.String()}
		}
		p.warn("the node port %d is outside %s, and is refused unless the cluster has another range", port,
			p.ranges.Ports.String())
	}
	if !p.takeWanted(strconv.Itoa(port)) {
		return portallocator.ErrAllocated
	}
	return nil
}

func (p portAllocator) AllocateNext() (int, error) {
	for i := range p.ranges.Ports.Size {
		port := p.ranges.Ports.Base + (p.seed+i)%p.ranges.Ports.Size
		if p.take(strconv.Itoa(port)) {
			return port, nil
		}
	}
	return 0, portallocator.ErrFull
}

func (p portAllocator) Has(port int) bool { return p.isTaken(strconv.Itoa(port)) }
func (portAllocator) Release(int) error   { return nil }
func (portAllocator) ForEach(func(int))   {}
func (portAllocator) Destroy()            {}
func (portAllocator) EnableMetrics()      {}
