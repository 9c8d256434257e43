package sim_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	clientfeatures "k8s.io/client-go/features"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
)

func fixedClock() time.Time { return time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC) }

func TestGeneratedNamesDoNotCollide(t *testing.T) {
	names := func() map[string]bool {
		h := start(t, sim.Options{Clock: fixedClock})
		seen := map[string]bool{}
		for range 3000 {
			seen[h.must(sim.Create, fixture.Object(
				"{apiVersion: v1, kind: ConfigMap, metadata: {generateName: a-}}")).Object.GetName()] = true
		}
		return seen
	}
	first := names()
	assert.Len(t, first, 3000)
	assert.Equal(t, first, names(), "runs must repeat")
}

func TestWhatUpstreamTakesFromTheWallClockRepeats(t *testing.T) {
	run := func() (objects []*unstructured.Unstructured) {
		h := start(t, sim.Options{Clock: fixedClock})
		for _, object := range append(everyKind(t), fixture.Object(converted)) {
			object.SetFinalizers([]string{"example.com/hold"})
			objects = append(objects, h.must(sim.Apply, object).Object, h.must(sim.Delete, object).Object)
			h = start(t, sim.Options{Clock: fixedClock})
		}
		return objects
	}
	first := run()
	assert.Equal(t, first, run())
	encoded, err := json.Marshal(first)
	require.NoError(t, err)
	assert.NotContains(t, string(encoded), time.Now().UTC().Format("2006-01-02T15"))
}

func gadgets(plural string) *unstructured.Unstructured {
	return fixture.Object(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		metadata: {name: %s.example.com}, spec: {group: example.com, scope: Cluster,
  names: {kind: Gadget, plural: %[1]s}, versions: [{name: v1, served: true, storage: true,
	schema: {openAPIV3Schema: {type: object, properties: {%[1]s: {type: string}}}}}]}}`, plural))
}

func TestASecondCRDOfAKindWaitsForTheFirstWhichWaitsForItsObjects(t *testing.T) {
	h := start(t, sim.Options{})
	h.must(sim.Create, gadgets("gadgets"))
	assert.Contains(t, fmt.Sprint(h.must(sim.Create, gadgets("gizmos")).Object.Object["status"]), "ListKindConflict")
	held := fixture.Object(
		"{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a, finalizers: [example.com/hold]}, gadgets: x}")
	h.must(sim.Apply, held)
	require.NotNil(t, h.must(sim.Delete, gadgets("gadgets")).Object)
	_, err := h.Do(t.Context(), sim.Request{
		Verb:   sim.Create,
		Object: fixture.Object("{apiVersion: example.com/v1, kind: Gadget, metadata: {name: b}}"),
	})
	require.ErrorContains(t, err, "terminating")
	held.SetFinalizers(nil)
	assert.NotNil(t, h.must(sim.Apply, held).Previous.GetDeletionTimestamp())
	h.must(sim.Apply, fixture.Object("{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a}, gizmos: x}"))
}

func TestAnObjectTooLargeForEtcdIsRefused(t *testing.T) {
	h := start(t, sim.Options{})
	h.must(sim.Create, gadgets("gadgets"))
	big := fixture.Object("{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a}}")
	big.Object["gadgets"] = strings.Repeat("x", 1_800_000)
	_, err := h.Do(t.Context(), sim.Request{Verb: sim.Create, Object: big})
	require.EqualError(t, err, "etcdserver: request is too large")
}

func TestTheCopyLimitCountsAllCopies(t *testing.T) {
	h := start(t, sim.Options{})
	object := fixture.ConfigMap("a", "{k: "+strings.Repeat("x", 500_000)+"}")
	h.must(sim.Create, object)
	operations := strings.Repeat(`{"op": "copy", "from": "/data/k", "path": "/data/c"},`, 10) +
		`{"op": "remove", "path": "/data/c"}`
	_, err := h.Do(t.Context(), sim.Request{
		Verb:      sim.Patch,
		Object:    object,
		PatchType: types.JSONPatchType,
		Body:      []byte("[" + operations + "]"),
	})
	require.ErrorContains(t, err, "accumulated size")
}

func TestAKindThatIsGoneNamesItsReplacement(t *testing.T) {
	for object, want := range map[string]string{
		"{apiVersion: extensions/v1beta1, kind: Ingress}":                              "use networking.k8s.io/v1",
		"{apiVersion: autoscaling/v2beta2, kind: HorizontalPodAutoscaler}":             "use autoscaling/v2",
		"{apiVersion: policy/v1beta1, kind: PodSecurityPolicy}":                        "use Pod Security Admission",
		"{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicy}": "it came with Kubernetes 1.36",
	} {
		_, err := start(t, sim.Options{KubernetesVersion: "1.35"}).Do(t.Context(), sim.Request{
			Verb:   sim.Create,
			Object: fixture.Object(object),
		})
		assert.ErrorContains(t, err, want)
	}
	_, err := sim.New(sim.Options{KubernetesVersion: "1.20"})
	assert.ErrorContains(t, err, "want 1.34 to 1.37")
}

func TestTheVersionIsTheOneAskedFor(t *testing.T) {
	for _, version := range sim.KubernetesVersions() {
		assert.Equal(t, version, "1."+start(t, sim.Options{KubernetesVersion: version}).Version().Minor)
	}
}

func TestEachVersionHasItsCELLibrary(t *testing.T) {
	crd := gadgets("gadgets")
	root := jsonvalue.MapAt(jsonvalue.ListAt(crd.Object, "spec", "versions")[0], "schema", "openAPIV3Schema")
	root["x-kubernetes-validations"] = []any{map[string]any{"rule": "[2, 1].sort()[0] == 1"}}
	for version, known := range map[string]bool{"1.34": false, "1.35": true, "1.37": true} {
		_, err := start(t, sim.Options{KubernetesVersion: version}).Do(t.Context(),
			sim.Request{Verb: sim.Create, Object: crd})
		assert.Equal(t, known, err == nil, "%s: %v", version, err)
	}
}

func TestConcurrentServicesShareNoNodePort(t *testing.T) {
	h := start(t, sim.Options{})
	var group sync.WaitGroup
	var granted atomic.Int32
	for i := range 20 {
		group.Go(func() {
			service := fixture.Object(fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: s%d}, spec: "+
				"{type: NodePort, ports: [{port: 80, nodePort: 30080}]}}", i))
			if _, err := h.Do(t.Context(), sim.Request{Verb: sim.Create, Object: service}); err == nil {
				granted.Add(1)
			}
		})
	}
	group.Wait()
	assert.EqualValues(t, 1, granted.Load())
}

func TestTheImportersClientKeepsItsOwnFeatureGates(t *testing.T) {
	start(t, sim.Options{}).must(sim.Create, fixture.ConfigMap("a", "{}"))
	assert.True(t, clientfeatures.FeatureGates().Enabled(clientfeatures.WatchListClient), "it is off in 1.34")
}

func TestTheHistoryIsBoundedByBytes(t *testing.T) {
	watchFromTheFirst := func(valueSize int) watch.Event {
		h, first := start(t, sim.Options{}), ""
		for i := range 100 {
			object := fixture.ConfigMap("a", "{}")
			object.Object["data"] = map[string]any{"a": fmt.Sprint(i, strings.Repeat("x", valueSize))}
			first = cmp.Or(first, h.must(sim.Apply, object).Object.GetResourceVersion())
		}
		watcher, err := h.Watch(t.Context(), fixture.ConfigMap("a", "{}").GroupVersionKind(), "",
			metav1.ListOptions{ResourceVersion: first})
		require.NoError(t, err)
		defer watcher.Stop()
		return <-watcher.ResultChan()
	}
	assert.Equal(t, watch.Modified, watchFromTheFirst(5000).Type)
	assert.True(t, apierrors.IsResourceExpired(apierrors.FromObject(watchFromTheFirst(500_000).Object)))
}
