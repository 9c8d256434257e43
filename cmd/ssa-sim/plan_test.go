package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

const (
	planAsCI  = "ssa-sim plan -f app.yaml -n $NS --field-manager ci"
	emptyList = "{apiVersion: v1, kind: List, items: []}"
)

func TestGetIsEnoughAndAForbiddenSecretIsUnknown(t *testing.T) {
	story(t, func(w *world) {
		w.stock.As(w.config, "reader", `{apiGroups: [""], resources: [configmaps], verbs: [get]}`)
		w.write("app.yaml", fixture.Settings("a: v"))
		planned := w.must(planAsCI + " --as reader")
		assert.Contains(w, planned, "1 created")
		assert.Contains(w, planned, "not checked: what could not be read (forbidden): ")
		w.write("app.yaml", fixture.Secret("stringData: {a: v}"), fixture.Settings("a: v"))
		assert.Contains(w, w.exits(2, planAsCI+" --as reader"), "1 created, 1 unknown")
	})
}

func TestADumpOfSomethingElseIsNoAllClear(t *testing.T) {
	story(t, func(w *world) {
		w.write("app.yaml", fixture.Settings("a: v"))
		w.write("other.yaml", configMap("other", "a: v"))
		w.must("ssa-sim dump -f other.yaml -n $NS >dump.yaml")
		assert.Contains(w, w.exits(2, planAsCI+" --live dump.yaml"), "the dump was not taken for it")

		w.write("dump.yaml", w.stock.Apply("other", fixture.Settings("a: w")))
		assert.Contains(w, w.run("ssa-sim plan -f app.yaml --live dump.yaml --field-manager ci").String(),
			w.stock.Namespace)
	})
}

func TestTheServersDryRunDisagrees(t *testing.T) {
	story(t, func(w *world) {
		refusing := testcluster.Webhook(w, func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
			return &admissionv1.AdmissionResponse{}
		})
		const rules = `rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [services]}]`
		w.stock.Install(testcluster.WebhookConfiguration("Validating", "no", w.stock.Namespace, rules, refusing))
		w.write("app.yaml", withEnv("A"), fixture.Service("web", "type: NodePort, ports: [{port: 80, nodePort: 99}]"))
		planned := w.must(planAsCI)
		assert.Contains(w, planned, "/web: the node port 99 is outside")
		assert.Regexp(w, `not checked: webhooks, which match but are not called: .*no.example.com`, planned)
		assert.Contains(w, w.exits(1, planAsCI+" --server-dry-run"), "1 created, 1 rejected")
	})
}

func TestAPlanFailsWhereAdmissionRefuses(t *testing.T) {
	story(t, func(w *world) {
		w.stock.Install(fixture.Policy(w.stock.Namespace, "deployments",
			"validations: [{expression: object.spec.replicas <= 3}]",
			"validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: "+
				"{kubernetes.io/metadata.name: "+w.stock.Namespace+"}}}")...)
		for _, replicas := range []string{"9", "2"} {
			w.write("app.yaml", fixture.Deployment("", "", "replicas: "+replicas))
			w.predicts(planAsCI+" -o json", applyAsCI)
		}
		assert.Len(w, w.objects(), 1)
		w.predicts(planAsCI+" -o json -n absent", applyAsCI+" -n absent")
	})
}

func TestAPlanReadsAKustomizationAndASelector(t *testing.T) {
	story(t, func(w *world) {
		w.write("overlay/all.yaml", configMap("a", ""), fixture.Merged(configMap("b", ""),
			"metadata: {labels: {k: v}}"))
		w.writeText("overlay/kustomization.yaml", "{resources: [all.yaml], namePrefix: prod-}")
		planned := w.must("ssa-sim plan -k overlay -n $NS --tool kubectl -l k=v --summary")
		assert.Contains(w, planned, "Plan: 1 created. It passes.\n")
		assert.Contains(w, planned, "  created: ConfigMap "+w.stock.Namespace+"/prod-b")
		assert.Contains(w, w.exits(2, "ssa-sim plan -k overlay --tool kubectl -l k=w"), "no manifest has the labels")
	})
}

func TestNoSecretIsInAnError(t *testing.T) {
	const head = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: login\n"
	story(t, func(w *world) {
		for _, text := range []string{
			head + "  annotations:\n    stringData:\n      p: hunter2",
			head + "stringData:\n  p: *hunter2",
			head + "stringData:\n  p: {hunter2}",
			head + "stringData:\n  null: hunter2",
			"PASSWORD=hunter2",
		} {
			w.writeText("app.yaml", text)
			done := w.run(planAsCI)
			assert.NotZero(w, done.status)
			assert.NotContains(w, done.String(), "hunter2")
		}
		w.write("app.yaml", fixture.Secret("stringData: {x y: e}"))
		assert.Contains(w, w.exits(1, planAsCI), "is invalid", "masking has garbled the message")
	})
}

func TestAPartialOpenAPIFileGivesListKeys(t *testing.T) {
	story(t, func(w *world) {
		w.writeText("schema.yaml", `definitions: {com.example.v1.Release: {type: object,
  x-kubernetes-group-version-kind: [{group: example.com, version: v1, kind: Release}],
  properties: {spec: {type: object, properties: {stages: {type: array,
    x-kubernetes-patch-merge-key: name, x-kubernetes-patch-strategy: merge,
    items: {type: object, properties: {name: {type: string}}}}}}}}}`)
		w.write("app.yaml", fixture.Named("example.com/v1", "Release", "shop",
			"spec: {replicas: 2, stages: [{name: canary, weight: 10}]}"))
		w.writeText("none.yaml", emptyList)
		planned := jsonLines(w.must(planAsCI + " --live none.yaml --schema schema.yaml -o json"))[0]
		assert.Equal(w, []string{"ci"},
			testcluster.ManagersAt(jsonvalue.MapAt(planned, "object"), `.spec.stages[name="canary"].weight`))
	})
}

func TestKubectlAdoptsClientSideFields(t *testing.T) {
	storyWithTools(t, func(w *world) {
		for name, applier := range map[string]string{
			"first":  "kubectl apply --server-side",
			"second": "ssa-sim apply --tool kubectl",
		} {
			w.write("app.yaml", configMap(name, "mode: fast, legacy: v"))
			w.must("kubectl apply -n $NS -f app.yaml")
			w.write("app.yaml", configMap(name, "mode: fast"))
			assert.Contains(w, w.must(planAsCI), "and delete .data.legacy")
			w.predicts("ssa-sim plan -o json --tool kubectl -f app.yaml -n $NS", applier+" -f app.yaml -n $NS",
				"ssa-sim plan -o json -- kubectl apply --server-side -f app.yaml -n $NS")
			assert.Equal(w, api.Object{"mode": "fast"}, w.data(name))
		}
	})
}
