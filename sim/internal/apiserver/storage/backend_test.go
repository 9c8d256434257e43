package storage_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/testing/harness"
)

// The backend is beneath upstream's storages, so these tests go through them.

func TestADryRunAndAnIdleWriteStoreNothing(t *testing.T) {
	h := harness.Start(t, sim.Options{})
	created := h.Must(sim.Apply, fixture.Settings("a: v"))
	assert.Equal(t, created, h.Must(sim.Apply, fixture.Settings("a: v")))
	for _, verb := range []sim.Verb{sim.Patch, sim.Delete} {
		_, err := h.Send(sim.Request{Verb: verb, DryRun: true}, fixture.Settings("a: w"))
		require.NoError(t, err)
	}
	assert.Equal(t, created, h.Get(created))
	h.Must(sim.Delete, created)
	assert.Nil(t, h.Get(created))
}

func TestEtcdsRefusalsAreGiven(t *testing.T) {
	h := harness.Start(t, sim.Options{})
	created := h.Must(sim.Create, fixture.Pod("p", "nodeName: one"))
	h.Fails(sim.Create, fixture.Pod("p", ""), "already exists")
	h.Fails(sim.Create, fixture.Merged(fixture.Pod("q", ""), "metadata: {resourceVersion: '5'}"), "should not be set")
	h.Fails(sim.Create, fixture.Deployment("args: ["+strings.Repeat("x", 1_800_000)+"]", "", ""), "too large")
	h.Must(sim.Patch, fixture.Merged(api.RefTo(created).Stub(), "metadata: {labels: {a: b}}"))
	h.Fails(sim.Update, created, "has been modified")
	assert.Equal(t, []string{"p"}, h.List(created, metav1.ListOptions{FieldSelector: "spec.nodeName=one"}))
}

func TestRBACsStoragesListTheBindings(t *testing.T) {
	h := harness.Start(t, sim.Options{Bootstrap: true})
	role := fixture.Named("rbac.authorization.k8s.io/v1", "Role", "r",
		`rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]`)
	_, err := h.Send(sim.Request{Verb: sim.Create, User: authenticationv1.UserInfo{Username: "guest"}}, role)
	assert.ErrorContains(t, err, "permissions not currently held")
}
