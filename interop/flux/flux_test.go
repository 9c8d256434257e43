package flux

import (
	"os"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/normalize"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Run(m)) }

const prefix = "kustomize.toolkit.fluxcd.io/"

// controllersOptions are those that kustomize-controller gives the library.
var controllersOptions = ssa.ApplyOptions{
	ExclusionSelector:    map[string]string{prefix + "reconcile": "disabled", prefix + "ssa": "ignore"},
	ForceSelector:        map[string]string{prefix + "force": "enabled"},
	WaitInterval:         100 * time.Millisecond,
	WaitTimeout:          time.Minute,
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

// A controller calls Flux's library as kustomize-controller does, for one Kustomization.
type controller struct {
	*testing.T
	stock     *testcluster.Client
	library   *ssa.ResourceManager
	inventory []*unstructured.Unstructured
}

func (c *controller) reconcile(manifests []api.Object) error {
	var objects []*unstructured.Unstructured
	for _, manifest := range manifests {
		objects = append(objects, api.Wrap(fixture.AsRead(c, c.stock.In(manifest))))
	}
	require.NoError(c, normalize.UnstructuredList(objects))
	c.library.SetOwnerLabels(objects, "apps", c.stock.Namespace)
	applied, err := c.library.ApplyAllStaged(c.Context(), objects, controllersOptions)
	if err != nil {
		return err
	}
	stale := slices.DeleteFunc(c.inventory, func(old *unstructured.Unstructured) bool {
		isSame := func(o *unstructured.Unstructured) bool { return api.RefTo(o.Object) == api.RefTo(old.Object) }
		return slices.ContainsFunc(objects, isSame)
	})
	_, err = c.library.DeleteAll(c.Context(), stale, ssa.DeleteOptions{
		PropagationPolicy: metav1.DeletePropagationBackground,
		Inclusions:        c.library.GetOwnerLabels("apps", c.stock.Namespace),
		Exclusions:        map[string]string{prefix + "prune": "disabled", prefix + "reconcile": "disabled"},
	})
	c.inventory = objects
	entries := []any{}
	for _, entry := range applied.Entries {
		entries = append(entries, api.Object{"id": entry.ObjMetadata.String(), "v": path.Base(entry.GroupVersion)})
	}
	kustomization := fixture.Named("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", "spec: {prune: true}")
	c.stock.Apply("test", jsonvalue.With(kustomization, entries, "status", "inventory", "entries"))
	return err
}

// A change takes a Kustomization from one revision to the next.
type change struct {
	before, after []api.Object
	// meanwhile is what others do between the two.
	meanwhile func(*testcluster.Client)
}

func (c *controller) state(manifests []api.Object) testplan.State {
	var objects []api.Object
	for _, manifest := range manifests {
		if live := c.stock.Get(manifest); live != nil {
			objects = append(objects, live)
		}
	}
	return testplan.StateOf(objects...)
}

func TestThePlanPredictsFlux(t *testing.T) {
	config := testcluster.WithAllPlugins(t)
	kustomizations := fixture.SchemalessCRD("kustomize.toolkit.fluxcd.io", "v1", "Kustomization")
	testcluster.NewClient(t, config).Install(kustomizations)
	c, err := client.New(config, client.Options{})
	require.NoError(t, err)
	owner := ssa.Owner{Field: "kustomize-controller", Group: "kustomize.toolkit.fluxcd.io"}
	library := ssa.NewResourceManager(c, polling.NewStatusPoller(c, c.RESTMapper(), polling.Options{}), owner)
	for name, change := range changes() {
		t.Run(name, func(t *testing.T) {
			w := testplan.New(t, config)
			w.Stock.Apply("test", fixture.Named("v1", "ServiceAccount", "default", ""))
			flux := &controller{T: t, stock: w.Stock, library: library}
			options := plan.Options{
				Tool:        "flux",
				Application: w.Stock.Namespace + "/apps",
				Namespace:   w.Stock.Namespace,
			}
			options.Report.ShowSecrets = true
			all := slices.Concat(change.before, change.after)
			predict := func(manifests []api.Object) {
				planned := w.Plan(options, manifests...)
				require.NoError(t, planned.Err)
				want := planned.After(flux.state(all))
				err := flux.reconcile(manifests)
				assert.Equal(t, err != nil, planned.Prediction.Tally.Failed(), "%v: %v", planned.Outcomes(), err)
				assert.Equal(t, flux.state(all), want)
			}
			if change.before != nil {
				predict(change.before)
			}
			if change.meanwhile != nil {
				change.meanwhile(w.Stock)
			}
			predict(change.after)
			predict(change.after)
		})
	}
}
