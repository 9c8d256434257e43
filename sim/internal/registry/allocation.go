package registry

import (
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/registry/core/service/ipallocator"
	"k8s.io/kubernetes/pkg/registry/core/service/portallocator"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/sim/internal/storage"
)

const (
	firstNodePort, nodePortCount = 30000, 2768
	// A server keeps the first addresses of a range for those who ask for them.
	keptAddresses = 257
)

var (
	defaultIPv4  = netip.MustParsePrefix("10.0.0.0/16")
	exampleIPv6  = netip.MustParsePrefix("fd00::/112")
	serviceCIDRs = networkingv1.Resource("servicecidrs")
)

func inDefaultPortRange(port int) bool {
	return port >= firstNodePort && port < firstNodePort+nodePortCount
}

func rangesOf(serviceCIDR *storage.Record) (ranges []netip.Prefix) {
	for _, cidr := range jsonvalue.ListAt(serviceCIDR.Content, "spec", "cidrs") {
		if parsed, err := netip.ParsePrefix(jsonvalue.TextAt(cidr)); err == nil {
			ranges = append(ranges, parsed)
		}
	}
	return ranges
}

// reservations returns the addresses and node ports that an object holds, if it is a Service.
func reservations(content Object) []string {
	return slices.Collect(maps.Keys(kinds.Reservations(content)))
}

// An allocation chooses for one write. Nothing is held until the Service is stored,
// and the store refuses that if another has taken the same in the meantime.
type allocation struct {
	ctx   context.Context
	store *storage.Store
	// ranges has the cluster's primary one first. If they are unknown, whatever is asked for is granted.
	ranges  []netip.Prefix
	unknown bool
	// seed follows from the Service's name, so that runs repeat.
	seed   int
	chosen []string
}

func newAllocation(ctx context.Context, name string) *allocation {
	t, namespace := storage.TransactionFrom(ctx), apirequest.NamespaceValue(ctx)
	a := &allocation{ctx: ctx, store: t.Store, unknown: clusterFrom(ctx).RangesUnknown(), seed: int(crc32.ChecksumIEEE([]byte(namespace+"/"+name)) >> 1)}
	for record := range t.Store.Latest().List(serviceCIDRs, "") {
		if record.Key.Name == "kubernetes" {
			a.ranges = append(a.ranges, rangesOf(record)...)
		}
	}
	if a.ranges != nil {
		return a
	}
	a.ranges = []netip.Prefix{defaultIPv4}
	if live := t.Get(storage.Key{Resource: corev1.Resource("services"), Namespace: namespace, Name: name}); live != nil {
		if slices.Contains(jsonvalue.ListAt(live.Content, "spec", "ipFamilies"), any("IPv6")) && live.Reserves != nil {
			a.ranges = append(a.ranges, exampleIPv6) // It was loaded from a cluster that has IPv6.
		}
	}
	return a
}

func (a *allocation) take(what string) bool {
	if slices.Contains(a.chosen, what) || a.store.Get(storage.Reservation(what)) != nil {
		return false
	}
	a.chosen = append(a.chosen, what)
	return true
}

// The interfaces that these embed are nil: the storage calls only the methods below.
type (
	addressAllocator struct {
		ipallocator.Interface
		*allocation
		cidr netip.Prefix
	}
	portAllocator struct {
		portallocator.Interface
		*allocation
	}
)

func (a addressAllocator) IPFamily() core.IPFamily {
	if a.cidr.Addr().Is4() {
		return core.IPv4Protocol
	}
	return core.IPv6Protocol
}

func (a addressAllocator) Allocate(ip net.IP) error {
	if address, _ := netip.ParseAddr(ip.String()); !a.inRange(address) {
		if !a.unknown {
			return ipallocator.ErrMismatchedNetwork
		}
		warning.AddWarning(a.ctx, "", fmt.Sprintf("the cluster IP %v must be in the cluster's range, which is not known", ip))
	}
	if !a.take(ip.String()) {
		return ipallocator.ErrAllocated
	}
	return nil
}

// inRange also looks in the ranges that were added to the cluster's first.
func (a addressAllocator) inRange(address netip.Addr) bool {
	for record := range a.store.Latest().List(serviceCIDRs, "") {
		if slices.ContainsFunc(rangesOf(record), func(cidr netip.Prefix) bool { return cidr.Contains(address) }) {
			return true
		}
	}
	return a.cidr.Contains(address) && address != a.cidr.Addr()
}

func (a addressAllocator) AllocateNext() (net.IP, error) {
	size := 1<<min(a.cidr.Addr().BitLen()-a.cidr.Bits(), 16) - 1
	first := min(keptAddresses, size/16+1)
	for i := range size - first {
		address, host := a.cidr.Masked().Addr().AsSlice(), first+(a.seed+i)%(size-first)
		address[len(address)-2] |= byte(host >> 8)
		address[len(address)-1] |= byte(host)
		if a.take(net.IP(address).String()) {
			return address, nil
		}
	}
	return nil, ipallocator.ErrFull
}

func (addressAllocator) Release(net.IP) error { return nil }

func (p portAllocator) Allocate(port int) error {
	if !inDefaultPortRange(port) {
		if !p.unknown {
			return &portallocator.ErrNotInRange{ValidPorts: "30000-32767"}
		}
		warning.AddWarning(p.ctx, "", fmt.Sprintf("the node port %d is outside 30000-32767, and is refused unless the cluster has another range", port))
	}
	if !p.take(strconv.Itoa(port)) {
		return portallocator.ErrAllocated
	}
	return nil
}

func (p portAllocator) AllocateNext() (int, error) {
	for i := range nodePortCount {
		if port := firstNodePort + (p.seed+i)%nodePortCount; p.take(strconv.Itoa(port)) {
			return port, nil
		}
	}
	return 0, portallocator.ErrFull
}

func (portAllocator) Release(int) error { return nil }

// OutsideDefaultRanges reports a Service that shows its cluster to have other ranges.
func OutsideDefaultRanges(record *storage.Record) bool {
	return slices.ContainsFunc(record.Reserves, func(what string) bool {
		if port, err := strconv.Atoi(what); err == nil {
			return !inDefaultPortRange(port)
		}
		return !defaultIPv4.Contains(netip.MustParseAddr(what))
	})
}
