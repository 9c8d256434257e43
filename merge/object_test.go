package merge_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/typed"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

func deploymentType() *typed.Type {
	t, _ := builtin.Schemas().Type(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	return t
}

func deploymentWith(spec string) *unstructured.Unstructured {
	return fixture.Object("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: " + spec)
}

func ExampleApplyObject() {
	live, _ := merge.ApplyObject(deploymentType(), &appsv1.Deployment{}, deploymentWith("{replicas: 3}"),
		merge.Options{Manager: "autoscaler"})
	fmt.Println(*live.(*appsv1.Deployment).Spec.Replicas)

	_, err := merge.ApplyObject(deploymentType(), live, deploymentWith("{replicas: 1}"), merge.Options{Manager: "helm"})
	var refusal *merge.ConflictError
	if errors.As(err, &refusal) {
		fmt.Println(refusal.Conflicts[0].Manager, refusal.Conflicts[0].Field())
	}
	// Output:
	// 3
	// autoscaler .spec.replicas
}

func applyAll(t *testing.T, specsByManager ...string) *appsv1.Deployment {
	var live runtime.Object = &appsv1.Deployment{}
	for step := range slices.Chunk(specsByManager, 2) {
		var err error
		live, err = merge.ApplyObject(deploymentType(), live, deploymentWith(step[1]), merge.Options{Manager: step[0]})
		require.NoError(t, err)
	}
	return live.(*appsv1.Deployment)
}

func TestApplyObjectSharesWhatItLeavesAlone(t *testing.T) {
	live := applyAll(t, "a", "{template: {spec: {containers: [{name: app}]}}}", "b", "{replicas: 1}")
	config := deploymentWith("{replicas: 2}")
	result, err := merge.ApplyObject(deploymentType(), live, config, merge.Options{Manager: "b"})
	require.NoError(t, err)
	after := result.(*appsv1.Deployment)
	require.Equal(t, []int32{1, 2}, []int32{*live.Spec.Replicas, *after.Spec.Replicas})
	require.Same(t, &live.Spec.Template.Spec.Containers[0], &after.Spec.Template.Spec.Containers[0])
	require.Same(t, live.ManagedFields[0].FieldsV1, after.ManagedFields[0].FieldsV1)
}

func TestApplyObjectPrunesAndUnsets(t *testing.T) {
	live := applyAll(t,
		"a", "{paused: true, minReadySeconds: 5}",
		"b", "{replicas: 1}",
		"a", "{unset_k8s_io__minReadySeconds: true}")
	require.Equal(t, appsv1.DeploymentSpec{Replicas: ptr.To(int32(1))}, live.Spec)
	require.JSONEq(t, `{"f:spec":{"f:minReadySeconds":{}}}`, fixture.TextOf(live.ManagedFields[0].FieldsV1))
}

func TestApplyObjectRefusesALiveFaultThatTheConfigurationDoesNotName(t *testing.T) {
	live := applyAll(t, "a", "{replicas: 2}")
	require.NoError(t, json.Unmarshal([]byte(`{"schedulingGroup": {}}`), &live.Spec.Template.Spec))
	if reflect.ValueOf(live.Spec.Template.Spec).IsZero() {
		t.Skip("the Go types of this k8s.io/api are no newer than the schema")
	}
	_, err := merge.ApplyObject(deploymentType(), live, deploymentWith("{replicas: 2}"), merge.Options{Manager: "a"})
	require.ErrorContains(t, err, ".spec.template.spec.schedulingGroup: field not declared in schema")
}

func TestApplyObjectRefusesWhatIsNoObjectOfTheType(t *testing.T) {
	malformed := applyAll(t, "a", "{replicas: 2}")
	require.NoError(t, malformed.ManagedFields[0].FieldsV1.UnmarshalJSON([]byte(`{"f:spec":{"f:replicas":1}}`)))
	for want, live := range map[string]runtime.Object{
		"a <nil>, must point":             nil,
		"a *v1.Deployment, must point":    (*appsv1.Deployment)(nil),
		"a *v1.DeploymentList, must":      &appsv1.DeploymentList{},
		"the live object is of /v1":       &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}},
		"failed to decode managed fields": malformed,
	} {
		_, err := merge.ApplyObject(deploymentType(), live, deploymentWith("{replicas: 1}"), merge.Options{})
		require.ErrorContains(t, err, want)
	}
}

func TestAServersConflictParsesIntoOurs(t *testing.T) {
	const spec = `{replicas: %d, template: {metadata: {labels: {a.b/c: v%[1]d}},
		spec: {containers: [{name: app, ports: [{containerPort: 80, hostPort: %[1]d}]}]}}}`
	live := applyAll(t, `a "b"`, fmt.Sprintf(spec, 1), "c", "{replicas: 1}")
	live.ManagedFields[1].Operation = metav1.ManagedFieldsOperationUpdate
	live.ManagedFields[1].Subresource = "scale"
	_, err := merge.ApplyObject(deploymentType(), live, deploymentWith(fmt.Sprintf(spec, 2)), merge.Options{})
	ours, _ := merge.ParseConflict(err, nil, nil)
	require.Len(t, ours.Conflicts, 4)
	received := fmt.Errorf("applying: %w", &apierrors.StatusError{ErrStatus: ours.Status()})

	bySchema, ok := merge.ParseConflict(received, deploymentType(), nil)
	require.True(t, ok)
	byObject, ok := merge.ParseConflict(received, nil, live)
	require.True(t, ok)
	for i, want := range ours.Conflicts {
		for _, got := range []merge.Conflict{bySchema.Conflicts[i], byObject.Conflicts[i]} {
			require.True(t, want.Path.Equals(got.Path), "%v", got.Path)
			got.Path = want.Path
			require.Equal(t, want, got)
		}
	}

	_, ok = merge.ParseConflict(received, nil, nil)
	require.False(t, ok, "nothing says where the label's key ends")
	_, ok = merge.ParseConflict(apierrors.NewConflict(schema.GroupResource{}, "web", errors.New("stale")), nil, live)
	require.False(t, ok)
}
