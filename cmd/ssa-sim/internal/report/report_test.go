package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

// printed returns what a report writes.
func printed(t *testing.T, write func(*Printer)) string {
	var text strings.Builder
	out := New(&text, false)
	write(out)
	require.NoError(t, out.Flush())
	return text.String()
}

// stored returns objects as some writes at a fixed time leave them.
func stored(t *testing.T, requests ...sim.Request) (objects []api.Object) {
	simulator, err := sim.New(sim.Options{Clock: clock})
	require.NoError(t, err)
	for _, request := range requests {
		result, err := simulator.Do(t.Context(), request)
		require.NoError(t, err)
		objects = append(objects, result.Object.Object)
	}
	return objects
}

func clock() time.Time { return time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC) }

func by(manager string, verb sim.Verb, object api.Object) sim.Request {
	return sim.Request{Verb: verb, Manager: manager, Object: api.Wrap(object), Force: verb == sim.Apply}
}

func configMap(name, data string) api.Object { return fixture.ConfigMap(name, "{"+data+"}").Object }

func numberedLines(count int, changed ...int) api.Object {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "line %d%s\n", i, strings.Repeat("!", min(slices.Index(changed, i)+1, 1)))
	}
	return jsonvalue.With(configMap("text", ""), text.String(), "data", "file")
}

// changes has one of each outcome, finding and sort of diff.
func changes(t *testing.T, ignored ...string) []plan.Change {
	const unset = "{k8s_io__value: unset}"
	long := strings.Repeat("x", 300)
	live := stored(t,
		by("ci", sim.Apply, fixture.Deployment(
			"args: [--from, staging, --to, prod], env: [{name: A}, {name: B}, {name: C}]",
			"tolerations: [{key: a, operator: Exists}]", "")),
		by("ci", sim.Apply, numberedLines(1000)),
		by("ci", sim.Apply, fixture.Secret("stringData: {password: hunter2}")),
		by("ci", sim.Apply, fixture.Job("app:1")),
		by("ci", sim.Apply, fixture.Settings("pruned: v, stuck: v, long: "+long+"a")),
		by("other", sim.Apply, fixture.Settings("stuck: v, shared: v")),
		by("kubectl-edit", sim.Patch, fixture.Settings("drift: v")),
		by("other", sim.Apply, configMap("disputed", "a: v, b: v, c: "+unset)))
	options := plan.Options{Manager: "ci", Report: plan.ReportOptions{IgnoredPaths: ignored}}
	planned := testplan.Run(options, testplan.Documents(
		fixture.Deployment("args: [--from, prod, --to, staging, -v], env: [{name: C}, {name: B, value: x}, {name: D}]",
			"tolerations: [{key: b, operator: Exists}]", ""),
		numberedLines(1000, 3, 990),
		fixture.Secret("stringData: {password: hunter3}"),
		fixture.Job("app:2"),
		fixture.Settings("shared: v, gained: v, debug: "+unset+", long: "+long+"b"),
		configMap("disputed", "a: w, b: "+unset+", c: v"),
		configMap("new", `text: "\e[2J <img src=x>"`),
	), testplan.Documents(live...))
	require.NoError(t, planned.Err)
	deletion := by("ci", sim.Delete, api.NamespaceRef("old").Stub())
	gone := plan.Explain(deletion, sim.Result{Outcome: sim.Deleted}, nil, marker.Editor{})
	for _, change := range planned.Changes {
		if change.Object != nil {
			fixTimes(change.Object)
		}
	}
	return append(planned.Changes, gone)
}

// fixTimes replaces what a plan takes from the clock, or at random.
func fixTimes(object *unstructured.Unstructured) {
	object.SetUID("uid")
	object.SetCreationTimestamp(metav1.NewTime(clock()))
	for _, entry := range jsonvalue.ListAt(fieldset.ManagedFields(object.Object)) {
		if fields := jsonvalue.MapAt(entry); fields["time"] != nil {
			fields["time"] = clock().Format(time.RFC3339)
		}
	}
}

func printedPlan(t *testing.T, options PlanOptions, ending Ending, all []plan.Change) string {
	return printed(t, func(out *Printer) {
		options.Deleted = "deleted"
		view := NewPlanView(out, options)
		for _, change := range all {
			view.Add(change)
			ending.Prediction.Tally.Add(change)
		}
		view.Close(ending, out.out)
	})
}

func TestPlansInEachFormat(t *testing.T) {
	all := changes(t)
	ending := Ending{
		Prediction: plan.Prediction{NotChecked: []string{"something"}, Asides: []string{"an aside"}},
		Failure:    "helm exits with 1",
		Output:     "no",
	}
	for file, format := range map[string]string{"plan.txt": "text", "plan.md": "markdown"} {
		fixture.Golden(t, file, printedPlan(t, PlanOptions{Format: format}, ending, all))
	}
	fixture.Golden(t, "plan.jsonl", printedPlan(t, PlanOptions{Format: "json"}, Ending{}, all[4:]))
	fixture.Golden(t, "summary.txt", printedPlan(t, PlanOptions{OnlySummary: true}, Ending{}, changes(t, ".data.file")))
}

func TestMarkdownFitsACommentAndNamesEveryObject(t *testing.T) {
	var manifests []api.Object
	for i := range 500 {
		manifests = append(manifests, jsonvalue.With(configMap(fmt.Sprint("new-", i), ""),
			"```\n"+strings.Repeat("words\n", 50), "data", "text"))
	}
	all := testplan.Run(plan.Options{Manager: "ci"}, testplan.Documents(manifests...), nil).Changes
	comment := printedPlan(t, PlanOptions{Format: "markdown"}, Ending{}, append(all, changes(t)[5]))
	assert.Less(t, len(comment), 65_536)
	assert.Contains(t, comment[:500], "disputed")
	for _, change := range all {
		assert.Contains(t, comment, change.Target.String())
	}
}

func TestStepsAndApplies(t *testing.T) {
	disputed := changes(t)[5]
	disputed.Causes = nil
	disputed.Fixes = nil
	fixture.Golden(t, "step.txt", printed(t, func(out *Printer) { out.Step(disputed, "a name", []string{"created"}) }))

	request := by("ci", sim.Apply, fixture.Settings("a: v"))
	result := sim.Result{Outcome: sim.Created, Object: api.Wrap(stored(t, request)[0])}
	created := plan.Explain(request, result, nil, marker.Editor{})
	created.Step = 1
	created.Diff = nil
	lost := plan.Answer(request, sim.Result{Outcome: sim.Rejected}, io.ErrUnexpectedEOF)
	lost.Step = 2
	for file, asJSON := range map[string]bool{"apply.txt": false, "apply.jsonl": true} {
		fixture.Golden(t, file, printed(t, func(out *Printer) {
			applies := Applies{Out: out, AsJSON: asJSON}
			applies.Add(created, cluster.Written)
			applies.Add(lost, cluster.PerhapsWritten)
			require.NoError(t, applies.Close(nil))
		}))
	}
}

func TestOwnershipInEachFormat(t *testing.T) {
	live := api.Wrap(stored(t,
		by("ci", sim.Apply, fixture.Deployment("args: [a]", "", "minReadySeconds: 0, paused: {k8s_io__value: unset}")),
		by("kubectl-scale", sim.Patch, fixture.Named("apps/v1", "Deployment", "web", "spec: {replicas: 5}")))[1])
	ownership, err := owners.Blame(live)
	require.NoError(t, err)
	findings, err := owners.Audit(live, owners.AuditOptions{})
	require.NoError(t, err)
	transfer := owners.Reassignment{From: "kubectl-scale", To: "ci"}
	moved, err := owners.Reassign(live, transfer)
	require.NoError(t, err)

	for extension, asJSON := range map[string]bool{".txt": false, ".jsonl": true} {
		fixture.Golden(t, "blame"+extension, printed(t, func(out *Printer) {
			blame := Blame{Out: out, AsJSON: asJSON}
			blame.Object(live, ownership)
			for _, path := range []string{
				".spec.replicas", ".spec.paused", ".spec.strategy", ".spec.selector.matchLabels",
			} {
				found, err := owners.Trace(live, path, marker.Editor{})
				require.NoError(t, err)
				blame.Path(live, path, found)
			}
		}))
		fixture.Golden(t, "audit"+extension, printed(t, func(out *Printer) {
			report := Audit{Out: out, AsJSON: asJSON}
			report.Add(plan.Finding{
				Problem: findings[0].Problem,
				Target:  api.RefTo(live.Object),
				Manager: findings[0].Manager,
				Fields:  findings[0].Fields,
				Commands: []string{
					"ssa-sim owners transfer deployment.apps/web -n default --from kubectl-scale --to ci",
				},
				Applier: findings[0].Applier,
				Tried:   true,
				Effects: []string{"changes .spec.replicas"},
			})
			require.NoError(t, report.Close())
		}))
		fixture.Golden(t, "owners"+extension, printed(t, func(out *Printer) {
			report := Reassignments{Out: out, AsJSON: asJSON, Reassignment: transfer}
			report.Add(live, moved, nil)
			report.Add(live, owners.Reassigned{}, io.ErrUnexpectedEOF)
			succeeded, err := report.Close()
			require.NoError(t, err)
			assert.False(t, succeeded)
		}))
	}
}

func TestAnAuditAsksForTheFixesOfJustTheFindingsThatItShows(t *testing.T) {
	for asJSON, want := range map[bool]int{false: 3, true: 5} {
		text := printed(t, func(out *Printer) {
			report := Audit{Out: out, AsJSON: asJSON}
			for _, problem := range []owners.Problem{owners.EditedByHand, owners.SharedByAppliers} {
				for i := range 5 {
					finding := plan.Finding{Problem: problem, Manager: "only-counted"}
					if most := report.MostShown(); most == 0 || i < most {
						finding.Manager = "asked-for"
					}
					report.Add(finding)
				}
			}
			require.NoError(t, report.Close())
		})
		assert.Equal(t, 2*want, strings.Count(text, "asked-for"), "each problem has its own examples")
		assert.NotContains(t, text, "only-counted")
	}
}
