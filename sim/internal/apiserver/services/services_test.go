package services_test

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/testing/harness"
)

func spec(service api.Object, field string) any { return jsonvalue.At(service, "spec", field) }

func TestNoTwoServicesShareAnAddressOrAPort(t *testing.T) {
	h := harness.Start(t, sim.Options{ServiceCIDRs: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/29")},
		NodePorts: "1-2"})
	const exposed = "type: NodePort, ports: [{port: 80}]"
	first := h.Must(sim.Create, fixture.Service("a", exposed))
	second := h.Must(sim.Apply, fixture.Service("b", exposed))
	assert.NotEqual(t, spec(first, "clusterIP"), spec(second, "clusterIP"))
	h.Fails(sim.Create, fixture.Service("c", exposed), "range is full")
	h.Fails(sim.Create, fixture.Service("c", "type: NodePort, ports: [{port: 80, nodePort: 1}]"), "already allocated")
	h.Fails(sim.Create, fixture.Service("c", fmt.Sprint("ports: [{port: 80}], clusterIP: ", spec(first, "clusterIP"))),
		"already allocated")
	h.Must(sim.Delete, first)
	h.Create(fixture.Service("c", exposed))
}

func TestWhatIsOutsideTheRangesIsRefusedUnlessTheyAreUnknown(t *testing.T) {
	outside := fixture.Service("web", "type: NodePort, clusterIP: 192.0.2.1, ports: [{port: 80, nodePort: 99}]")
	known := harness.Start(t, sim.Options{})
	known.Fails(sim.Create, outside, "does not match the current range")
	known.Fails(sim.Create, jsonvalue.With(outside, nil, "spec", "clusterIP"), "not in the valid range")
	result, err := harness.Start(t, sim.Options{UnknownServiceRanges: true}).Try(sim.Create, outside)
	require.NoError(t, err)
	assert.Len(t, result.Warnings, 2)
}

func TestAClustersOwnRangesAreUsed(t *testing.T) {
	h := harness.Start(t, sim.Options{})
	h.Create(fixture.Named("networking.k8s.io/v1", "ServiceCIDR", "kubernetes",
		"spec: {cidrs: [10.7.0.0/24, 'fd07::/112']}"))
	dual := h.Must(sim.Create, fixture.Service("web", "ipFamilyPolicy: RequireDualStack, ports: [{port: 80}]"))
	assert.Regexp(t, `^\[10\.7\.0\.\d+ fd07::`, fmt.Sprint(spec(dual, "clusterIPs")))
	h.Create(fixture.Service("asked", "clusterIP: 10.7.0.5, ports: [{port: 80}]"))
}
