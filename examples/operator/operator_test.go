package main

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"

	"github.com/ssa-sim/ssa-sim/applyconfig"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/owners/ownerstest"
	"github.com/ssa-sim/ssa-sim/sim/simtest"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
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
	testOperator(t, simtest.Start(t))
}

func TestOnARealServer(t *testing.T) { testOperator(t, testcluster.Config(t)) }

func testOperator(t *testing.T, cluster *rest.Config) {
	user := testcluster.NewClient(t, cluster)
	user.Install(crd(t))
	user.Apply("helm", example("deployment.yaml").Object)
	user.Apply("user", example("manager.yaml").Object)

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
