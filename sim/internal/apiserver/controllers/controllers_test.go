package controllers_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/testing/harness"
)

func collecting(t *testing.T) harness.Harness {
	return harness.Start(t, sim.Options{Bootstrap: true, GarbageCollection: true, ReadyWorkloads: true,
		AdmissionPlugins: []string{"StorageObjectInUseProtection"}})
}

func named(name string) api.Object { return fixture.ConfigMap(name, "{}").Object }

// ownedBy returns a ConfigMap that blocks the deletion of its owners.
func ownedBy(name string, owners ...api.Object) api.Object {
	var references []any
	for _, owner := range owners {
		references = append(references, api.Object{
			"apiVersion": "v1", "kind": "ConfigMap", "name": api.Metadata(owner, "name"),
			"uid": api.Metadata(owner, "uid"), "blockOwnerDeletion": true,
		})
	}
	return jsonvalue.With(named(name), references, "metadata", "ownerReferences")
}

func deleteWith(t *testing.T, h harness.Harness, policy metav1.DeletionPropagation, object api.Object) sim.Result {
	result, err := h.Send(sim.Request{Verb: sim.Delete, PropagationPolicy: policy}, object)
	require.NoError(t, err)
	return result
}

func TestDependentsGoAsThePolicySays(t *testing.T) {
	for policy, left := range map[metav1.DeletionPropagation][]string{
		metav1.DeletePropagationBackground: {"other", "shared"},
		metav1.DeletePropagationForeground: {"other", "shared"},
		metav1.DeletePropagationOrphan:     {"child", "grandchild", "other", "shared"},
	} {
		h := collecting(t)
		owner := h.Must(sim.Create, named("owner"))
		other := h.Must(sim.Create, named("other"))
		child := h.Must(sim.Create, ownedBy("child", owner))
		h.Create(ownedBy("grandchild", child), ownedBy("shared", owner, other))
		assert.NotEmpty(t, deleteWith(t, h, policy, owner).Affected)
		assert.Equal(t, left, h.List(owner, metav1.ListOptions{}), policy)
		assert.Len(t, jsonvalue.At(h.Get(named("shared")), "metadata", "ownerReferences"), 1)
	}
}

func TestACycleOfForegroundDeletionsEnds(t *testing.T) {
	h := collecting(t)
	a := h.Must(sim.Create, named("a"))
	h.Must(sim.Patch, ownedBy("a", h.Must(sim.Create, ownedBy("b", a))))
	deleteWith(t, h, metav1.DeletePropagationForeground, a)
	assert.Empty(t, h.List(a, metav1.ListOptions{}))
}

func TestAVolumeGoesOnceItIsNotInUse(t *testing.T) {
	h := collecting(t)
	volume := fixture.Named("v1", "PersistentVolume", "disk", "spec: {accessModes: [ReadWriteOnce], "+
		"capacity: {storage: 1Gi}, hostPath: {path: /a}, claimRef: {namespace: default, name: data}}")
	claim := fixture.VolumeClaim("volumeName: disk")
	pod := fixture.Pod("p", "nodeName: one, volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]")
	h.Create(volume, claim, pod)
	assert.NotNil(t, h.Must(sim.Delete, volume))
	assert.NotNil(t, h.Must(sim.Delete, claim))
	h.Must(sim.Delete, pod)
	assert.Nil(t, h.Get(claim))
	assert.Nil(t, h.Get(volume))
}

func TestNothingOutlivesANamespaceOrACRDThatIsDeletedUnderLoad(t *testing.T) {
	crd := fixture.CRD("example.com", fixture.Version("v1", ""))
	widget := fixture.Merged(fixture.Widget("example.com/v1", ""),
		"metadata: {name: '', generateName: w-, namespace: a}")
	home := api.NamespaceRef("a").Stub()
	h := collecting(t)
	for _, container := range slices.Repeat([]api.Object{home, crd}, 10) {
		h.Apply("test", home)
		h.Apply("test", crd)
		h.Apply("test", api.InNamespace(fixture.VolumeClaim(""), "a"))
		var writers sync.WaitGroup
		for range 4 {
			writers.Go(func() {
				for range 5 {
					_, _ = h.Try(sim.Create, widget) // It is refused once its container is going.
				}
			})
		}
		h.Must(sim.Delete, container)
		writers.Wait()
		require.Nil(t, h.Get(container))
		h.Apply("test", crd)
		require.Empty(t, h.List(widget, metav1.ListOptions{}))
	}
}

func TestWorkloadsBecomeReady(t *testing.T) {
	wanted := map[string]string{
		"DaemonSet":             `"numberReady":1`,
		"Deployment":            `"reason":"MinimumReplicasAvailable"`,
		"Job":                   `"type":"Complete"`,
		"PersistentVolumeClaim": `"phase":"Bound"`,
		"Pod":                   `"phase":"Running"`,
		"ReplicaSet":            `"readyReplicas"`,
		"StatefulSet":           `"readyReplicas"`,
	}
	for _, object := range collecting(t).EveryKind() {
		if want := wanted[api.RefTo(object).Kind]; want != "" {
			h := collecting(t) // The workloads have one selector, and would adopt each other's Pods.
			h.Create(fixture.Named("v1", "Node", "node", ""))
			h.Must(sim.Patch, fixture.Named("v1", "Node", "node", "spec: {taints: []}"))
			if api.RefTo(object).Kind == "Pod" {
				object = fixture.Pod("bare", "") // The others need Secrets, or wait at a gate.
			}
			h.Create(object)
			assert.Contains(t, fixture.JSON(h.Get(object)), want)
		}
	}
	h := collecting(t)
	balancer := fixture.Service("web", "type: LoadBalancer, ports: [{port: 80}]")
	h.Create(balancer)
	assert.NotNil(t, jsonvalue.At(h.Get(balancer), "status", "loadBalancer", "ingress"))
}

func TestASecondCRDGetsItsNamesOnceTheyAreFree(t *testing.T) {
	h := harness.Start(t, sim.Options{}).Fork()
	first := fixture.CRD("example.com", fixture.Version("v1", ""))
	second := fixture.Merged(first, "metadata: {name: gizmos.example.com}, spec: {names: {plural: gizmos}}")
	h.Create(first)
	assert.Contains(t, fixture.JSON(h.Must(sim.Create, second)), "is already in use")
	h.Must(sim.Delete, first)
	assert.Equal(t, "Widget", jsonvalue.At(h.Get(second), "status", "acceptedNames", "kind"))
}
