package services

import (
	"context"
	"fmt"
	"hash/crc32"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/warning"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

var (
	exampleIPv6  = netip.MustParsePrefix("fd00::/112")
	serviceCIDRs = networkingv1.Resource("servicecidrs")
	services     = corev1.Resource("services")
)

// An allocation chooses for one write. Nothing is held until the Service is stored,
// and the store refuses that if another has taken the same in the meantime.
type allocation struct {
	ctx    context.Context
	store  *storage.Store
	ranges registry.Ranges
	// seed follows from the Service's name, so that runs repeat.
	seed   int
	chosen []string
}

func newAllocation(ctx context.Context, name string) *allocation {
	t := storage.TransactionFrom(ctx)
	key := storage.Key{Resource: services, Namespace: apirequest.NamespaceValue(ctx), Name: name}
	ranges := registry.ClusterFrom(ctx).Ranges()
	ranges.CIDRs = cidrsFor(t, key, ranges.CIDRs)
	seed := int(crc32.ChecksumIEEE([]byte(key.Namespace+"/"+name)) >> 1)
	return &allocation{ctx: ctx, store: t.Store, ranges: ranges, seed: seed}
}

// cidrsFor prefers the cluster's own ServiceCIDR to the configured ranges.
func cidrsFor(t *storage.Transaction, service storage.Key, configured []netip.Prefix) []netip.Prefix {
	if primary := t.Store.Get(storage.Key{Resource: serviceCIDRs, Name: "kubernetes"}); primary != nil {
		if ranges := rangesOf(primary); ranges != nil {
			return ranges
		}
	}
	live := t.Get(service)
	cameWithIPv6 := live != nil && live.Reserves != nil &&
		slices.Contains(jsonvalue.ListAt(live.Content, "spec", "ipFamilies"), any("IPv6"))
	if cameWithIPv6 && len(configured) == 1 && configured[0].Addr().Is4() {
		return []netip.Prefix{configured[0], exampleIPv6}
	}
	return configured
}

func rangesOf(serviceCIDR *storage.Record) (ranges []netip.Prefix) {
	for _, cidr := range jsonvalue.ListAt(serviceCIDR.Content, "spec", "cidrs") {
		if parsed, err := netip.ParsePrefix(jsonvalue.TextAt(cidr)); err == nil {
			ranges = append(ranges, parsed)
		}
	}
	return ranges
}

func (a *allocation) isTaken(what string) bool {
	return slices.Contains(a.chosen, what) || a.store.IsReserved(what)
}

func (a *allocation) take(what string) bool {
	if a.isTaken(what) {
		return false
	}
	a.chosen = append(a.chosen, what)
	return true
}

// takeWanted is take for what a Service has asked for, which a Service that has not been read yet may hold.
func (a *allocation) takeWanted(what string) bool {
	a.store.Has(services, "")
	return a.take(what)
}

func (a *allocation) warn(format string, args ...any) {
	warning.AddWarning(a.ctx, "", fmt.Sprintf(format, args...))
}
