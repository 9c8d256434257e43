package cluster_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fixture"
	"github.com/ssa-sim/ssa-sim/internal/testcluster"
	"github.com/ssa-sim/ssa-sim/plan"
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

func TestServesTellsARemovedVersion(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		for version, want := range map[string]bool{"v1": true, "v1beta1": false} {
			served, err := w.client.Serves(t.Context(), schema.GroupVersionKind{
				Group:   "batch",
				Version: version,
				Kind:    "CronJob",
			})
			require.NoError(t, err)
			assert.Equal(t, want, served)
		}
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

func textOf(documents []plan.Document) string {
	var text strings.Builder
	for _, document := range documents {
		text.Write(document.JSON)
	}
	return text.String()
}

func TestADumpOnlyReadsAndCanBeRedacted(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.stock.Apply("ci", fixture.Secret("stringData: {password: hunter2}"))
		w = w.through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			assert.Equal(t, http.MethodGet, r.Method)
			return next.RoundTrip(r)
		})
		for _, redact := range []bool{false, true} {
			options := cluster.DumpOptions{ShowSecrets: !redact, HelmRelease: "shop"}
			documents, err := w.client.Dump(t.Context(), w.batch(asCI, fixture.Secret("")), options)
			require.NoError(t, err)
			assert.Contains(t, textOf(documents), `"name":"login"`)
			assert.Equal(t, redact, !strings.Contains(textOf(documents), "aHVudGVyMg"))
		}
	})
}

func TestADumpHasTheMembersOfAnApplySetAndTheSchemas(t *testing.T) {
	w := newWorld(t, testcluster.Stock(t).Config())
	w.stock.Install(fixture.CRD("example.com", fixture.Version("v1", "")))
	batch := w.batch(asCI, configMap("member", ""), fixture.Widget("example.com/v1", ""))
	batch.ApplySet = "set"
	_, err := w.applyAll(batch)
	require.NoError(t, err)
	batch.Objects = batch.Objects[1:]
	live, err := w.client.Dump(t.Context(), batch, cluster.DumpOptions{})
	require.NoError(t, err)
	assert.Contains(t, textOf(live), `"name":"member"`)
	assert.Contains(t, textOf(live), `"name":"widgets.example.com"`)
}

func TestReassignMovesOwnershipAndNoValue(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		before := w.stock.Apply("old", fixture.Settings("a: x, b: x"))
		move := plan.Reassignment{From: "old", To: "new", Path: ".data.a"}
		result, err := w.client.Reassign(t.Context(), api.Wrap(before), move, true)
		require.NoError(t, err)
		assert.Equal(t, []plan.Field{{Path: ".data.a"}}, result.Moved)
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
		_, err := w.client.Reassign(t.Context(), api.Wrap(before), plan.Reassignment{From: "old", To: "new"}, false)
		require.ErrorContains(t, err, "nothing was written")
		assert.Equal(t, before, w.stock.Get(before))
	})
}
