package sim_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/testing/harness"
	"github.com/ssa-sim/ssa-sim/typed"
)

// What a server answers is tested in package conformance, against recordings and a real one.

var configMaps = schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}

type strictSimulator struct {
	*testing.T
	*sim.Simulator
}

func start(t *testing.T, options sim.Options) strictSimulator {
	simulator, err := sim.New(options)
	require.NoError(t, err)
	return strictSimulator{t, simulator}
}

func everyKind(t testing.TB) (objects []*unstructured.Unstructured) {
	for _, object := range harness.Start(t, sim.Options{}).EveryKind() {
		objects = append(objects, api.Wrap(object))
	}
	return objects
}

func (h strictSimulator) must(verb sim.Verb, object *unstructured.Unstructured) sim.Result {
	result, err := h.Do(context.Background(), sim.Request{Verb: verb, Object: object, Manager: "test"})
	require.NoError(h, err)
	return result
}

func TestTheClockDecidesEveryTime(t *testing.T) {
	now := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	run := func() *unstructured.Unstructured {
		return start(t, sim.Options{Clock: func() time.Time {
			return now
		}}).must(sim.Apply, fixture.ConfigMap("a", "{k: v}")).Object
	}
	object := run()
	assert.True(t, object.GetCreationTimestamp().Time.Equal(now))
	assert.True(t, object.GetManagedFields()[0].Time.Time.Equal(now))
	assert.Equal(t, object, run(), "runs must repeat")
}

func TestNothingIsSharedWithCallersOrForks(t *testing.T) {
	h := start(t, sim.Options{})
	sent := fixture.ConfigMap("a", "{k: v}")
	jsonvalue.MapAt(h.must(sim.Apply, sent).Object.Object, "data")["k"] = "from the result"
	jsonvalue.MapAt(sent.Object, "data")["k"] = "from the request"
	strictSimulator{t, h.Fork()}.must(sim.Apply, sent)
	stored, err := h.Get(t.Context(), configMaps, "", "a", sim.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"k": "v"}, stored.Object["data"])
}

func TestConcurrentWritersLoseNoUpdate(t *testing.T) {
	h := start(t, sim.Options{})
	h.must(sim.Create, fixture.ConfigMap("counter", `{count: "0"}`))
	increment := func() error {
		counter, err := h.Get(t.Context(), configMaps, "", "counter", sim.GetOptions{})
		if err == nil {
			count, _ := strconv.Atoi(jsonvalue.TextAt(counter.Object, "data", "count"))
			jsonvalue.MapAt(counter.Object, "data")["count"] = strconv.Itoa(count + 1)
			_, err = h.Do(t.Context(), sim.Request{Verb: sim.Update, Object: counter})
		}
		return err
	}
	var group sync.WaitGroup
	for range 100 {
		group.Go(func() {
			err := increment()
			for apierrors.IsConflict(err) {
				err = increment()
			}
			assert.NoError(t, err)
		})
	}
	group.Wait()
	assert.Equal(t, "100",
		jsonvalue.TextAt(h.must(sim.Patch, fixture.ConfigMap("counter", "{}")).Object.Object, "data", "count"))
}

func TestThePagesOfAListShowOneRevision(t *testing.T) {
	h := start(t, sim.Options{})
	for _, name := range []string{"a", "b", "c"} {
		h.must(sim.Create, fixture.ConfigMap(name, "{}"))
	}
	first, err := h.List(t.Context(), configMaps, "", metav1.ListOptions{Limit: 2})
	require.NoError(t, err)
	h.must(sim.Delete, fixture.ConfigMap("c", "{}"))
	h.must(sim.Create, fixture.ConfigMap("d", "{}"))
	second, err := h.List(t.Context(), configMaps, "", metav1.ListOptions{Limit: 2, Continue: first.GetContinue()})
	require.NoError(t, err)
	require.Len(t, second.Items, 1)
	assert.Equal(t, "c", second.Items[0].GetName())
	assert.Empty(t, second.GetContinue())
}

func TestAWatchFollowsASelector(t *testing.T) {
	h := start(t, sim.Options{})
	labelled := func(value string) *unstructured.Unstructured {
		object := fixture.ConfigMap("a", "{}")
		object.SetLabels(map[string]string{"on": value})
		return object
	}
	from := h.must(sim.Apply, labelled("0")).Object.GetResourceVersion()
	for _, value := range []string{"1", "2", "0", "1"} {
		h.must(sim.Apply, labelled(value))
	}
	watcher, err := h.Watch(t.Context(), configMaps, "default",
		metav1.ListOptions{ResourceVersion: from, LabelSelector: "on!=0"})
	require.NoError(t, err)
	defer watcher.Stop()
	h.must(sim.Delete, labelled(""))
	for _, want := range []watch.EventType{watch.Added, watch.Modified, watch.Deleted, watch.Added, watch.Deleted} {
		assert.Equal(t, want, (<-watcher.ResultChan()).Type)
	}
}

func TestASlowWatcherBlocksNoWriterAndIsDropped(t *testing.T) {
	h := start(t, sim.Options{})
	watcher, err := h.Watch(t.Context(), configMaps, "", metav1.ListOptions{})
	require.NoError(t, err)
	for i := range 7000 {
		h.must(sim.Apply, fixture.ConfigMap("a", fmt.Sprintf("{k: v%d}", i)))
	}
	var last watch.Event
	for last = range watcher.ResultChan() {
	}
	assert.True(t, apierrors.IsResourceExpired(apierrors.FromObject(last.Object)), "%v", last)
}

func TestFieldsOfANewerKubernetesAreKept(t *testing.T) {
	h := start(t, sim.Options{})
	warnings, err := h.Load(fixture.Object(`
apiVersion: v1
kind: PodTemplate
metadata:
  name: a
  generation: 1
  managedFields:
  - {manager: future, operation: Apply, apiVersion: v1, fieldsType: FieldsV1,
      fieldsV1: {"f:template": {"f:spec": {"f:warps": {'k:{"id":1}': {".": {}, "f:id": {}}}}}}}
template: {spec: {warps: [{id: 1}], containers: [{name: a, image: "a:1", shields: true}]}}`))
	require.NoError(t, err)
	assert.Len(t, warnings, 2)
	config := "{apiVersion: v1, kind: PodTemplate, metadata: {name: a}, template: {spec: %s}}"
	result := h.must(sim.Apply,
		fixture.Object(fmt.Sprintf(config, `{containers: [{name: b, image: "b:1"}], warps: [{id: 2}]}`)))
	spec := jsonvalue.MapAt(result.Object.Object, "template", "spec")
	assert.Equal(t, fixture.Map("warps: [{id: 1}, {id: 2}]")["warps"], spec["warps"])
	assert.Equal(t, true, jsonvalue.At(jsonvalue.ListAt(spec, "containers")[0], "shields"))
	assert.Contains(t, result.Object.GetManagedFields()[0].FieldsV1.String(), `k:{\"id\":1}`)
	_, err = h.Do(t.Context(), sim.Request{
		Verb:    sim.Apply,
		Manager: "test",
		Object:  fixture.Object(fmt.Sprintf(config, "{wraps: []}")),
	})
	assert.ErrorContains(t, err, "not declared", "a misspelling is still refused")
}

func TestLoadIsAllOrNothing(t *testing.T) {
	h := start(t, sim.Options{})
	_, err := h.Load(fixture.ConfigMap("a", "{}"),
		fixture.Object("{apiVersion: example.com/v1, kind: Nothing, metadata: {name: b}}"))
	require.ErrorIs(t, err, typed.ErrUnknownKind)
	_, err = h.Get(t.Context(), configMaps, "", "a", sim.GetOptions{})
	assert.True(t, apierrors.IsNotFound(err))
}

const converted = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shapes.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Shape, plural: shapes}
  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1],
      clientConfig: {service: {name: absent, namespace: absent}}}}
  versions:
  - {name: v1, served: true, storage: true, schema: &schema {openAPIV3Schema: {type: object}}}
  - {name: v2, served: true, storage: false, schema: *schema}
`

func TestACRDsLife(t *testing.T) {
	h := start(t, sim.Options{})
	h.must(sim.Create, fixture.Object(converted))
	shape := fixture.Object("{apiVersion: example.com/v1, kind: Shape, metadata: {name: a}}")
	h.must(sim.Apply, shape)
	result, err := h.Do(t.Context(), sim.Request{
		Verb:    sim.Apply,
		Manager: "test",
		Object:  fixture.Object("{apiVersion: example.com/v2, kind: Shape, metadata: {name: a}}"),
	})
	require.ErrorContains(t, err, "conversion webhooks are not simulated")
	assert.NotEmpty(t, result.Notes)

	h.must(sim.Delete, fixture.Object(converted))
	_, err = h.Type(shape.GroupVersionKind())
	require.ErrorIs(t, err, typed.ErrUnknownKind)
	h.must(sim.Create, fixture.Object(converted))
	assert.Equal(t, sim.Created, h.must(sim.Apply, shape).Outcome, "its objects go with a CRD")
}

func TestServicesGetDistinctAllocations(t *testing.T) {
	h := start(t, sim.Options{})
	service := func(name, more string) *unstructured.Unstructured {
		return fixture.Object("{apiVersion: v1, kind: Service, metadata: {name: " + name +
			"}, spec: {type: NodePort, ports: [{port: 80}]" + more + "}}")
	}
	taken := map[any]bool{}
	for i := range 200 {
		spec := h.must(sim.Create, service(fmt.Sprint("s", i), "")).Object.Object["spec"]
		taken[jsonvalue.At(spec, "clusterIP")], taken[jsonvalue.At(jsonvalue.ListAt(spec, "ports")[0],
			"nodePort")] = true, true
	}
	assert.Len(t, taken, 400)
	h.must(sim.Create, service("first", ", clusterIP: 10.0.0.9"))
	_, err := h.Do(t.Context(), sim.Request{Verb: sim.Create, Object: service("second", ", clusterIP: 10.0.0.9")})
	assert.ErrorContains(t, err, "already allocated")
}

func TestBadRequestsGetAStatus(t *testing.T) {
	h := start(t, sim.Options{})
	object := fixture.ConfigMap("a", "{k: v}")
	h.must(sim.Create, object)
	copies := make([]string, 40)
	for i := range copies {
		copies[i] = fmt.Sprintf(`{"op": "copy", "from": "/data", "path": "/data/%d"}`, i)
	}
	for name, c := range map[string]struct {
		request sim.Request
		code    int32
	}{
		"no object":    {sim.Request{Verb: sim.Apply}, 400},
		"no verb":      {sim.Request{Object: object}, 400},
		"no kind":      {sim.Request{Verb: sim.Create, Object: fixture.Object("metadata: {name: a}")}, 400},
		"numeric name": {sim.Request{Verb: sim.Create, Object: fixture.ConfigMap("1", "{}")}, 400},
		"no manager":   {sim.Request{Verb: sim.Apply, Object: object}, 422},
		"null body":    {sim.Request{Verb: sim.Update, Object: object, Body: []byte("null")}, 400},
		"review": {
			sim.Request{
				Verb:   sim.Create,
				Object: fixture.Object("{apiVersion: authentication.k8s.io/v1, kind: TokenReview}"),
			},
			405,
		},
		"patch type": {sim.Request{Verb: sim.Patch, Object: object, PatchType: "text/plain"}, 415},
		"runaway copies": {
			sim.Request{
				Verb:      sim.Patch,
				Object:    object,
				PatchType: types.JSONPatchType,
				Body:      []byte("[" + strings.Join(copies, ",") + "]"),
			},
			422,
		},
	} {
		result, err := h.Do(t.Context(), c.request)
		require.Error(t, err, name)
		assert.Equal(t, c.code, sim.StatusOf(err).Code, name)
		assert.Equal(t, sim.Rejected, result.Outcome, name)
	}
}

// FuzzRequests sends any JSON, by every verb, to every built-in kind.
func FuzzRequests(f *testing.F) {
	simulator, err := sim.New(sim.Options{})
	require.NoError(f, err)
	var objects []*unstructured.Unstructured
	for i, object := range everyKind(f) {
		body, err := object.MarshalJSON()
		require.NoError(f, err)
		f.Add(uint(i), uint(i), body)
		objects = append(objects, object)
		_, err = simulator.Do(context.Background(),
			sim.Request{Verb: sim.Apply, Manager: "first", Object: object, Force: true})
		require.NoError(f, err)
	}
	verbs := []sim.Request{
		{Verb: sim.Apply, Force: true}, {Verb: sim.Create}, {Verb: sim.Update}, {Verb: sim.Mutate},
		{Verb: sim.Patch},
		{Verb: sim.Patch, PatchType: types.StrategicMergePatchType},
		{Verb: sim.Patch, Subresource: "status"},
		{Verb: sim.Patch, PatchType: types.JSONPatchType},
	}
	f.Fuzz(func(t *testing.T, object, verb uint, body []byte) {
		request := verbs[verb%uint(len(verbs))]
		request.Object = objects[object%uint(len(objects))]
		request.Body = body
		request.Manager = "second"
		request.DryRun = true
		request.FieldValidation = "Ignore"
		result, err := simulator.Do(context.Background(), request)
		require.Equal(t, err != nil, result.Outcome.Failed())
		require.Equal(t, err != nil, result.Object == nil)
	})
}

func TestAQuotasRequestAboveItsLimitIsWarnedOfSince135(t *testing.T) {
	quota := api.Wrap(fixture.Named("v1", "ResourceQuota", "q", `spec: {hard: {requests.cpu: "2", limits.cpu: "1"}}`))
	for version, warnings := range map[string]int{"1.34": 0, "1.35": 1} {
		simulator, err := sim.New(sim.Options{KubernetesVersion: version})
		require.NoError(t, err)
		result, err := simulator.Do(t.Context(), sim.Request{Verb: sim.Create, Object: quota})
		require.NoError(t, err)
		assert.Len(t, result.Warnings, warnings, version)
	}
}
