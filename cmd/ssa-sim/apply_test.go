package main

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

const applyAsCI = "ssa-sim apply -f app.yaml -n $NS --field-manager ci"

func TestAdmittedValuesSurviveAControllersWrite(t *testing.T) {
	story(t, func(w *world) {
		harden := testcluster.Webhook(w, func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
			return testcluster.Patched(
				`[{"op": "add", "path": "/spec/template/spec/securityContext/runAsNonRoot", "value": true}]`)
		})
		const rules = "rules: [{operations: [CREATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments]}]"
		w.stock.Install(testcluster.WebhookConfiguration("Mutating", "harden", w.stock.Namespace, rules, harden))
		w.write("app.yaml", fixture.Merged(withEnv("A"), "metadata: {labels: {debug: "+unset+"}}"))
		w.afterFirstWrite(func() {
			status := fixture.Named("apps/v1", "Deployment", "web", "status: {observedGeneration: 1}")
			w.stock.Patch("controller", status, "status")
		})
		w.must(applyAsCI)
		pod := jsonvalue.At(w.stock.Get(withEnv()), "spec", "template", "spec")
		assert.Equal(w, api.Object{"runAsNonRoot": true}, jsonvalue.At(pod, "securityContext"))
	})
}

func TestAPreconditionHoldsToTheEnd(t *testing.T) {
	story(t, func(w *world) {
		version := api.Metadata(w.stock.Create("other", fixture.Settings("gone: v")), "resourceVersion")
		wanted := fixture.Settings("mine: v, gone: " + unset)
		w.write("app.yaml", jsonvalue.With(wanted, version, "metadata", "resourceVersion"))
		w.afterFirstWrite(func() { w.stock.Patch("rival", fixture.Settings("gone: later"), "") })
		w.exits(1, applyAsCI+" --force-conflicts")
		assert.Equal(w, "later", jsonvalue.At(w.data("settings"), "gone"))
	})
}

func TestMarkersMeetStringData(t *testing.T) {
	story(t, func(w *world) {
		w.stock.Apply("helm", fixture.Secret("stringData: {theirs: v}"))
		w.write("app.yaml", fixture.Secret("data: {theirs: "+unset+"}"))
		assert.Contains(w, w.exits(1, applyAsCI), "owned by helm")

		w.write("app.yaml", fixture.Secret("stringData: {password: example}"))
		w.must(applyAsCI)
		w.write("app.yaml", fixture.Secret("stringData: {password: "+unset+"}"))
		w.must(applyAsCI + " -o json")
		assert.Equal(w, api.Object{"theirs": "dg=="}, w.stock.Get(fixture.Secret(""))["data"])
	})
}

func TestNoDocumentIsDropped(t *testing.T) {
	var lines, blocks []string
	for _, name := range []string{"a", "b", "c"} {
		lines = append(lines, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "`+name+`"}}`)
		blocks = append(blocks, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: "+name+"}\n")
	}
	stream := strings.Join(lines, "\n")
	story(t, func(w *world) {
		for _, text := range []string{
			"# generated\n" + stream,
			"---\n" + stream,
			strings.Replace(stream, "}\n", ",}\n", 1),
			strings.Join(blocks, "...\n"),
			strings.Join(blocks, ""),
		} {
			w.writeText("app.yaml", text)
			if done := w.run(applyAsCI + " --dry-run -o json"); done.status != exitUsage {
				assert.Len(w, jsonLines(done.stdout), 3, text)
			}
		}
	})
}

func TestAnApplySetKeepsItsMembers(t *testing.T) {
	story(t, func(w *world) {
		w.write("app.yaml", w.stock.In(fixture.Settings("a: v")), configMap("old", ""))
		w.must(applyAsCI + " --applyset $NS --prune")
		w.write("app.yaml", w.stock.In(fixture.Settings("a: v")))
		assert.Contains(w, w.exits(1, "ssa-sim apply -f app.yaml --field-manager ci --applyset $NS --prune"),
			"belongs to the ApplySet")

		w.write("app.yaml", fixture.Merged(fixture.Settings("a: v"), `metadata: {namespace: ""}`))
		const flags = " -f app.yaml -n $NS --field-manager ci --applyset $NS --prune"
		w.predicts("ssa-sim plan -o json"+flags, "ssa-sim apply"+flags)
		assert.Equal(w, []string{"ConfigMap/settings"}, slices.Collect(maps.Keys(w.objects())))
		assert.Contains(w, w.must("ssa-sim applyset parent configmaps/set -n $NS"), "applyset.kubernetes.io/id")
	})
}

func TestApplyNamesTheCauseAndItsFixesWork(t *testing.T) {
	story(t, func(w *world) {
		w.stock.Apply("other", fixture.Settings("mode: slow"))
		w.write("app.yaml", fixture.Settings("mode: fast"))
		fixes := jsonvalue.ListAt(jsonLines(w.run(applyAsCI + " -o json").stdout)[0], "fixes")
		force := fixes[1]
		require.Equal(w, "force", jsonvalue.At(force, "kind"))
		w.must(jsonvalue.TextAt(jsonvalue.ListAt(force, "commands")[0]))
		assert.Contains(w, w.must(applyAsCI), "unchanged")
	})
}

func TestCoverKeepsFinalizers(t *testing.T) {
	story(t, func(w *world) {
		w.write("app.yaml", withEnv("A"))
		w.stock.Apply("ci", withEnv("A"))
		w.stock.Patch("backup", fixture.Named("apps/v1", "Deployment", "web",
			"metadata: {finalizers: [example.com/backup], labels: {stray: v}}"), "")
		covered := w.must("ssa-sim markers cover -f app.yaml -n $NS --field-manager ci")
		assert.Contains(w, covered, "stray")
		assert.NotContains(w, covered, "example.com/backup")
	})
}

func TestPulledSchemasServeAPlan(t *testing.T) {
	story(t, func(w *world) {
		group := w.stock.Namespace + ".example.com"
		w.stock.Install(fixture.CRD(group, fixture.Version("v1", "size: {type: string}")))
		w.write("app.yaml", fixture.Widget(group+"/v1", "size: big"))
		w.writeText("none.yaml", emptyList)
		w.must("ssa-sim schemas pull >schemas.yaml")
		assert.Contains(w, w.must("ssa-sim plan -f app.yaml --live none.yaml --field-manager ci --schema schemas.yaml"),
			"1 created")
	})
}
