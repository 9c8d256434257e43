package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/typed"
)

func TestEachYieldsWhatASelectionNames(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		const labelled = "metadata: {labels: {app: shop}}"
		w.stock.Apply("ci", fixture.Merged(fixture.Settings(""), labelled))
		w.stock.Apply("ci", fixture.Secret(labelled))
		w.stock.Apply("ci", configMap("other", ""))
		names := func(kind, selector string) (found []string) {
			selection := cluster.Selection{Kind: kind, Namespace: w.stock.Namespace, Selector: selector}
			for object, err := range w.client.Each(t.Context(), selection) {
				require.NoError(t, err)
				found = append(found, object.GetName())
			}
			return found
		}
		assert.ElementsMatch(t, []string{"settings", "login"}, names("", "app=shop"))
		assert.Equal(t, []string{"other", "settings"}, names("cm", ""))
	})
}

func TestPulledSchemasDescribeEveryKind(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		group := w.stock.Namespace + ".example.com"
		w.stock.Install(fixture.CRD(group, fixture.Version("v1", "")))
		documents, err := w.client.Schemas(t.Context())
		require.NoError(t, err)
		schemas, err := typed.Load(documents...)
		require.NoError(t, err)
		for _, object := range []api.Object{fixture.Widget(group+"/v1", ""), fixture.Deployment("", "", "")} {
			_, err := schemas.Type(api.RefTo(object).GVK())
			assert.NoError(t, err)
		}
	})
}

func TestReassignMovesOwnershipAndNoValue(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		before := w.stock.Apply("old", fixture.Settings("a: x, b: x"))
		move := owners.Reassignment{From: "old", To: "new", Path: ".data.a"}
		result, err := w.client.Reassign(t.Context(), api.Wrap(before), move, true)
		require.NoError(t, err)
		assert.Equal(t, []string{".data.a"}, result.Moved)
		require.Equal(t, before, w.stock.Get(before), "a dry run wrote")

		_, err = w.client.Reassign(t.Context(), api.Wrap(before), move, false)
		require.NoError(t, err)
		after := w.stock.Get(before)
		assert.True(t, api.SameContent(before, after))
		assert.Equal(t, []string{"new"}, testcluster.ManagersAt(after, ".data.a"))
		assert.Equal(t, []string{"old"}, testcluster.ManagersAt(after, ".data.b"))
	})
}

func TestReassignWritesNothingIfAdmissionWouldChangeAValue(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		before := w.stock.Apply("old", fixture.Settings("a: x"))
		clientConfig := testcluster.Webhook(t, func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
			return testcluster.Patched(`[{"op": "add", "path": "/data/stamp", "value": "now"}]`)
		})
		rules := `rules: [{operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]`
		w.stock.Install(testcluster.WebhookConfiguration("Mutating", w.stock.Namespace, w.stock.Namespace, rules,
			clientConfig))
		_, err := w.client.Reassign(t.Context(), api.Wrap(before), owners.Reassignment{From: "old", To: "new"}, false)
		require.ErrorContains(t, err, "nothing was written")
		assert.Equal(t, before, w.stock.Get(before))
	})
}
