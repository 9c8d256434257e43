package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

func TestExecPassesTheStatusAndCleansUp(t *testing.T) {
	story(t, func(w *world) {
		w.write("app.yaml", fixture.Settings("a: v, debug: "+unset))
		w.must("ssa-sim exec -n $NS -- ssa-sim apply -f app.yaml --field-manager ci --markers off")
		assert.Equal(w, []string{"ci"}, testcluster.ManagersAt(w.stock.Get(fixture.Settings("")), ".data.debug"))
		w.exits(143, "mkdir tmp && TMPDIR=$PWD/tmp ssa-sim exec -- sh -c 'kill -TERM $PPID; exec sleep 9'")
		assert.Empty(w, w.must("ls -A tmp"))
	})
}

func TestExecWarnsOfMarkersInACreate(t *testing.T) {
	storyWithTools(t, func(w *world) {
		w.write("app.yaml", fixture.Settings(`unset_k8s_io__debug: "true"`))
		assert.Contains(w, w.exits(0, "ssa-sim exec -n $NS -- kubectl create -f app.yaml"),
			"only a server-side apply reads markers")
		assert.NotNil(w, w.data("settings"))
	})
}

func TestHelmUnsetsThroughExec(t *testing.T) {
	storyWithTools(t, func(w *world) {
		w.chart(withEnv("A"))
		w.must("helm install shop chart -n $NS && kubectl set env -n $NS deployment/web DEBUG=1")
		w.chart(fixture.Deployment("env: [{name: A, value: x}, {name: DEBUG, unset_k8s_io: true}]", "", ""))
		const upgrade = "helm upgrade shop chart -n $NS"
		assert.Contains(w, w.exits(1, "ssa-sim exec -- "+upgrade), "kubectl-set")
		w.predicts("ssa-sim plan -o json --markers both -- "+upgrade+" --force-conflicts",
			"ssa-sim exec -- "+upgrade+" --force-conflicts")
		assert.NotContains(w, w.must("kubectl get -n $NS deployment web -o jsonpath={.spec}"), "DEBUG")

		w.write("app.yaml", withEnv("DEBUG"))
		assert.Contains(w, w.exits(1, "kubectl apply --server-side -n $NS -f app.yaml"), `conflict with "helm"`)
	})
}

func TestAPlanOfManifestsPredictsHelmUnderExec(t *testing.T) {
	storyWithTools(t, func(w *world) {
		for _, more := range []string{"", ", mode: slow"} {
			w.chart(fixture.Settings(`unset_k8s_io__debug: "true"` + more))
			w.predicts("helm template shop chart | ssa-sim plan -o json -f - -n $NS --helm-release shop --markers both",
				"ssa-sim exec -- helm upgrade --install shop chart -n $NS")
		}
	})
}
