package builtin_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/builtin"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/release"
	"github.com/ssa-sim/ssa-sim/sim/internal/testing/harness"
)

// upstreamDiscovery returns what Kubernetes' source says that a server serves with every API turned on.
func upstreamDiscovery(t *testing.T) (all apidiscoveryv2.APIGroupDiscoveryList, core metav1.APIResourceList) {
	folder, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "k8s.io/kubernetes").Output()
	require.NoError(t, err)
	read := func(name string) []byte {
		text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(folder)), "api", "discovery", name))
		require.NoError(t, err)
		return text
	}
	require.NoError(t, json.Unmarshal(read("aggregated_v2.json"), &all))
	require.NoError(t, json.Unmarshal(read("api__v1.json"), &core))
	return all, core
}

func TestTheGroupsAndTheCoreStoragesAreUpstreams(t *testing.T) {
	all, core := upstreamDiscovery(t)
	catalog := builtin.Of(release.All[len(release.All)-1])
	previous := 0
	for _, group := range all.Items {
		isStable := slices.ContainsFunc(group.Versions, func(v apidiscoveryv2.APIVersionDiscovery) bool {
			return v.Version == "v1"
		})
		if isStable {
			assert.True(t, builtin.HasGroup(group.Name), group.Name)
			assert.Greater(t, catalog.Rank(group.Name), previous, group.Name)
			previous = catalog.Rank(group.Name)
		}
	}

	notSimulated := regexp.MustCompile(`/(log|exec|attach|portforward|proxy)$|^componentstatuses$`)
	var want, got []string
	for _, resource := range core.APIResources {
		if !notSimulated.MatchString(resource.Name) {
			want = append(want, resource.Name)
		}
	}
	for _, resource := range harness.Start(t,
		sim.Options{KubernetesVersion: "1.37"}).Simulator.Discovery()[0].APIResources {
		got = append(got, resource.Name)
	}
	assert.ElementsMatch(t, want, got)
}

func TestFlagsTurnOnGatesAndAPIs(t *testing.T) {
	beta := fixture.Named("admissionregistration.k8s.io/v1beta1", "MutatingAdmissionPolicyBinding", "b",
		"spec: {policyName: p}")
	pod := fixture.Pod("p", "volumes: [{name: v, image: {reference: 'data:1'}}]")
	customized := harness.Start(t, sim.Options{
		FeatureGates:  map[string]bool{"ImageVolume": true, "MutatingAdmissionPolicy": true},
		RuntimeConfig: map[string]string{"api/beta": "true", "batch/v1/jobs": "false"},
	})
	usual := harness.Start(t, sim.Options{})
	for range 2 { // They take turns.
		assert.Contains(t, fixture.JSON(customized.Fork().Must(sim.Create, pod)), "data:1")
		assert.NotContains(t, fixture.JSON(usual.Fork().Must(sim.Create, pod)), "data:1")
	}
	customized.Create(beta)
	customized.Fails(sim.Create, fixture.Job("a"), "no schema")
	usual.Fails(sim.Create, beta, "no schema")

	_, err := sim.New(sim.Options{FeatureGates: map[string]bool{"Imaginary": true}})
	assert.ErrorContains(t, err, "Imaginary")
	_, err = sim.New(sim.Options{RuntimeConfig: map[string]string{"api/all": "perhaps"}})
	assert.ErrorContains(t, err, "runtime config")
}
