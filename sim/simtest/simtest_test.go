package simtest_test

import (
	"fmt"
	"os"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/simtest"
)

func named(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func TestEachTestHasItsOwnCluster(t *testing.T) {
	for i := range 4 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			client := kubernetes.NewForConfigOrDie(simtest.Start(t, "testdata"))
			_, err := client.CoreV1().ConfigMaps("default").Create(t.Context(), named("same"), metav1.CreateOptions{})
			require.NoError(t, err)
			_, err = client.CoreV1().ConfigMaps("missing").Create(t.Context(), named("same"), metav1.CreateOptions{})
			require.True(t, apierrors.IsNotFound(err), err)
			served, err := client.Discovery().ServerResourcesForGroupVersion("example.com/v1")
			require.NoError(t, err)
			assert.Equal(t, "widgets", served.APIResources[0].Name)
		})
	}
}

func TestFaultsInVirtualTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := simtest.New(t, simtest.Options{})
		configMaps := kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1().ConfigMaps("default")
		start := time.Now()
		watcher, err := configMaps.Watch(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		defer watcher.Stop()

		remove := cluster.Inject(simtest.Fault{Verb: "create", Delay: time.Hour, LoseReply: true})
		_, err = configMaps.Create(t.Context(), named("lost"), metav1.CreateOptions{})
		require.ErrorContains(t, err, "the connection broke")
		added := (<-watcher.ResultChan()).Object.(*corev1.ConfigMap)
		assert.Equal(t, time.Hour, added.CreationTimestamp.Sub(start))

		remove()
		_, err = configMaps.Create(t.Context(), named("lost"), metav1.CreateOptions{})
		require.True(t, apierrors.IsAlreadyExists(err), err)

		cluster.ExpireWatches()
		last := <-watcher.ResultChan()
		assert.Equal(t, watch.Error, last.Type)
		assert.True(t, apierrors.IsResourceExpired(apierrors.FromObject(last.Object)))
	})
}

func TestControllersRunByOption(t *testing.T) {
	for _, on := range []bool{false, true} {
		cluster := simtest.New(t, simtest.Options{Simulator: sim.Options{GarbageCollection: on, ReadyWorkloads: on}})
		client := kubernetes.NewForConfigOrDie(cluster.Config())
		ctx := t.Context()
		_, err := client.CoreV1().Namespaces().Create(ctx,
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}, metav1.CreateOptions{})
		require.NoError(t, err)
		labels := map[string]string{"app": "web"}
		owner, err := client.AppsV1().Deployments("shop").Create(ctx, &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: "web"},
			Spec: appsv1.DeploymentSpec{
				Selector: &metav1.LabelSelector{MatchLabels: labels},
				Template: corev1.PodTemplateSpec{
					ObjectMeta: metav1.ObjectMeta{Labels: labels},
					Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "a", Image: "i"}}},
				},
			},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
		owner, err = client.AppsV1().Deployments("shop").Get(ctx, owner.Name, metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, on, owner.Status.ReadyReplicas == 1)

		owned := named("owned")
		owned.OwnerReferences = []metav1.OwnerReference{
			{APIVersion: "apps/v1", Kind: "Deployment", Name: "web", UID: owner.UID},
		}
		_, err = client.CoreV1().ConfigMaps("shop").Create(ctx, owned, metav1.CreateOptions{})
		require.NoError(t, err)
		for policy, goes := range map[metav1.DeletionPropagation]bool{
			metav1.DeletePropagationBackground: on,
			metav1.DeletePropagationForeground: on,
			metav1.DeletePropagationOrphan:     false,
		} {
			fork := kubernetes.NewForConfigOrDie(cluster.Fork(t).Config())
			require.NoError(t,
				fork.AppsV1().Deployments("shop").Delete(ctx, "web", metav1.DeleteOptions{PropagationPolicy: &policy}))
			_, err = fork.CoreV1().ConfigMaps("shop").Get(ctx, "owned", metav1.GetOptions{})
			assert.Equal(t, goes, apierrors.IsNotFound(err), policy)
			_, err = fork.AppsV1().Deployments("shop").Get(ctx, "web", metav1.GetOptions{})
			assert.Equal(t, on || policy == metav1.DeletePropagationBackground, apierrors.IsNotFound(err), policy)
		}

		require.NoError(t, client.CoreV1().Namespaces().Delete(ctx, "shop", metav1.DeleteOptions{}))
		_, err = client.CoreV1().Namespaces().Get(ctx, "shop", metav1.GetOptions{})
		assert.Equal(t, on, apierrors.IsNotFound(err))
	}
}

func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		simtest.Start(b, "testdata")
	}
}

func TestAClusterIsStockUnlessMarkersAreAskedFor(t *testing.T) {
	marked := api.Wrap(fixture.Settings("debug: {k8s_io__value: unset}"))
	for _, markers := range []bool{false, true} {
		simulator := simtest.New(t, simtest.Options{Markers: markers}).Simulator()
		_, err := simulator.Do(t.Context(), sim.Request{Verb: sim.Apply, Manager: "ci", Object: marked})
		assert.Equal(t, markers, err == nil)
	}
}

func TestAKustomizationAmongCRDsIsIgnored(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, fstest.MapFS{
		"kustomization.yaml": {Data: []byte("resources: [crd.yaml]")},
		"crd.yaml":           {Data: []byte(fixture.JSON(fixture.CRD("example.com", fixture.Version("v1", ""))))},
	}))
	simulator := simtest.New(t, simtest.Options{CRDs: []string{folder}}).Simulator()
	_, err := simulator.Type(api.RefTo(fixture.Widget("example.com/v1", "")).GVK())
	assert.NoError(t, err)
}
