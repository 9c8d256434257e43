package conformance

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/testing/essence"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/apihttp"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/apiclient"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

func simulatorOf(t testing.TB, version string) *sim.Simulator {
	simulator, err := sim.New(sim.Options{KubernetesVersion: version})
	require.NoError(t, err)
	return simulator
}

func catalogOf(t testing.TB, version string) *mergeschema.Catalog {
	pod, err := simulatorOf(t, version).Type(corev1.SchemeGroupVersion.WithKind("Pod"))
	require.NoError(t, err)
	return (*mergeschema.Type)(pod).Catalog()
}

// manifestsServedBy returns an object of each kind that a version has.
func manifestsServedBy(t testing.TB, version string) (manifests []object) {
	simulator := simulatorOf(t, version)
	for _, o := range fixture.Objects(string(fixture.File("sim/conformance/testdata/kinds.yaml"))) {
		if _, err := simulator.Type(o.GroupVersionKind()); err == nil {
			manifests = append(manifests, o.Object)
		}
	}
	return manifests
}

func TestEveryKindHasAManifestThatApplies(t *testing.T) {
	for _, version := range sim.KubernetesVersions() {
		simulator := simulatorOf(t, version)
		applied := sets.New(api.CRDRef("").GVK()) // The recordings have these.
		for _, o := range manifestsServedBy(t, version) {
			_, err := simulator.Fork().Do(t.Context(),
				sim.Request{Verb: sim.Apply, Manager: "test", Object: api.Wrap(o)})
			require.NoError(t, err, version)
			applied.Insert(api.Wrap(o).GroupVersionKind())
		}
		for _, r := range simulator.Resources() {
			kind := apihttp.KindOf(r)
			assert.True(t, applied.Has(kind), "%v in %s", kind, version)
		}
	}
}

func TestEveryKindsLifeAgreesWithARealServer(t *testing.T) {
	config := testcluster.Config(t)
	catalog := catalogOf(t, testcluster.Version())
	for _, o := range manifestsServedBy(t, testcluster.Version()) {
		labelled := func(value string) *unstructured.Unstructured {
			return api.Wrap(jsonvalue.With(o, value, "metadata", "labels", "stage"))
		}
		requests := []sim.Request{{Verb: sim.Create, Manager: "creator", Object: api.Wrap(o)}}
		if !raced[api.Wrap(o).GetKind()] {
			requests = append(requests,
				sim.Request{Verb: sim.Apply, Manager: "applier", Object: labelled("applied")},
				sim.Request{Verb: sim.Update, Manager: "updater", Object: labelled("updated")})
		}
		if resource, _ := catalog.Resource(api.Wrap(o).GroupVersionKind()); resource.Status && len(requests) > 1 {
			status := api.Wrap(jsonvalue.With(labelled("status").Object, object{}, "status"))
			requests = append(requests,
				sim.Request{Verb: sim.Apply, Manager: "controller", Subresource: "status", Object: status, Force: true})
		}
		found, err := Compare(t.Context(), config,
			steps(append(requests, sim.Request{Verb: sim.Delete, Object: api.Wrap(o)})...))
		require.NoError(t, err)
		assert.Empty(t, found, o["kind"])
	}
}

// discovered describes each built-in resource and subresource, but for those that need a kubelet or a proxy.
func discovered(t *testing.T, config *rest.Config) (described []string) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	require.NoError(t, err)
	client.UseLegacyDiscovery = true // It keeps the order, and has the same resources.
	_, lists, err := client.ServerGroupsAndResources()
	require.NoError(t, err)
	notSimulated := regexp.MustCompile(`/(log|exec|attach|portforward|proxy)$|^componentstatuses$`)
	for _, list := range lists {
		for _, r := range list.APIResources {
			if !notSimulated.MatchString(r.Name) && !strings.Contains(list.GroupVersion, "example.") {
				slices.Sort(r.Verbs)
				r.StorageVersionHash = "" // It describes etcd.
				described = append(described, fmt.Sprint(list.GroupVersion, " ", string(mustEncode(r))))
			}
		}
	}
	return described
}

func TestDiscoveryAgreesWithARealServer(t *testing.T) {
	theirs := discovered(t, testcluster.Config(t))
	ours := discovered(t, testcluster.Stock(t).Config())
	assert.Empty(t, sets.List(sets.New(theirs...).Difference(sets.New(ours...))), "only the server has these")
	assert.Empty(t, sets.List(sets.New(ours...).Difference(sets.New(theirs...))), "only the simulator has these")
	versionsOf := func(described []string) (versions []string) {
		for _, line := range described {
			versions = append(versions, strings.Fields(line)[0])
		}
		return slices.Compact(versions)
	}
	assert.Equal(t, versionsOf(theirs), versionsOf(ours))
}

func TestOpenAPIAgreesWithARealServer(t *testing.T) {
	read := func(config *rest.Config) *mergeschema.Catalog {
		cluster, err := apiclient.NewCluster(config)
		require.NoError(t, err)
		documents, err := cluster.Server.OpenAPI(t.Context())
		require.NoError(t, err)
		for _, document := range documents {
			mergeschema.DropDescriptions(document)
		}
		catalog, err := mergeschema.Load(nil, documents...)
		require.NoError(t, err)
		return catalog
	}
	theirs := read(testcluster.Config(t))
	ours := read(testcluster.Stock(t).Config())
	for _, manifest := range manifestsServedBy(t, testcluster.Version()) {
		want, _ := theirs.Resource(api.Wrap(manifest).GroupVersionKind())
		got, _ := ours.Resource(want.GVK())
		require.Equal(t, want, got)
		for name, definition := range mergeschema.Closure([]string{want.Definition}, theirs.Definition) {
			served, _ := ours.Definition(name)
			assert.Empty(t, essence.Differences(name, definition, served))
		}
	}
}
