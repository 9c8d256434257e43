package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

const asPlanner = " --as system:serviceaccount:$NS:planner "

// installExample applies a file of examples/shop for the world's namespace.
func (w *world) installExample(name string) {
	text := strings.ReplaceAll(string(fixture.File("examples/shop/"+name)), "shop", w.stock.Namespace)
	var objects []api.Object
	for _, object := range fixture.Objects(text) {
		objects = append(objects, object.Object)
	}
	w.stock.Install(objects...)
}

func TestTheDocumentedRolePlansAnOrdinaryChart(t *testing.T) {
	storyWithTools(t, func(w *world) {
		w.installExample("planner.yaml")
		group := w.stock.Namespace + ".example.com"
		w.stock.Install(fixture.CRD(group, fixture.Version("v1", "")))
		w.chart(withEnv("A"), fixture.Secret(""), fixture.Widget(group+"/v1", ""),
			fixture.Service("web", "type: NodePort, ports: [{port: 80, nodePort: 30080}]"),
			fixture.Named("rbac.authorization.k8s.io/v1", "ClusterRole", "shop-reader", ""))
		planned := w.must("ssa-sim plan" + asPlanner + "-- " + install)
		assert.Contains(w, planned, "Plan: 5 created. It passes.")
		assert.NotContains(w, planned, "could not be read")
		planned = w.must("ssa-sim plan" + asPlanner + "-- helm install shop chart -n $NS-new --create-namespace")
		assert.Contains(w, planned, "Plan: 6 created. It passes.")
	})
}

func TestTheDocumentedRoleMakesDryRunsAndNoWrite(t *testing.T) {
	storyWithTools(t, func(w *world) {
		w.installExample("planner.yaml")
		w.installExample("dry-runner.yaml")
		w.stock.Apply("helm", fixture.Settings("a: v"))
		w.chart(withEnv("A"), fixture.Secret(""))
		planned := w.must("ssa-sim plan --server-dry-run" + asPlanner + "-- " + install)
		assert.Contains(w, planned, "Plan: 2 created. It passes.")
		assert.NotContains(w, planned, "which was forbidden")
		assert.Len(w, w.objects(), 1)
		w.write("app.yaml", fixture.Settings("b: v"))
		for _, write := range []string{
			"create configmap more", "apply --server-side -f app.yaml", "delete configmap settings",
		} {
			w.must("kubectl -n $NS" + asPlanner + write + " --dry-run=server")
			assert.Contains(w, w.exits(1, "kubectl -n $NS"+asPlanner+write), "the planner may only make dry runs")
		}
	})
}

func TestTheCommandsOwnImpersonationNamesTheDeployer(t *testing.T) {
	storyWithTools(t, func(w *world) {
		w.stock.As(w.config, "ann", `{apiGroups: [""], resources: [configmaps], verbs: [get, list]}`)
		w.write("app.yaml", fixture.Settings(""))
		const apply = "kubectl apply -f app.yaml -n $NS"
		w.predictsCommand(apply + " --as ann")
		assert.Contains(w, w.exits(1, "ssa-sim plan --deployer ann -- "+apply), `cannot create resource "configmaps"`)
		w.stock.Apply("other", fixture.Settings("a: v"))
		w.must("ssa-sim plan --as ann -- " + apply)
	})
}
