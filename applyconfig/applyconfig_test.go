package applyconfig_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/applyconfig"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/typed"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

func ExampleUnset() {
	config := appsv1ac.Deployment("web", "default").WithSpec(appsv1ac.DeploymentSpec().WithPaused(true))
	request, _ := applyconfig.Unset(config, ".spec.replicas")
	// With controller-runtime: c.Apply(ctx, request, client.FieldOwner("operator"))
	// With the dynamic client: deployments.Apply(ctx, "web", request.Unstructured(), options)
	fmt.Println(request.Unstructured().Object["spec"])

	_, err := applyconfig.Unset(config, ".spec.replica")
	fmt.Println(err)
	// Output:
	// map[paused:true unset_k8s_io__replicas:true]
	// cannot unset .spec.replica: .spec has no field "replica"; the nearest is "replicas"
}

func apply[T runtime.Object](t *testing.T, live T, request *applyconfig.Request) T {
	schema, err := builtin.Schemas().Type(request.Unstructured().GroupVersionKind())
	require.NoError(t, err)
	result, err := merge.ApplyObject(schema, live, request.Unstructured(), merge.Options{Manager: "operator"})
	require.NoError(t, err)
	return result.(T)
}

func TestClaimsOutlastExtractingAndApplyingAgain(t *testing.T) {
	const (
		label = ".metadata.labels.example.com/debug"
		probe = `.spec.containers[name="app"].livenessProbe`
		proxy = `.spec.containers[name="proxy"]`
	)
	app := corev1ac.Container().WithName("app").WithImage("app:1")
	request, err := applyconfig.Unset(corev1ac.Pod("web", "default").WithSpec(corev1ac.PodSpec().WithContainers(app)),
		label, probe, proxy, ".spec.hostname")
	require.NoError(t, err)
	live := apply(t, &corev1.Pod{}, request)
	again := func(change func(*corev1ac.PodApplyConfiguration)) []string {
		config, err := corev1ac.ExtractPod(live, "operator")
		require.NoError(t, err)
		change(config)
		request, err := applyconfig.KeepClaims(config, live, "operator")
		require.NoError(t, err)
		live = apply(t, live, request)
		claims, err := applyconfig.Claims(live, "operator")
		require.NoError(t, err)
		return claims
	}

	claims := again(func(pod *corev1ac.PodApplyConfiguration) { pod.Spec.Containers[0].WithImage("app:2") })
	require.ElementsMatch(t, []string{label, probe, proxy, ".spec.hostname"}, claims)

	claims = again(func(pod *corev1ac.PodApplyConfiguration) { pod.Spec.WithHostname("web") })
	require.ElementsMatch(t, []string{label, probe, proxy}, claims)
	require.Equal(t, "web", live.Spec.Hostname)

	claims = again(func(pod *corev1ac.PodApplyConfiguration) { pod.Spec.Containers = nil })
	require.ElementsMatch(t, []string{label, proxy}, claims)
	require.Empty(t, live.Spec.Containers)
}

func TestStringDataIsNoClaim(t *testing.T) {
	request, err := applyconfig.Unset(corev1ac.Secret("a", "default").WithStringData(map[string]string{"k": "v"}),
		".data.old")
	require.NoError(t, err)
	live := apply(t, &corev1.Secret{}, request)
	live.TypeMeta, live.StringData, live.Data = metav1.TypeMeta{}, nil, map[string][]byte{"k": []byte("v")}
	claims, err := applyconfig.Claims(live, "operator")
	require.NoError(t, err)
	require.Equal(t, []string{".data.old"}, claims)

	request, err = applyconfig.KeepClaims(corev1ac.Secret("a", "default").WithStringData(map[string]string{"old": "v"}),
		live, "operator")
	require.NoError(t, err)
	require.NotContains(t, request.Unstructured().Object, "data")
}

func TestWhatCannotBeKnownIsAnError(t *testing.T) {
	_, err := applyconfig.Claims(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "1"}}, "operator")
	require.ErrorContains(t, err, "no managedFields")
	_, err = applyconfig.KeepClaims(corev1ac.Pod("a", "b"), (*corev1.Pod)(nil), "operator")
	require.ErrorContains(t, err, "nil")
	_, err = applyconfig.Unset(nil, ".spec")
	require.ErrorContains(t, err, "nil")
}

func TestACustomResourceNeedsItsSchema(t *testing.T) {
	config := applyconfig.FromContent(fixture.Map("{apiVersion: example.com/v1, kind: MultiDeploymentManager}"))
	_, err := applyconfig.Unset(config, ".spec")
	require.ErrorIs(t, err, typed.ErrUnknownKind)

	schemas, err := typed.Load(fixture.File("examples/embedding/manager.crd.yaml"))
	require.NoError(t, err)
	request, err := applyconfig.Editor{Schemas: schemas}.Unset(config, `.spec.deploymentTemplates[name="web"]`)
	require.NoError(t, err)
	body, err := json.Marshal(request)
	require.NoError(t, err)
	require.Contains(t, string(body), `"deploymentTemplates":[{"name":"web","unset_k8s_io":true}]`)

	require.NoError(t, json.Unmarshal([]byte(`{"apiVersion":"v1","kind":"Node","metadata":{"name":"a"}}`), request))
	got := []*string{request.GetAPIVersion(), request.GetKind(), request.GetName(), request.GetNamespace()}
	require.Equal(t, []*string{ptr.To("v1"), ptr.To("Node"), ptr.To("a"), nil}, got)
}

func TestUnsetRefusesWhatAnApplyWould(t *testing.T) {
	const pod = ".spec.template.spec"
	for _, path := range []string{
		".metadata.name", ".metadata", ".kind", pod + `.containers[name="app"].name`,
		".spec.strategy.rollingUpdate.maxSurge.x", ".spec.selector.matchLabels",
	} {
		_, err := applyconfig.Unset(appsv1ac.Deployment("web", "default"), path)
		require.Error(t, err, path)
	}
}

func TestKeepClaimsGivesBackWhatWasApplied(t *testing.T) {
	spec := appsv1ac.DeploymentSpec().WithPaused(false).WithMinReadySeconds(3)
	const probe = `.spec.template.spec.containers[name="app"].livenessProbe`
	applied, err := applyconfig.Unset(appsv1ac.Deployment("web", "default").WithSpec(spec), ".spec.replicas", probe)
	require.NoError(t, err)
	live := &appsv1.Deployment{}
	live.Spec.Template.Spec.Containers = []corev1.Container{{Name: "app"}}
	live = apply(t, live, applied)
	live.Spec.Replicas = ptr.To[int32](1) // A server's default.

	extracted, err := appsv1ac.ExtractDeployment(live, "operator")
	require.NoError(t, err)
	kept, err := applyconfig.KeepClaims(extracted, live, "operator", ".spec.replicas")
	require.NoError(t, err)
	require.Equal(t, applied.Unstructured(), kept.Unstructured())
}
