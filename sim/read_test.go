package sim_test

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
)

func TestReadsOfADeployment(t *testing.T) {
	h := start(t, sim.Options{})
	web := h.must(sim.Apply, api.Wrap(fixture.Deployment("", "", "replicas: 3"))).Object
	kind := web.GroupVersionKind()

	scale, err := h.Get(t.Context(), kind, "", web.GetName(), sim.GetOptions{Subresource: "scale"})
	require.NoError(t, err)
	assert.EqualValues(t, 3, jsonvalue.At(scale.Object, "spec", "replicas"))

	table, err := h.Table(kind, []unstructured.Unstructured{*web})
	require.NoError(t, err)
	assert.Equal(t, []any{web.GetName(), "0/3"}, table.Rows[0].Cells[:2])

	scaled, err := h.Do(t.Context(), sim.Request{
		Verb:        sim.Patch,
		Subresource: "scale",
		Object:      api.Wrap(fixture.Deployment("", "", "replicas: 5")),
	})
	require.NoError(t, err)
	assert.EqualValues(t, 5, jsonvalue.At(scaled.Response.Object, "spec", "replicas"))
}

func TestDefaultStoresNothing(t *testing.T) {
	h := start(t, sim.Options{})
	defaulted, err := h.Default(api.Wrap(fixture.Deployment("", "", "")))
	require.NoError(t, err)
	assert.Equal(t, "RollingUpdate", jsonvalue.At(defaulted.Object, "spec", "strategy", "type"))
	_, err = h.Get(t.Context(), defaulted.GroupVersionKind(), "", defaulted.GetName(), sim.GetOptions{})
	assert.True(t, apierrors.IsNotFound(err))
}

func TestDiscoveryHasWhatResourcesLeavesOut(t *testing.T) {
	h := start(t, sim.Options{})
	pods, found := h.Resource(schema.GroupVersionResource{Version: "v1", Resource: "pods"})
	require.True(t, found)
	assert.Contains(t, h.Resources(), pods)
	_, found = h.Resource(schema.GroupVersionResource{Version: "v2", Resource: "pods"})
	assert.False(t, found)

	isStatus := func(r metav1.APIResource) bool { return r.Name == "pods/status" }
	assert.True(t, slices.ContainsFunc(h.Discovery()[0].APIResources, isStatus))
	assert.False(t, slices.ContainsFunc(h.Resources(), isStatus))
}

func TestABootstrappedClusterHasItsRolesAndCollectsGarbage(t *testing.T) {
	h := start(t, sim.Options{Bootstrap: true, GarbageCollection: true})
	for group, allowed := range map[string]bool{user.SystemPrivilegedGroup: true, user.AllAuthenticated: false} {
		decision, _, err := h.Authorize(t.Context(), authorizer.AttributesRecord{
			User:            &user.DefaultInfo{Name: "somebody", Groups: []string{group}},
			Verb:            "get",
			Resource:        "secrets",
			ResourceRequest: true,
		})
		require.NoError(t, err)
		assert.Equal(t, allowed, decision == authorizer.DecisionAllow, group)
	}

	owner := h.must(sim.Create, fixture.ConfigMap("owner", "{}")).Object
	dependent := fixture.ConfigMap("dependent", "{}")
	dependent.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, configMaps)})
	h.must(sim.Create, dependent)
	affected := h.must(sim.Delete, owner).Affected
	require.Len(t, affected, 1)
	assert.Equal(t, "dependent", affected[0].GetName())
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, options := range map[string]sim.Options{
		"at least 8 addresses":  {ServiceCIDRs: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/31")}},
		`the node ports "many"`: {NodePorts: "many"},
		"schema 1":              {Schemas: [][]byte{[]byte("{")}},
		"Imaginary":             {AdmissionPlugins: []string{"Imaginary"}},
	} {
		_, err := sim.New(options)
		assert.ErrorContains(t, err, want)
	}
}
