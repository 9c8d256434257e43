package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

const install = "helm install shop chart -n $NS"

func TestHelmUpgradesAndDeletes(t *testing.T) {
	storyWithTools(t, func(w *world) {
		kept := fixture.Merged(configMap("kept", ""), "metadata: {annotations: {helm.sh/resource-policy: keep}}")
		probe := fixture.Map("{apiVersion: v1, kind: ConfigMap, " +
			"metadata: {generateName: probe-, annotations: {helm.sh/hook: test}}}")
		w.chart(fixture.Settings("mode: fast, old: v"), withEnv("A"), configMap("gone", ""), kept, probe)
		w.predictsHelm("")
		w.chart(fixture.Settings("mode: slow"), withEnv("B"), configMap("new", "a: v"))
		w.predictsHelm("")
	})
}

func TestHelmMeetsOtherOwners(t *testing.T) {
	storyWithTools(t, func(w *world) {
		w.must("kubectl create -n $NS configmap settings --from-literal mode=fast")
		w.chart(fixture.Deployment("", "", "replicas: 2"), fixture.Settings("mode: fast"))
		w.predictsHelm("")
		w.predictsHelm("--take-ownership")
		w.must("kubectl scale -n $NS deployment web --replicas 5")
		w.predictsHelm("")
		w.predictsHelm("--force-conflicts")
	})
}

func TestHelmChangesItsWayToApply(t *testing.T) {
	storyWithTools(t, func(w *world) {
		w.chart(fixture.Settings("mode: fast"))
		w.must(install + " --server-side=false")
		w.stock.Patch("kubectl-patch", fixture.Settings("mode: hotfix"), "")
		w.chart(fixture.Settings("mode: slow"))
		w.predictsHelm("")
		w.chart(fixture.Settings(`mode: turbo, unset_k8s_io__debug: "true"`))
		w.predictsHelm("--server-side=true")
	})
}

func TestHelmAfterAFailureAndARollback(t *testing.T) {
	storyWithTools(t, func(w *world) {
		w.chart(configMap("first", "a: v"))
		w.must(install)
		w.chart(configMap("second", "a: v"), fixture.Deployment("", "", "replicas: -1"))
		w.predictsHelm("")
		w.chart(configMap("third", "a: v"))
		w.predictsHelm("")
		w.must("helm rollback shop 1 -n $NS")
		w.predictsHelm("")
	})
}

func TestHelmCreatesItsNamespace(t *testing.T) {
	storyWithTools(t, func(w *world) {
		w.chart(fixture.Secret("stringData: {a: v}"))
		w.predictsHelm("-n $NS-new")
		w.predictsHelm("-n $NS-new --create-namespace")
	})
}

func TestHelmNeverUpgradesTheCRDsFolder(t *testing.T) {
	storyWithTools(t, func(w *world) {
		group := w.stock.Namespace + ".example.com"
		w.chart(fixture.Widget(group+"/v1", "size: big"))
		w.write("chart/crds/widget.yaml", fixture.CRD(group, fixture.Version("v1", "size: {type: string}")))
		w.predictsHelm("")
		w.chart(fixture.Widget(group+"/v1", "colour: red"))
		w.write("chart/crds/widget.yaml", fixture.CRD(group, fixture.Version("v1", "colour: {type: string}")))
		w.predictsHelm("")
	})
}

func TestARedactedDumpServesAPlanAndHasNoPassword(t *testing.T) {
	storyWithTools(t, func(w *world) {
		w.chart(fixture.Secret("stringData: {password: hunter2}"), configMap("gone", "a: v"))
		w.must(install + " --set password=hunter2")
		w.chart(fixture.Secret("stringData: {password: hunter3}"))
		dump := w.must("helm template shop chart >app.yaml && " +
			"ssa-sim dump -f app.yaml -n $NS --helm-release shop --redact | tee dump.yaml")
		record := w.must(`awk '$1 == "release:" {print $2}' dump.yaml | base64 -d | base64 -d | gunzip`)
		assert.Contains(w, record, "login")
		assert.NotRegexp(w, "hunter2|aHVudGVyMg", dump+record)
		const offline = "KUBECONFIG=none ssa-sim plan -f app.yaml --live dump.yaml --helm-release shop"
		assert.Contains(w, w.must(offline), "cannot be compared")
		w.predicts(offline+" -o json", "helm upgrade shop chart -n $NS")
	})
}
