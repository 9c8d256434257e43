package testcluster

import (
	"context"
	"flag"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
)

var wholeCluster = flag.String("whole-cluster", "",
	"the kubeconfig of a throwaway cluster on loopback that has controllers and two Nodes, in place of a new one")

// Whole starts a cluster for one test: a server, its controllers, a scheduler, and two Nodes whose kubelet is a model.
func Whole(t *testing.T) *rest.Config {
	t.Helper()
	if *wholeCluster != "" {
		config := configFrom(t, *wholeCluster)
		require.True(t, strings.HasPrefix(config.Host, "https://127.0.0.1:"), "%s is not on loopback", config.Host)
		return config
	}
	folder := startWithAllPlugins(t)
	_, err := script("control-plane", "controllers", folder)
	require.NoError(t, err)
	config := configFrom(t, filepath.Join(folder, "kubeconfig"))
	k := kubelet{kubernetes.NewForConfigOrDie(config)}
	k.register(t, "node-a")
	k.register(t, "node-b")
	go wait.UntilWithContext(t.Context(), k.tendPods, 300*time.Millisecond)
	return config
}

// A kubelet runs nothing. It starts a Pod once the Secrets of its variables and the ConfigMaps of its volumes are
// there.
type kubelet struct{ client kubernetes.Interface }

func (k kubelet) register(t *testing.T, name string) {
	room := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("64"),
		corev1.ResourceMemory: resource.MustParse("256Gi"),
		corev1.ResourcePods:   resource.MustParse("1000"),
	}
	node, err := k.client.CoreV1().Nodes().Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Status:     corev1.NodeStatus{Capacity: room, Allocatable: room},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = k.client.CoreV1().Nodes().Patch(t.Context(), node.Name, "application/merge-patch+json",
		[]byte(`{"spec": {"taints": null}}`), metav1.PatchOptions{})
	require.NoError(t, err)
}

// tendPods leaves what fails to the next round.
func (k kubelet) tendPods(ctx context.Context) {
	scheduled, err := k.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName!="})
	if err != nil {
		return
	}
	for _, pod := range scheduled.Items {
		pods := k.client.CoreV1().Pods(pod.Namespace)
		if pod.DeletionTimestamp != nil {
			_ = pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
		} else if pod.Status.Phase == corev1.PodPending && k.hasSecrets(ctx, &pod) && k.hasConfigMaps(ctx, &pod) {
			_, _ = pods.UpdateStatus(ctx, started(&pod), metav1.UpdateOptions{})
		}
	}
}

func started(pod *corev1.Pod) *corev1.Pod {
	pod.Status.Phase = corev1.PodSucceeded
	if pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		pod.Status.Phase = corev1.PodRunning
		pod.Status.Conditions = append(pod.Status.Conditions,
			corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
	}
	return pod
}

func (k kubelet) hasSecrets(ctx context.Context, pod *corev1.Pod) bool {
	return !slices.ContainsFunc(pod.Spec.Containers[0].Env, func(variable corev1.EnvVar) bool {
		from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{}).SecretKeyRef
		if from == nil || ptr.Deref(from.Optional, false) {
			return false
		}
		secret, err := k.client.CoreV1().Secrets(pod.Namespace).Get(ctx, from.Name, metav1.GetOptions{})
		return err != nil || secret.Data[from.Key] == nil
	})
}

func (k kubelet) hasConfigMaps(ctx context.Context, pod *corev1.Pod) bool {
	return !slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		from := volume.ConfigMap
		if from == nil || ptr.Deref(from.Optional, false) {
			return false
		}
		found, err := k.client.CoreV1().ConfigMaps(pod.Namespace).Get(ctx, from.Name, metav1.GetOptions{})
		lacks := func(item corev1.KeyToPath) bool { return found.Data[item.Key] == "" }
		return err != nil || slices.ContainsFunc(from.Items, lacks)
	})
}
