package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

// inOrder requires some texts to stand in a report, one after the other.
func (w *world) inOrder(report string, texts ...string) {
	w.Helper()
	rest := report
	for _, text := range texts {
		var isThere bool
		_, rest, isThere = strings.Cut(rest, text)
		require.True(w, isThere, "%q is missing, or comes too early:\n%s", text, report)
	}
}

func TestAReportBeginsWithItsRisksAndAGateFailsOnThem(t *testing.T) {
	storyWithTools(t, func(w *world) {
		many := func(version string) (objects []api.Object) {
			for i := range 30 {
				objects = append(objects, fixture.Merged(configMap(fmt.Sprint("c", i), "a: v"),
					"metadata: {labels: {version: "+version+"}}"))
			}
			return objects
		}
		w.chart(append(many("one"), fixture.Deployment("", "", ""), fixture.Secret(""), configMap("gone", ""))...)
		assert.Less(w, strings.Count(w.must("ssa-sim plan -- "+install), "\n"), 50)
		w.must(install)
		hook := fixture.Merged(fixture.Job("migrate:1"), "metadata: {annotations: {helm.sh/hook: pre-upgrade}}")
		w.chart(append(many("two"), fixture.Deployment("image: 'app:2'", "", ""), hook)...)

		const upgrade = " -- helm upgrade shop chart -n $NS"
		for _, format := range []string{"", "--summary", "-o markdown"} {
			head, _, _ := strings.Cut(w.must("ssa-sim plan "+format+upgrade), "<details")
			w.inOrder(head, "It passes.", "data loss: Secret", "deleted: ConfigMap", "hook: Job", "migrate:1",
				"restarts: Deployment", "app:1", "app:2", "30 other changes", "not checked: ")
		}
		assert.Equal(w, 1, strings.Count(w.must("ssa-sim plan"+upgrade), "version: two"))
		assert.Equal(w, 30, strings.Count(w.must("ssa-sim plan --full-diffs"+upgrade), "version: two"))

		assert.Contains(w, w.exits(1, "ssa-sim plan --fail-on data-loss"+upgrade), "It fails the gate on data-loss.")
		assert.Contains(w, w.must("ssa-sim plan --fail-on data-loss --allow 'Secret/*/log*'"+upgrade), "(allowed)")
	})
}

func TestAHookAloneIsAChangeAndAGeneratedValueIsNamed(t *testing.T) {
	storyWithTools(t, func(w *world) {
		const planning = "ssa-sim plan --exit-code -- helm upgrade shop chart -n $NS"
		w.chart(fixture.Settings("a: v"))
		w.must(install)
		w.must(planning)
		w.chart(fixture.Settings("a: v"), fixture.Merged(fixture.Job("migrate:1"),
			"metadata: {annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded}}"))
		w.exits(3, planning)
		w.chart(fixture.Settings("a: v"),
			fixture.Merged(configMap("early", ""), "metadata: {annotations: {helm.sh/hook: pre-upgrade}}"))
		w.must("helm upgrade shop chart -n $NS")
		w.inOrder(w.exits(3, planning), "1 replaced", "hooks that are replaced, as at each deploy: ConfigMap")
		w.chart(fixture.Settings("a: '{{ randAlpha 20 }}'"))
		w.inOrder(w.exits(3, planning), "generated: ConfigMap", ".data.a")
	})
}
