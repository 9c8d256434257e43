package server_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/server"
)

func start(t *testing.T) *rest.Config {
	simulator, err := sim.New(sim.Options{})
	require.NoError(t, err)
	listening := httptest.NewServer(server.New(simulator, server.Options{Token: "secret"}))
	t.Cleanup(listening.Close)
	config := &rest.Config{Host: listening.URL, BearerToken: "secret", QPS: -1}
	config.ContentType = runtime.ContentTypeProtobuf
	return config
}

func TestATypedClientUsesEveryVerb(t *testing.T) {
	ctx := t.Context()
	deployments := kubernetes.NewForConfigOrDie(start(t)).AppsV1().Deployments("shop")
	_, err := deployments.Create(ctx, web(), metav1.CreateOptions{DryRun: []string{"All"}})
	require.NoError(t, err)
	live, err := deployments.Create(ctx, web(), metav1.CreateOptions{})
	require.NoError(t, err)
	assert.Equal(t, "server.test", live.ManagedFields[0].Manager, "the user agent names the manager")
	watcher, err := deployments.Watch(ctx, metav1.ListOptions{
		ResourceVersion: live.ResourceVersion,
		FieldSelector:   "metadata.name=web",
	})
	require.NoError(t, err)
	defer watcher.Stop()

	live.Status.Replicas = 1
	live, err = deployments.UpdateStatus(ctx, live, metav1.UpdateOptions{})
	require.NoError(t, err)
	scale, err := deployments.GetScale(ctx, "web", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, "app=web", scale.Status.Selector)
	scale.Spec.Replicas = 4
	_, err = deployments.UpdateScale(ctx, "web", scale, metav1.UpdateOptions{})
	require.NoError(t, err)
	_, err = deployments.Update(ctx, live, metav1.UpdateOptions{})
	require.True(t, apierrors.IsConflict(err))
	for patchType, patch := range map[types.PatchType]string{
		types.MergePatchType: `{"spec": {"paused": true}}`,
		types.JSONPatchType:  `[{"op": "add", "path": "/spec/minReadySeconds", "value": 3}]`,
		types.StrategicMergePatchType: `{"spec": {"template": {"spec": {"containers": [{"name": "more", "image": ` +
			`"i"}]}}}}`,
		types.ApplyYAMLPatchType: "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: " +
			"{strategy: {type: Recreate, rollingUpdate: {k8s_io__value: unset}}}",
	} {
		options := metav1.PatchOptions{FieldManager: "patcher"}
		if patchType == types.ApplyYAMLPatchType {
			options.Force = new(true)
		}
		live, err = deployments.Patch(ctx, "web", patchType, []byte(patch), options)
		require.NoError(t, err, patchType)
	}
	assert.Equal(t, []any{int32(4), true, int32(3), 2, true}, []any{
		*live.Spec.Replicas, live.Spec.Paused, live.Spec.MinReadySeconds,
		len(live.Spec.Template.Spec.Containers),
		live.Spec.Strategy.RollingUpdate == nil,
	})

	require.True(t, apierrors.IsConflict(deployments.Delete(ctx, "web", *metav1.NewPreconditionDeleteOptions("other"))))
	require.NoError(t, deployments.Delete(ctx, "web", metav1.DeleteOptions{DryRun: []string{"All"}}))
	require.NoError(t, deployments.Delete(ctx, "web", metav1.DeleteOptions{}))
	for range 6 {
		require.Equal(t, watch.Modified, (<-watcher.ResultChan()).Type)
	}
	assert.Equal(t, watch.Deleted, (<-watcher.ResultChan()).Type)
}

func TestConcurrentWritersLoseNoUpdate(t *testing.T) {
	config, ctx := start(t), t.Context()
	configMaps := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("default")
	_, err := configMaps.Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "tally"},
		Data:       map[string]string{"marks": ""},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	patient := retry.DefaultRetry
	patient.Steps = 1000
	var group sync.WaitGroup
	for range 30 {
		group.Go(func() {
			assert.NoError(t, retry.RetryOnConflict(patient, func() error {
				tally, err := configMaps.Get(ctx, "tally", metav1.GetOptions{})
				if err == nil {
					tally.Data["marks"] += "|"
					_, err = configMaps.Update(ctx, tally, metav1.UpdateOptions{})
				}
				return err
			}))
		})
	}
	group.Wait()
	tally, err := configMaps.Get(ctx, "tally", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Len(t, tally.Data["marks"], 30)

	partial, err := metadata.NewForConfigOrDie(config).Resource(
		corev1.SchemeGroupVersion.WithResource("configmaps")).List(ctx, metav1.ListOptions{})
	require.NoError(t, err)
	assert.Equal(t, tally.UID, partial.Items[0].UID)
}

func TestDiscoveryAndOpenAPI(t *testing.T) {
	client := kubernetes.NewForConfigOrDie(start(t)).Discovery()
	groups, lists, err := client.ServerGroupsAndResources()
	require.NoError(t, err)
	assert.Len(t, lists, len(groups)+1, "autoscaling has two versions")
	paths, err := client.OpenAPIV3().Paths()
	require.NoError(t, err)
	apps, err := paths["apis/apps/v1"].Schema(runtime.ContentTypeJSON)
	require.NoError(t, err)
	assert.Contains(t, string(apps), "io.k8s.api.core.v1.PodSpec")
	legacy, err := client.OpenAPISchema()
	require.NoError(t, err)
	assert.NotEmpty(t, legacy.GetPaths().GetPath())
}

func TestWhatFailsGetsAStatus(t *testing.T) {
	const configMaps = "/api/v1/namespaces/default/configmaps"
	host := start(t).Host
	for _, c := range []struct {
		method, path, header, body string
		code                       int
	}{
		{"GET", "/version", "Authorization: ", "", 401},
		{"GET", "/version", "Authorization: Bearer wrong", "", 401},
		{"POST", configMaps, "", strings.Repeat(" ", 3<<20+1), 413},
		{"POST", configMaps, "", "{", 400},
		{"POST", configMaps, "", "", 400},
		{"POST", configMaps, "", `{"kind": "Secret"}`, 400},
		{"POST", configMaps, "", `{"metadata": {"name": "a", "namespace": "other"}}`, 400},
		{"POST", configMaps + "?fieldValidation=Strict", "", `{"metadata": {"name": "a"}, "dta": {}}`, 400},
		{"POST", configMaps + "?dryRun=Some", "", "{}", 422},
		{"POST", configMaps, "Content-Type: text/csv", "a,b", 415},
		{"POST", configMaps, "Content-Type: " + runtime.ContentTypeProtobuf, "junk", 400},
		{"PUT", configMaps, "", "", 405},
		{"GET", configMaps, "Accept: text/html", "", 406},
		{"GET", configMaps + "?fieldSelector=data.a%3Db", "", "", 400},
		{"GET", configMaps + "?labelSelector=%3D%3D", "", "", 400},
		{"GET", configMaps + "?continue=junk", "", "", 400},
		{"GET", configMaps + "?watch=1&resourceVersion=junk", "", "", 400},
		{"GET", "/api/v1/namespaces/default/pods/a/log", "", "", 404},
		{"GET", "/apis/example.com/v1/things", "", "", 404},
		{"GET", "/metrics", "", "", 404},
	} {
		request, err := http.NewRequestWithContext(t.Context(), c.method, host+c.path, strings.NewReader(c.body))
		require.NoError(t, err)
		request.Header.Set("Authorization", "Bearer secret")
		if name, value, ok := strings.Cut(c.header, ": "); ok {
			request.Header.Set(name, value)
		}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, errors.Join(err, response.Body.Close()))
		var status metav1.Status
		require.NoError(t, json.Unmarshal(body, &status))
		assert.Equal(t, []any{c.code, int32(c.code), "Status"}, []any{
			response.StatusCode, status.Code, status.Kind,
		}, "%s %s: %s", c.method, c.path, body)
	}
}
