package dump_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/apiclient"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

func readerOf(t *testing.T, config *rest.Config, survey dump.Survey) *dump.Reader {
	cluster, err := apiclient.NewCluster(config)
	require.NoError(t, err)
	return dump.NewReader(cluster, survey, func(gvk schema.GroupVersionKind) bool { return gvk.Group != "example.com" })
}

func stored(t *testing.T, reader *dump.Reader) *dump.Dump {
	texts, err := reader.Documents(dump.Options{})
	require.NoError(t, err)
	var documents []manifest.Document
	for _, text := range texts {
		documents = append(documents, manifest.Document{JSON: text})
	}
	d, err := dump.New(documents)
	require.NoError(t, err)
	return d
}

func TestADumpTellsAbsentFromUnknown(t *testing.T) {
	config := testcluster.Stock(t).Config()
	client := testcluster.NewClient(t, config)
	client.Install(fixture.CRD("example.com", fixture.Version("v1", "")))
	settings := api.RefTo(client.Apply("ci", fixture.Merged(fixture.Settings(""), "metadata: {labels: {a: b}}")))
	forbidden := api.RefTo(client.In(fixture.Secret("")))
	widget := client.In(fixture.Widget("example.com/v1", ""))
	unserved := client.In(fixture.Widget("example.com/v2", ""))
	rules := `{apiGroups: ["*"], resources: [configmaps, widgets], verbs: [get, list]}`
	reader := readerOf(t, client.As(config, "reader", rules), dump.Survey{})
	require.NoError(t, reader.ReadFor(t.Context(), []api.Object{widget, unserved, forbidden.Stub()}))
	_, err := reader.Read(t.Context(), dump.Selection{Of: settings.At(client.Namespace, ""), Labels: "a=b"})
	require.NoError(t, err)

	d := stored(t, reader)
	assert.NoError(t, d.CheckRead(api.RefTo(widget)))
	assert.Nil(t, d.Find(api.RefTo(widget)))
	assert.NotEmpty(t, d.SchemaDocuments(), "the CRD is forbidden, so OpenAPI stands in")
	assert.True(t, d.IsKnownUnserved(api.RefTo(unserved).GVK()) && d.RecordsEveryRead())
	assert.Equal(t, api.Unread{What: forbidden, Reason: dump.Forbidden}, d.CheckRead(forbidden))
	assert.Error(t, d.CheckRead(settings.At(client.Namespace, "other")))
	assert.NoError(t, d.CheckSelected(dump.Selection{Of: settings.At(client.Namespace, ""), Labels: "a=b"}))
	assert.Len(t, slices.Collect(d.Select(settings.At("", ""), labels.Set{"a": "b"}.AsSelector())), 1)
}

func TestAReaderAddsWhatAdmissionAndHelmRead(t *testing.T) {
	config := testcluster.Stock(t).Config()
	client := testcluster.NewClient(t, config)
	client.Install(fixture.Policy("p", "secrets",
		"paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: 'true'}]", "")[0])
	client.Apply("ci", fixture.Settings(""))
	client.Apply("ci", fixture.Named("v1", "ServiceAccount", "default", ""))
	client.Apply("helm", fixture.Secret("stringData: {password: hunter2}"))
	client.Apply("helm", testplan.Record("deployed", "ssa", fixture.Secret("")))

	reader := readerOf(t, config, dump.Survey{Namespace: client.Namespace})
	require.NoError(t, reader.ReadFor(t.Context(), []api.Object{
		client.In(fixture.Pod("p", "runtimeClassName: r")), client.In(fixture.VolumeClaim("")),
	}))
	_, err := reader.HelmHistory(t.Context(), "shop", client.Namespace, "")
	require.NoError(t, err)
	require.NoError(t, reader.ReadAll(t.Context(), api.RefTo(client.In(fixture.Secret("")))))
	d := stored(t, reader)
	for _, kind := range []string{"ConfigMap", "ServiceAccount", "Secret", "Namespace"} {
		assert.True(t, d.HasKind(schema.GroupKind{Kind: kind}), kind)
	}
	assert.NotContains(t, fixture.JSON(d.Find(api.RefTo(client.In(fixture.Secret("")))).Object()), "aHVudGVyMg")
	history, err := d.HelmHistory("shop", client.Namespace)
	require.NoError(t, err)
	assert.True(t, history.Current.ServerSide())
}

func TestDependentsAreFoundByTheirOwnersAndTheirNamespace(t *testing.T) {
	config := testcluster.Stock(t).Config()
	client := testcluster.NewClient(t, config)
	owner := client.Apply("ci", fixture.Settings(""))
	dependent := client.Apply("ci", fixture.Secret("metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, "+
		"name: settings, uid: "+api.Metadata(owner, "uid")+"}]}"))
	home := client.Get(api.NamespaceRef(client.Namespace).Stub())
	cluster, err := apiclient.NewCluster(config)
	require.NoError(t, err)
	served, err := cluster.Discover(t.Context())
	require.NoError(t, err)
	survey := dump.Survey{Discovery: served.Lists}
	reader := readerOf(t, config, survey)
	found, err := reader.Dependents(t.Context(), owner)
	require.NoError(t, err)
	assert.Equal(t, []api.Ref{api.RefTo(dependent)}, found)
	found, err = reader.Dependents(t.Context(), home)
	require.NoError(t, err)
	assert.Len(t, found, 2)

	reader = readerOf(t, client.As(config, "guest", ""), survey)
	_, err = reader.Dependents(t.Context(), home)
	assert.True(t, api.IsUnread(err))
}

func TestWhatKubectlPrintedIsChecked(t *testing.T) {
	d, err := dump.New([]manifest.Document{{Place: "a", JSON: []byte(fixture.JSON(fixture.Settings(""))[4:])}})
	require.NoError(t, err)
	assert.ErrorIs(t, d.CheckOwners(), api.ErrNoOwners)
	_, err = dump.New([]manifest.Document{{Place: "b", JSON: []byte(`{"metadata": {"name": 1}}`)}})
	assert.EqualError(t, err, "b: metadata.name must not be a number")
}

func TestAClusterThatIsNotSimulatedGetsTheNearestVersion(t *testing.T) {
	for actual, want := range map[string]string{"v1.20.1": "1.34", "v1.35.2-gke.1": "1.35", "v1.99.0": "1.37"} {
		nearest, warning := dump.NearestVersion(actual, sim.KubernetesVersions())
		assert.Equal(t, want, nearest)
		assert.Equal(t, want == "1.35", warning == "")
	}
}

func dumpOf(texts ...string) (*dump.Dump, error) {
	documents, err := manifest.Reader{}.Read("dump", strings.NewReader(strings.Join(texts, "\n---\n")))
	if err != nil {
		return nil, err
	}
	return dump.New(documents)
}

func survey(fields string) string { return "{apiVersion: ssa-sim/v1, kind: Survey, " + fields + "}" }

func TestSeveralDumpsKeepTheirOwnRecords(t *testing.T) {
	plain := fixture.Secret("data: {a: YQ==}")
	redacted, err := secret.Know().Redact(fixture.Named("v1", "Secret", "other", "data: {a: YQ==}"))
	require.NoError(t, err)
	d, err := dumpOf(
		survey(`format: 2, redacted: true, namespace: a, helmRelease: shop,
			selected: [{of: {apiVersion: v1, kind: Pod}, labels: a=b}]`),
		fixture.JSON(redacted),
		survey("format: 2, namespace: b, selected: [{of: {apiVersion: v1, kind: Service}, labels: c=d}]"),
		fixture.JSON(plain),
	)
	require.NoError(t, err)
	assert.True(t, secret.HasStandIns(d.Find(api.RefTo(redacted)).Object()))
	assert.False(t, secret.HasStandIns(d.Find(api.RefTo(plain)).Object()))
	assert.NoError(t, d.CheckSelected(dump.Selection{Of: api.Ref{APIVersion: "v1", Kind: "Pod"}, Labels: "a=b"}))
	assert.NoError(t, d.CheckSelected(dump.Selection{Of: dump.AllServices, Labels: "c=d"}))
	for namespace, wasListed := range map[string]bool{"a": true, "b": false} {
		history, err := d.HelmHistory("shop", namespace)
		require.NoError(t, err)
		assert.Equal(t, wasListed, history != nil, namespace)
	}
}

func TestDumpsThatCannotBeReadTogetherAreRefused(t *testing.T) {
	_, err := dumpOf(survey("format: 99, searched: everything"))
	assert.ErrorContains(t, err, "the dump has the format 99")
	_, err = dumpOf(survey("cluster: {server: 'https://a'}"), survey("cluster: {server: 'https://b'}"))
	assert.ErrorContains(t, err, "it is a dump of the server https://b")
}
