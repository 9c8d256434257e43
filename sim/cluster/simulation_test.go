package cluster_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/server"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

// A controller, or any other client, is planned by giving it the simulation's configuration.
func ExampleSimulate() {
	ctx := context.Background()
	stock, _ := sim.New(sim.Options{Bootstrap: true}) // It stands for the real cluster.
	listening := httptest.NewServer(server.New(stock, server.Options{}))
	defer listening.Close()

	simulation, _ := cluster.Simulate(ctx, &rest.Config{Host: listening.URL}, cluster.SimulationOptions{})
	services := kubernetes.NewForConfigOrDie(simulation.Config()).CoreV1().Services("default")
	_ = services.Delete(ctx, "kubernetes", metav1.DeleteOptions{})

	prediction, _ := simulation.Predict(ctx, cluster.PredictionOptions{})
	fmt.Println(prediction.Changes[0].Target, prediction.Changes[0].Outcome)
	_, err := stock.Get(ctx, corev1.SchemeGroupVersion.WithKind("Service"), "default", "kubernetes", sim.GetOptions{})
	fmt.Println("still there:", err == nil)
	// Output:
	// Service default/kubernetes deleted
	// still there: true
}

func TestASimulationOfADumpNeedsNoCluster(t *testing.T) {
	w := testplan.Simulated(t)
	live := w.Stock.Apply("ci", fixture.Settings("a: v"))
	run := w.Simulate(cluster.SimulationOptions{})
	assert.ErrorIs(t, run.Predict(false).Err, plan.ErrNotContacted)
	run.Client.Apply("ci", fixture.Settings("a: w"))
	assert.Equal(t, w.Stock.Namespace, run.Offline().Cluster.Namespace())

	byKubectl := testplan.SimulateDump(t, w.Stock.Namespace, testplan.Documents(live))
	assert.Equal(t, live, byKubectl.Client.Get(live))
	_, err := plan.FromDump(testplan.Documents(fixture.Settings("")))
	assert.ErrorIs(t, err, plan.ErrNoOwners)
}

func TestASimulationMasksTheSecretsThatItHasMet(t *testing.T) {
	run := testplan.Simulated(t).Simulate(cluster.SimulationOptions{})
	run.Client.Apply("ci", fixture.Secret("stringData: {password: hunter-two}"))
	assert.NotContains(t, run.Simulation.Mask("the password is hunter-two"), "hunter-two")

	_, err := run.Offline().Cluster.Dump(plan.DumpOptions{})
	assert.ErrorContains(t, err, "reads a dump already")
}

func TestAGetWithoutANameIsRefused(t *testing.T) {
	client, err := cluster.New(testcluster.Stock(t).Config())
	require.NoError(t, err)
	_, err = client.Get(t.Context(), "configmap", "default", "")
	assert.ErrorContains(t, err, "the name is missing")
}
