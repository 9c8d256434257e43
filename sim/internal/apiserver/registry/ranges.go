package registry

import (
	"net/netip"
	"slices"
	"strconv"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// Ranges are where Services get their cluster IPs and node ports from.
type Ranges struct {
	// CIDRs has the primary range first.
	CIDRs []netip.Prefix
	Ports utilnet.PortRange
	// Unknown grants, with a warning, whatever is asked for outside the ranges.
	Unknown bool
}

// DefaultRanges returns those of a simulator that is given none.
func DefaultRanges() Ranges {
	return Ranges{
		CIDRs: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/16")},
		Ports: utilnet.PortRange{Base: 30000, Size: 2768},
	}
}

// Excludes reports whether one of a Service's cluster IPs and node ports is outside the ranges.
func (r Ranges) Excludes(reserved []string) bool {
	return slices.ContainsFunc(reserved, func(what string) bool {
		if port, err := strconv.Atoi(what); err == nil {
			return !r.Ports.Contains(port)
		}
		address := netip.MustParseAddr(what)
		return !slices.ContainsFunc(r.CIDRs, func(cidr netip.Prefix) bool { return cidr.Contains(address) })
	})
}
