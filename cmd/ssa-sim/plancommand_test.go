package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

func TestAnyProgramCanBePlannedOnceItIsTrusted(t *testing.T) {
	story(t, func(w *world) {
		w.stock.Apply("ci", fixture.Settings("a: v, b: v"))
		w.write("app.yaml", fixture.Settings("a: w"), withEnv("A"))
		assert.Contains(w, w.exits(2, "ssa-sim plan -- "+applyAsCI), "--trust-command")
		assert.Contains(w, w.exits(2, "ssa-sim plan --trust-command -- true"), "never contacted")
		assert.Contains(w, w.exits(2, "ssa-sim plan --force-conflicts -- kubectl get pods"), "is for manifests")
		assert.Contains(w, w.exits(2, "ssa-sim plan kubectl"), "goes after --")

		w.must("ssa-sim dump --trust-command -- " + applyAsCI + " >dump.yaml")
		const offline = "KUBECONFIG=none ssa-sim plan --trust-command --live dump.yaml "
		assert.Contains(w, w.exits(2, offline+"-- ssa-sim blame secret/login -n $NS"), "Plan: unknown")
		w.predicts(offline+"-o json -- "+applyAsCI, applyAsCI)
	})
}

func TestAFailingCommandIsExplainedAndMasked(t *testing.T) {
	story(t, func(w *world) {
		w.stock.Apply("other", fixture.Secret("data: {password: aHVudGVyMg==}"))
		w.write("app.yaml", fixture.Secret("data: {password: aHVudGVyMw==}"))
		const planning = "ssa-sim plan --trust-command "
		printed := w.exits(1, planning+"-- "+applyAsCI+" --show-secrets")
		assert.Contains(w, printed, ".data.password is owned by other")
		assert.Contains(w, printed, "ssa-sim exits with 1")
		assert.NotContains(w, printed, "aHVudGVy")
		assert.Contains(w, w.run(planning+"--show-output -- "+applyAsCI).stderr, "Applied: 1 in conflict")
	})
}

func TestAPlanNamesThePermissionThatItLacks(t *testing.T) {
	story(t, func(w *world) {
		w.stock.As(w.config, "reader", `{apiGroups: [""], resources: [configmaps], verbs: [get]}`)
		w.write("app.yaml", fixture.Secret(""))
		assert.Contains(w, w.exits(2, "ssa-sim plan --as reader --trust-command -- sh -c '"+applyAsCI+"; true'"),
			"the permission to get secrets in the namespace "+w.stock.Namespace+" is missing")
	})
}

func TestHelmIsPlannedWithItsHooksAndWaits(t *testing.T) {
	storyWithTools(t, func(w *world) {
		hook := fixture.Merged(fixture.Job("app:1"),
			"metadata: {annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded}}")
		w.chart(withEnv("A"), configMap("gone", ""))
		w.predictsCommand(install)
		w.chart(withEnv("B"), hook)
		planned := w.must("ssa-sim plan -- helm upgrade shop chart -n $NS --wait --timeout 1m")
		assert.Contains(w, planned, "Plan: 1 configured, 1 deleted, 1 hook. It passes.")
		assert.Contains(w, planned, "/migrate: pre-upgrade runs app:1")
		w.predictsCommand("helm upgrade shop chart -n $NS --no-hooks")
		w.predictsCommand("helm uninstall shop -n $NS")
	})
}

func TestKubectlIsPlannedInEachOfItsWays(t *testing.T) {
	storyWithTools(t, func(w *world) {
		labelled := func(object api.Object) api.Object { return fixture.Merged(object, "metadata: {labels: {a: b}}") }
		w.write("app.yaml", labelled(withEnv("A")), labelled(configMap("gone", "")))
		w.predictsCommand("kubectl apply -n $NS -f app.yaml")
		w.write("app.yaml", labelled(withEnv("B")))
		w.predictsCommand("kubectl apply -n $NS -f app.yaml --prune -l a=b --prune-allowlist core/v1/ConfigMap")
		w.predictsCommand("kubectl scale -n $NS deployment/web --replicas 3")
		assert.Contains(w, w.must("ssa-sim plan -- kubectl replace --force -n $NS -f app.yaml"), "1 replaced")
	})
}
