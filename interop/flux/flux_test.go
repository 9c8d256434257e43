package flux

import (
	"os"
	"testing"

	"github.com/fluxcd/pkg/ssa"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Run(m)) }

const prefix = "kustomize.toolkit.fluxcd.io/"

// controllersOptions are those that kustomize-controller gives the library.
var controllersOptions = ssa.ApplyOptions{
	ExclusionSelector:    map[string]string{prefix + "reconcile": "disabled", prefix + "ssa": "ignore"},
	IfNotPresentSelector: map[string]string{prefix + "ssa": "IfNotPresent"},
	Cleanup: ssa.ApplyCleanupOptions{
		Annotations: []string{corev1.LastAppliedConfigAnnotation},
		Exclusions:  map[string]string{prefix + "ssa": "merge"},
		FieldManagers: []ssa.FieldManager{
			{Name: "kubectl", OperationType: metav1.ManagedFieldsOperationApply},
			{Name: "kubectl", OperationType: metav1.ManagedFieldsOperationUpdate},
			{Name: "before-first-apply", OperationType: metav1.ManagedFieldsOperationUpdate},
			{Name: "kustomize-controller", OperationType: metav1.ManagedFieldsOperationUpdate},
		},
	},
}

func document(t *testing.T, object *unstructured.Unstructured) []plan.Document {
	encoded, err := object.MarshalJSON()
	require.NoError(t, err)
	return []plan.Document{{Place: object.GetName(), JSON: encoded}}
}

func TestThePlanPredictsFlux(t *testing.T) {
	c, err := client.New(testcluster.Config(t), client.Options{})
	require.NoError(t, err)
	flux := ssa.NewResourceManager(c, nil, ssa.Owner{
		Field: "kustomize-controller",
		Group: "kustomize.toolkit.fluxcd.io",
	})
	for name, annotations := range map[string]map[string]string{
		"plain": nil, "merge": {prefix + "ssa": "merge"}, "ignore": {prefix + "ssa": "ignore"},
		"present": {prefix + "ssa": "IfNotPresent"}, "disabled": {prefix + "reconcile": "disabled"},
	} {
		t.Run(name, func(t *testing.T) {
			live := fixture.ConfigMap(name, "{mode: fast, legacy: a}")
			wanted := fixture.ConfigMap(name, "{mode: slow, theirs: c}")
			live.SetNamespace("default")
			live.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: "{}"})
			require.NoError(t, c.Create(t.Context(), live, client.FieldOwner("kubectl-client-side-apply")))
			for manager, patch := range map[string]string{
				"kubectl-edit": `{"data": {"debug": "on"}}`,
				"operator":     `{"data": {"theirs": "b", "kept": "b"}}`,
			} {
				require.NoError(t, c.Patch(t.Context(), live, client.RawPatch(types.MergePatchType, []byte(patch)),
					client.FieldOwner(manager)))
			}
			wanted.SetNamespace("default")
			wanted.SetAnnotations(annotations)
			dumped, err := plan.FromDump(document(t, live))
			require.NoError(t, err)
			prediction, err := plan.Run(t.Context(), document(t, wanted), dumped, plan.Options{Tool: "flux", Application: "apps"})
			require.NoError(t, err)
			predicted := prediction.Changes[0]
			require.NoError(t, predicted.Err)

			flux.SetOwnerLabels([]*unstructured.Unstructured{wanted}, "apps", "flux-system")
			_, err = flux.Apply(t.Context(), wanted, controllersOptions)
			require.NoError(t, err)
			require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(live), live))
			assert.Equal(t, live.Object["data"], predicted.Object.Object["data"])
			assert.Equal(t, live.GetLabels(), predicted.Object.GetLabels())
			assert.Equal(t, live.GetAnnotations(), predicted.Object.GetAnnotations())
			assert.True(t, fieldset.SameOwnership(live.Object, predicted.Object.Object), "real %v\npredicted %v",
				live.GetManagedFields(), predicted.Object.GetManagedFields())
		})
	}
}
