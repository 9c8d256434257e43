package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

func TestATransferLetsTheNewOwnerPrune(t *testing.T) {
	story(t, func(w *world) {
		before := w.stock.Apply("old", withEnv("A", "B"))
		const transfer = "ssa-sim owners transfer deployment/web -n $NS --from old --to new"
		w.must(transfer + " --dry-run")
		assert.Equal(w, before, w.stock.Get(before))
		w.must(transfer)
		assert.Equal(w, before["spec"], w.stock.Get(before)["spec"])
		assert.NotContains(w, fixture.JSON(w.stock.Apply("new", withEnv("A"))), `"B"`)
	})
}

func TestAReleaseFreesOnlyItsPath(t *testing.T) {
	story(t, func(w *world) {
		w.stock.Apply("old", fixture.Settings("a: v, b: v"))
		w.must("ssa-sim owners release configmap/settings .data.a -n $NS --from old -o json")
		live := w.stock.Get(fixture.Settings(""))
		assert.Equal(w, api.Object{"a": "v", "b": "v"}, live["data"])
		assert.Empty(w, testcluster.ManagersAt(live, ".data.a"))
		assert.Equal(w, []string{"old"}, testcluster.ManagersAt(live, ".data.b"))
	})
}

func TestOwnershipInOtherVersions(t *testing.T) {
	autoscaler := func(version, spec string) api.Object {
		return fixture.Named("autoscaling/"+version, "HorizontalPodAutoscaler", "web",
			"metadata: {labels: {app: web}}, spec: {"+spec+"}")
	}
	story(t, func(w *world) {
		old := autoscaler("v1", "maxReplicas: 3, targetCPUUtilizationPercentage: 50, "+
			"scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}")
		w.write("old.yaml", old)
		w.stock.Apply("old", old)
		w.stock.Apply("new", autoscaler("v2", "minReplicas: 2"))
		assert.Contains(w, w.exits(1, "ssa-sim owners transfer hpa/web -n $NS --from old --to new"), "has no such path")
		assert.Contains(w, w.must("ssa-sim owners transfer -f old.yaml .spec.maxReplicas -n $NS --from old --to new"),
			"the next apply by new deletes")
		assert.Contains(w, w.must("ssa-sim blame hpa web -n $NS --manager new -o json"), ".spec.maxReplicas")
		w.must("ssa-sim owners release hpa -l app=web -n $NS --from old")
		const last = "ssa-sim owners release -l app=web -n $NS --from new"
		assert.Contains(w, w.exits(1, last), "no manager would be left")
		assert.Contains(w, w.must(last+" --force"), "stops tracking")
	})
}

func TestEachFindingOfAnAuditIsFixedByItsCommands(t *testing.T) {
	story(t, func(w *world) {
		w.stock.Apply("ci", configMap("tidy", "a: v"))
		w.stock.Create("kubectl-client-side-apply", withEnv("A", "OLD"))
		w.stock.Apply("ci", withEnv("A"))
		w.stock.Apply("ci", fixture.Settings("a: v, b: v, c: v"))
		w.stock.Apply("second", fixture.Settings("a: v"))
		w.stock.Patch("kubectl-edit", fixture.Settings("debug: v"), "")
		w.write("dump.yaml", w.stock.Get(fixture.Settings("")))
		assert.Contains(w, w.exits(3, "ssa-sim audit dump.yaml --exit-code"), "by kubectl-edit: .data.debug")

		var problems []any
		for _, finding := range jsonLines(w.must("ssa-sim audit -n $NS -o json")) {
			problems = append(problems, finding["problem"])
			for _, command := range jsonvalue.ListAt(finding, "mend") {
				w.must(jsonvalue.TextAt(command))
			}
		}
		assert.ElementsMatch(w, []any{"edited-by-hand", "client-side-leftover", "shared-by-appliers"}, problems)
		assert.Empty(w, w.must("ssa-sim audit -n $NS --exit-code"))
	})
}
