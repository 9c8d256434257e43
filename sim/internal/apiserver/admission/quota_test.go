package admission_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/testing/harness"
)

func limit(h harness.Harness, resources string) api.Object {
	quota := fixture.Named("v1", "ResourceQuota", "q", "spec: {hard: {"+resources+": 3}}")
	h.Create(quota)
	h.SetStatus(quota, "hard: {"+resources+": 3}, used: {"+resources+": 0}")
	return quota
}

func TestAQuotaIsChargedOnlyForWhatIsStored(t *testing.T) {
	harness.EachVersion(t, sim.Options{}, func(t *testing.T, h harness.Harness) {
		quota := limit(h, "configmaps")
		h.Create(fixture.Settings(""))
		h.Fails(sim.Create, fixture.Settings(""), "already exists")
		h.Fails(sim.Create, fixture.ConfigMap("Bad_Name", "{}").Object, "is invalid")
		_, err := h.Send(sim.Request{Verb: sim.Create, DryRun: true}, fixture.ConfigMap("dry", "{}").Object)
		require.NoError(t, err)
		assert.Equal(t, "1", jsonvalue.At(h.Get(quota), "status", "used", "configmaps"))

		h.Create(fixture.ConfigMap("b", "{}").Object, fixture.ConfigMap("c", "{}").Object)
		h.Fails(sim.Create, fixture.ConfigMap("d", "{}").Object, "exceeded quota")
	})
}

func TestAQuotaIsRefundedWhenTheStorageRefuses(t *testing.T) {
	h := harness.Start(t, sim.Options{})
	h.Create(fixture.CRD("example.com", fixture.Version("v1", "size: {type: string}")))
	quota := limit(h, "count/widgets.example.com")
	h.Fails(sim.Create, fixture.Widget("example.com/v1", "size: "+strings.Repeat("x", 1_800_000)), "too large")
	assert.Equal(t, "0", jsonvalue.At(h.Get(quota), "status", "used", "count/widgets.example.com"))
}

func TestEveryKindCanBeCreatedBesideAQuota(t *testing.T) {
	harness.EachVersion(t, sim.Options{}, func(_ *testing.T, h harness.Harness) {
		limit(h, "pods")
		for _, object := range h.EveryKind() {
			h.Fork().Must(sim.Apply, object)
		}
	})
}
