package owners_test

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/typed"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

// A history builds an object by the merge alone, a minute for each write.
type history struct {
	t    *testing.T
	live *unstructured.Unstructured
	now  time.Time
}

type verb func(*typed.Type, *unstructured.Unstructured, *unstructured.Unstructured, merge.Options) (
	*unstructured.Unstructured, error)

func (h *history) write(by verb, manager string, object api.Object) *history {
	kind, err := builtin.Schemas().Type(api.RefTo(object).GVK())
	require.NoError(h.t, err)
	h.now = cmp.Or(h.now, time.Unix(1e9, 0)).Add(time.Minute)
	h.live, err = by(kind, h.live, api.Wrap(object), merge.Options{Manager: manager, Now: h.now})
	require.NoError(h.t, err)
	return h
}

func (h *history) apply(manager string, object api.Object) *history {
	return h.write(merge.Apply, manager, object)
}

func (h *history) edit(manager, patch string) *history {
	return h.write(merge.Update, manager, fixture.Merged(h.live.Object, patch))
}

// audit returns each finding as its problem, its manager and the paths of its fixes.
func (h *history) audit(options owners.AuditOptions) (found []string) {
	findings, err := owners.Audit(h.live, options)
	require.NoError(h.t, err)
	for _, f := range findings {
		text := fmt.Sprint(f.Problem, " ", f.Manager)
		for _, fix := range f.Fixes {
			text += fmt.Sprintf(" [%s>%s]", fix.Path, fix.To)
		}
		found = append(found, text)
	}
	return found
}

func start(t *testing.T) *history { return &history{t: t} }

func TestTraceSaysWhoKeepsAFieldAndWhatRemovesIt(t *testing.T) {
	h := start(t).apply("ci", fixture.Deployment("args: [a, b]", "", "replicas: {k8s_io__value: unset}")).
		edit("editor", "spec: {paused: true}")
	trace := func(path string) *owners.Provenance {
		found, err := owners.Trace(h.live, path, marker.Editor{})
		require.NoError(t, err)
		return found
	}
	assert.Equal(t, "editor (update)", trace(".spec.paused").Ownership.Owners[0].String())
	assert.True(t, trace(".spec.replicas").Ownership.Absent)
	assert.Len(t, trace(".spec").Beneath, 2)
	assert.Equal(t, "/spec/template/spec/containers/0/args",
		trace(`.spec.template.spec.containers[name="app"].args[1]`).Pointer)
	_, err := owners.Trace(h.live, ".spec.absent", marker.Editor{})
	assert.ErrorContains(t, err, "nobody claims it")
	_, err = owners.Blame(api.Wrap(fixture.Settings("")))
	assert.ErrorIs(t, err, owners.ErrNoOwners)
}

func TestAnAuditOffersOnlyWhatIsSafe(t *testing.T) {
	none := owners.AuditOptions{}
	claim := start(t).write(merge.Update, "old-tool", fixture.VolumeClaim("volumeName: disk")).
		apply("ci", fixture.VolumeClaim(""))
	require.Len(t, claim.audit(none), 1)
	assert.NotContains(t, claim.audit(none)[0], "volumeName", "the applier would unbind the claim")
	assert.Contains(t, claim.audit(none)[0], "[.spec.accessModes>ci]")

	restarted := start(t).apply("ci", fixture.Deployment("", "", "")).
		edit("kubectl-rollout", "spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}")
	assert.Empty(t, restarted.audit(none))

	all := fixture.Settings("a: v, b: v, c: v")
	assert.Equal(t, []string{"shared-by-appliers old [>new]"},
		start(t).apply("old", all).apply("new", fixture.Settings("a: v, b: v, c: v, d: v")).audit(none))
	assert.Equal(t, []string{"shared-by-appliers small [.data.a>]"},
		start(t).apply("small", fixture.Settings("a: v")).apply("ci", all).audit(none))
	assert.Equal(t, []string{"shared-by-appliers later"},
		start(t).apply("ci", all).apply("later", fixture.Settings("a: v, z: v, y: {k8s_io__value: unset}")).
			apply("later", fixture.Settings("a: v")).audit(none))
}

func TestAnAuditFindsCrowdsAndLostVersions(t *testing.T) {
	h := start(t).apply("ci", fixture.Settings("a: v"))
	for i := range 8 {
		h.edit(fmt.Sprint("robot-", i), fmt.Sprintf("data: {k%d: v}", i))
	}
	assert.Equal(t, []string{"near-updater-cap robot-0 [>]"}, h.audit(owners.AuditOptions{}))

	h = start(t).apply("ci", fixture.Settings("a: v"))
	h.live.SetAPIVersion("v2")
	gone := owners.AuditOptions{Serves: func(string) bool { return false }}
	assert.Equal(t, []string{"unserved-version ci [>ci]"}, h.audit(gone))
	moved, err := owners.Reassign(h.live, owners.Reassignment{From: "ci", To: "ci",
		InVersion: func(string) (*unstructured.Unstructured, error) { return nil, nil }})
	require.NoError(t, err)
	assert.Equal(t, "v2", moved.Object.GetManagedFields()[0].APIVersion)
}

func TestReassignMovesWhatAPathNames(t *testing.T) {
	h := start(t).apply("old", fixture.Deployment("args: [a]", "", "replicas: {k8s_io__value: unset}, paused: true"))
	moved, err := owners.Reassign(h.live, owners.Reassignment{From: "old", To: "new", Path: ".spec.paused"})
	require.NoError(t, err)
	assert.Equal(t, map[string][]string{"new": {".spec.paused"}}, moved.Exposed)

	_, err = owners.Reassign(h.live, owners.Reassignment{From: "old"})
	require.ErrorIs(t, err, owners.ErrLastManager)
	moved, err = owners.Reassign(h.live, owners.Reassignment{From: "old", Force: true})
	require.NoError(t, err)
	assert.Equal(t, []string{".spec.replicas"}, moved.Claims)
	assert.Contains(t, moved.Warnings[0], "stops tracking")

	_, err = owners.Reassign(h.live, owners.Reassignment{From: "old", Path: ".spec.selector.matchLabels"})
	assert.ErrorContains(t, err, "owns as a whole")
	moved, err = owners.Reassign(h.live, owners.Reassignment{From: "nobody"})
	require.NoError(t, err)
	assert.Empty(t, moved.Moved)
}
