package handlers_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
	"github.com/ssa-sim/ssa-sim/sim/internal/testing/harness"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

func named(name string) api.Object { return fixture.ConfigMap(name, "{}").Object }

var configMaps = api.RefTo(named("a")).GVK()

func TestEachTypeOfPatch(t *testing.T) {
	h := harness.Start(t, sim.Options{})
	live := h.Must(sim.Create, fixture.Deployment("env: [{name: A}]", "", ""))
	patch := func(patchType types.PatchType, body string) (string, error) {
		result, err := h.Fork().Send(sim.Request{Verb: sim.Patch, PatchType: patchType, Body: []byte(body)}, live)
		return fixture.JSON(jsonvalue.MapAt(api.Unwrap(result.Object), "spec")), err
	}
	const addB = `{"spec": {"template": {"spec": {
		"containers": [{"name": "app", "image": "a", "env": [{"name": "B"}]}]}}}}`
	for _, c := range []struct {
		patchType  types.PatchType
		body, want string
	}{
		{types.StrategicMergePatchType, addB, `"env":[{"name":"B"},{"name":"A"}]`},
		{types.MergePatchType, addB, `"env":[{"name":"B"}]`},
		{types.JSONPatchType, `[{"op": "add", "path": "/spec/paused", "value": true}]`, `"paused":true`},
		{types.JSONPatchType, `[{"op": "copy", "from": "/spec/replicas", "path": "/spec/minReadySeconds"}]`,
			`"minReadySeconds":1`},
		{types.JSONPatchType, `[{"op": "remove", "path": "/absent"}]`, "cannot be applied"},
		{types.JSONPatchType, `{`, "error decoding patch"},
		{types.MergePatchType, `null`, "error decoding patch"},
		{types.MergePatchType, `{"spec": {"replicas": "many"}}`, "spec.replicas"},
		{types.ApplyCBORPatchType, `{}`, "does not take a patch"},
	} {
		got, err := patch(c.patchType, c.body)
		assert.Contains(t, fmt.Sprint(got, err), c.want)
	}
}

func TestBodiesAreJudgedAsAskedFor(t *testing.T) {
	const twice = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {}, "data": {}}`
	for _, verb := range []sim.Verb{sim.Apply, sim.Create} {
		h := harness.Start(t, sim.Options{})
		_, err := h.Send(sim.Request{Verb: verb, Body: []byte(twice)}, named("a"))
		assert.True(t, apierrors.IsBadRequest(err), err)
		result, err := h.Send(sim.Request{Verb: verb, Body: []byte(twice), FieldValidation: "Warn"}, named("a"))
		require.NoError(t, err)
		assert.Len(t, result.Warnings, 1)
	}
}

func TestWrongRequestsAreRefused(t *testing.T) {
	h := harness.Start(t, sim.Options{})
	live := h.Must(sim.Create, named("a"))
	h.Fails("shout", live, "unknown verb")
	h.Fails(sim.Update, named(""), "metadata.name is required")
	h.Fails(sim.Update, fixture.Merged(live, "metadata: {uid: other}"), "Precondition failed")
	h.Fails(sim.Apply, fixture.Merged(named("b"), "metadata: {uid: other}"), "uid mismatch")
	h.Fails(sim.Patch, named("b"), "not found")
	h.Fails(sim.Create, fixture.Merged(named("b"), "metadata: {managedFields: [3]}"), "metadata.managedFields")
	h.Fails(sim.Create, fixture.Merged(named("b"), "metadata: {name: 3}"), "must be a string")
	assert.NotEmpty(t, h.Fails(sim.Create, fixture.Widget("example.com/v1", ""), "no schema").Notes)
	_, err := h.Send(sim.Request{Verb: sim.Patch, Subresource: "status"}, live)
	assert.ErrorContains(t, err, `no subresource "status"`)
	ended, end := context.WithCancel(t.Context())
	end()
	_, err = h.Simulator.Do(ended, sim.Request{Verb: sim.Delete, Object: api.Wrap(live)})
	assert.True(t, apierrors.IsTimeout(err), err)
}

func TestRunsRepeatOnTheirOwnClock(t *testing.T) {
	run := func() string {
		h := harness.Start(t, sim.Options{Clock: func() time.Time { return time.Unix(1e9, 0) }})
		owner := api.Object{"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": "u"}
		generated := fixture.Merged(fixture.Pod("", "nodeName: one"), "metadata: {generateName: p-}")
		created := h.Must(sim.Create, jsonvalue.With(generated, []any{owner, owner}, "metadata", "ownerReferences"))
		assert.Len(t, jsonvalue.At(created, "metadata", "ownerReferences"), 1)
		return fixture.JSON(h.Must(sim.Delete, created))
	}
	assert.Equal(t, run(), run())
	assert.Contains(t, run(), `"deletionTimestamp":"2001-09-09T01:47:10Z"`)
}

func TestAListIsPagedAtOneRevision(t *testing.T) {
	h := harness.Start(t, sim.Options{})
	h.Create(named("a"), named("b"), fixture.Merged(named("c"), "metadata: {labels: {k: v}}"))
	first, err := h.Simulator.List(t.Context(), configMaps, "default", metav1.ListOptions{Limit: 1})
	require.NoError(t, err)
	assert.EqualValues(t, 2, *first.GetRemainingItemCount())
	h.Must(sim.Delete, named("b"))
	assert.Equal(t, []string{"b", "c"}, h.List(named(""), metav1.ListOptions{Continue: first.GetContinue()}))
	assert.Equal(t, []string{"c"}, h.List(named(""), metav1.ListOptions{LabelSelector: "k"}))
	assert.Equal(t, []string{"a"}, h.List(named(""), metav1.ListOptions{FieldSelector: "metadata.name=a"}))
	table, err := h.Simulator.Table(configMaps, first.Items)
	require.NoError(t, err)
	assert.Equal(t, "a", table.Rows[0].Cells[0])
	for _, options := range []metav1.ListOptions{
		{Continue: "?"}, {ResourceVersion: "x"}, {ResourceVersion: "99"}, {LabelSelector: "=="}, {FieldSelector: "a=b"},
	} {
		_, err := h.Simulator.List(t.Context(), configMaps, "", options)
		assert.Error(t, err, options)
	}
}

func TestAWatchStartsWithWhatExists(t *testing.T) {
	h := harness.Start(t, sim.Options{})
	h.Create(named("a"))
	watcher, err := h.Simulator.Watch(t.Context(), configMaps, "", metav1.ListOptions{LabelSelector: "!hidden",
		SendInitialEvents: new(true), AllowWatchBookmarks: true, ResourceVersionMatch: "NotOlderThan"})
	require.NoError(t, err)
	defer watcher.Stop()
	h.Create(fixture.Secret(""))
	h.Must(sim.Patch, fixture.ConfigMap("a", "{k: v}").Object)
	h.Must(sim.Patch, fixture.Merged(named("a"), "metadata: {labels: {hidden: v}}"))
	for _, want := range []watch.EventType{watch.Added, watch.Bookmark, watch.Modified, watch.Deleted} {
		assert.Equal(t, want, (<-watcher.ResultChan()).Type)
	}
}

func TestAServersOwnBugsAreExplained(t *testing.T) {
	h := harness.Start(t, sim.Options{})
	scaled := fixture.Merged(fixture.Version("v1", "replicas: {type: integer}"),
		"subresources: {scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}")
	h.Apply("test", fixture.CRD("example.com", scaled, fixture.Version("v2", "replicas: {type: integer}")))
	h.Apply("old", fixture.Widget("example.com/v2", "replicas: 1"))
	widget := fixture.Widget("example.com/v1", "replicas: 2")
	result, err := h.Send(sim.Request{Verb: sim.Apply, Subresource: "scale", Force: true}, widget)
	require.Error(t, err)
	assert.Contains(t, result.Notes[0].Text, "changes the scale of a custom resource")
	scale, err := h.Simulator.Get(t.Context(), api.RefTo(widget).GVK(), "", "w", sim.GetOptions{Subresource: "scale"})
	require.NoError(t, err)
	assert.EqualValues(t, 1, jsonvalue.At(scale.Object, "spec", "replicas"))

	h.Apply("test", fixture.CRD("example.com", scaled))
	assert.Contains(t, h.Fails(sim.Apply, widget, "invalid group/version").Notes[0].Text, "no longer lists")
	result, err = h.Try(sim.Patch, widget)
	require.NoError(t, err)
	assert.Contains(t, result.Notes[0].Text, "silently drops all of managedFields")
}

func TestLoadAndDefaultStoreOnlyWhatTheyAreAskedTo(t *testing.T) {
	h := harness.Start(t, sim.Options{})
	_, err := h.Simulator.Load(api.Wrap(named("a")), api.Wrap(named("")))
	require.ErrorContains(t, err, "metadata.name is required")
	defaulted, err := h.Simulator.Default(api.Wrap(fixture.Deployment("", "", "")))
	require.NoError(t, err)
	assert.EqualValues(t, 1, jsonvalue.At(defaulted.Object, "spec", "replicas"))
	assert.Nil(t, h.Get(named("a")))
	assert.Nil(t, h.Get(defaulted.Object))
}

func TestASourceIsReadForWhatARequestNeeds(t *testing.T) {
	stock := testcluster.Stock(t)
	client := testcluster.NewClient(t, stock.Config())
	client.Install(fixture.CRD("example.com", fixture.Version("v1", "size: {type: string}")))
	widget := client.Apply("other", fixture.Widget("example.com/v1", "size: big"))
	live, err := cluster.Read(t.Context(), stock.Config(), cluster.ReadOptions{})
	require.NoError(t, err)
	source, err := readthrough.NewSource(live, readthrough.Options{})
	require.NoError(t, err)
	simulator, err := sim.New(source.SimulatorOptions())
	require.NoError(t, err)
	changed := api.Wrap(client.In(fixture.Widget("example.com/v1", "size: small")))
	_, err = simulator.Do(t.Context(), sim.Request{Verb: sim.Apply, Manager: "ci", Object: changed})
	assert.ErrorContains(t, err, `conflict with "other"`)
	result, err := simulator.Do(t.Context(), sim.Request{Verb: sim.Delete,
		Object: api.Wrap(api.NamespaceRef(client.Namespace).Stub())})
	require.NoError(t, err)
	assert.Equal(t, widget["spec"], result.Affected[0].Object["spec"])
}
