package main

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/config"

	"github.com/ssa-sim/ssa-sim/applyconfig"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/owners/ownerstest"
	"github.com/ssa-sim/ssa-sim/sim/simtest"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/tracker"
	"github.com/ssa-sim/ssa-sim/transport"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	os.Exit(testcluster.Run(m))
}

func example(name string) *unstructured.Unstructured {
	return fixture.Object(string(fixture.File("examples/embedding/" + name)))
}

// crd is what `ssa-sim crd embed` makes of the example's CRD.
func crd(t *testing.T) map[string]any {
	deployment, err := builtin.Schemas().Type(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	require.NoError(t, err)
	template := marker.Template{At: ".spec.deploymentTemplates", From: deployment, FromPath: ".spec"}
	embedded, err := marker.Embed(example("manager.crd.yaml").Object, template)
	require.NoError(t, err)
	return embedded
}

func TestOnTheSimulator(t *testing.T) {
	file := filepath.Join(t.TempDir(), "crd.yaml")
	require.NoError(t, os.WriteFile(file, []byte(fixture.JSON(crd(t))), 0o600))
	testOperator(t, simtest.Start(t, file))
}

func TestOnARealServer(t *testing.T) { testOperator(t, testcluster.Config(t)) }

func testOperator(t *testing.T, cluster *rest.Config) {
	user := testcluster.NewClient(t, cluster)
	user.Apply("helm", example("deployment.yaml").Object)
	storeMarkers(t, cluster, user)

	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() {
		stopped <- run(ctx, cluster, ctrl.Options{Controller: config.Controller{SkipNameValidation: new(true)}})
	}()
	defer func() {
		cancel()
		require.NoError(t, <-stopped)
	}()

	reader, err := client.New(cluster, client.Options{})
	require.NoError(t, err)
	const app = `.spec.template.spec.containers[name="app"]`
	web := &appsv1.Deployment{}
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		require.NoError(t, reader.Get(ctx, client.ObjectKey{Namespace: user.Namespace, Name: "web"}, web))
		claims, err := applyconfig.Claims(web, fieldManager)
		require.NoError(t, err)
		require.Contains(t, claims, app+".livenessProbe")
	}, time.Minute, 20*time.Millisecond)

	ownerstest.Claimed(t, web, app+`.env[name="DEBUG"]`, fieldManager)
	ownerstest.Claimed(t, web, app+".resources.limits.cpu", fieldManager)
	ownerstest.Claimed(t, web, `.spec.template.metadata.finalizers[="example.com/hold"]`, fieldManager)
	ownerstest.Owned(t, web, app+".image", "helm")
	require.EqualValues(t, 1, *web.Spec.Replicas, "an unset field gets its default")

	original := applyconfig.FromContent(user.In(example("deployment.yaml").Object))
	err = reader.Apply(ctx, original, client.FieldOwner("helm"))
	refusal, ok := merge.ParseConflict(err, nil, web)
	require.True(t, ok, "%v", err)
	require.Len(t, refusal.Conflicts, 7)
	require.Equal(t, fieldManager, refusal.Conflicts[0].Manager)
}

// warnings fail a test.
type warnings struct{ t *testing.T }

func (w warnings) HandleWarningHeader(_ int, _, text string) { w.t.Errorf("warning: %s", text) }

// storeMarkers does through the transport what an operator does to its own CRD and its own resource.
func storeMarkers(t *testing.T, cluster *rest.Config, user *testcluster.Client) {
	cluster = rest.CopyConfig(cluster)
	cluster.WarningHandler = warnings{t}
	cluster.Wrap(transport.Wrapper(transport.Options{}))
	utilruntime.Must(apiextensionsv1.AddToScheme(scheme.Scheme))
	c, err := client.New(cluster, client.Options{})
	require.NoError(t, err)
	definition := crd(t)
	require.NoError(t, c.Apply(t.Context(), applyconfig.FromContent(definition), client.FieldOwner("user")))
	user.Settle(definition)

	wanted := user.In(example("manager.yaml").Object)
	verbatim, err := applyconfig.Verbatim(applyconfig.FromContent(wanted))
	require.NoError(t, err)
	require.NoError(t, c.Apply(t.Context(), verbatim, client.FieldOwner("user")))

	parent := &MultiDeploymentManager{}
	require.NoError(t, c.Get(t.Context(), client.ObjectKey{Namespace: user.Namespace, Name: "shop"}, parent))
	parent.Finalizers = []string{"example.com/hold"}
	require.NoError(t, c.Update(t.Context(), parent.DeepCopyObject().(client.Object)))
	require.Equal(t, wanted["spec"], user.Get(wanted)["spec"])

	contradiction := fixture.Merged(wanted, `metadata: {name: both},
		spec: {deploymentTemplates: [{name: web, replicas: 2, unset_k8s_io__replicas: true}]}`)
	require.True(t, apierrors.IsInvalid(c.Create(t.Context(), &unstructured.Unstructured{Object: contradiction})))
}

func TestOnAFakeClient(t *testing.T) {
	objects := tracker.New(scheme.Scheme, nil)
	apply := func(_ context.Context, _ client.WithWatch, c runtime.ApplyConfiguration, o ...client.ApplyOption) error {
		return tracker.Apply(objects, c, *new(client.ApplyOptions).ApplyOptions(o).AsPatchOptions())
	}
	c := fake.NewClientBuilder().WithObjectTracker(objects).WithReturnManagedFields().
		WithInterceptorFuncs(interceptor.Funcs{Apply: apply}).Build()
	helms := func() *applyconfig.Request {
		return applyconfig.FromContent(example("deployment.yaml").Object).WithNamespace("shop")
	}
	require.NoError(t, c.Apply(t.Context(), helms(), client.FieldOwner("helm")))
	const probe = `.spec.template.spec.containers[name="app"].livenessProbe`
	unset, err := applyconfig.Unset(appsv1ac.Deployment("web", "shop"), probe)
	require.NoError(t, err)
	require.NoError(t, c.Apply(t.Context(), unset, client.FieldOwner(fieldManager), client.ForceOwnership))

	web := &appsv1.Deployment{}
	require.NoError(t, c.Get(t.Context(), client.ObjectKey{Namespace: "shop", Name: "web"}, web))
	ownerstest.Claimed(t, web, probe, fieldManager)
	require.True(t, apierrors.IsConflict(c.Apply(t.Context(), helms(), client.FieldOwner("helm"))))
}
