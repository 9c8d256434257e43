package merge_test

import (
	"encoding/json"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/typed"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

// The random tests of this package are in package conformance, beside the peers that they compare it with.

func pod(spec string) *unstructured.Unstructured {
	return fixture.Object("apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: " + spec)
}

func podType(t testing.TB) *typed.Type {
	kind, err := builtin.Schemas().Type(pod("{}").GroupVersionKind())
	require.NoError(t, err)
	return kind
}

func TestAMisfitAnywhereInTheLiveObjectIsRefused(t *testing.T) {
	config := pod("{hostname: a, nodeSelector: {a: b}, unset_k8s_io__dnsConfig: true, os: {k8s_io__value: unset}, " +
		"containers: [{name: a, image: i}], volumes: [{name: v, unset_k8s_io: true}]}")
	for _, spec := range []string{
		"{hostname: 1}", "{hostname: {a: b}}", "{priority: high}", "{unknown: 1}", "{nodeSelector: {a: 1}}",
		"{dnsConfig: 1}", "{os: {name: 1}}", "7", "{containers: {}}", "{containers: [7]}",
		"{containers: [{name: a, tty: 1}]}",
		"{containers: [{name: b, tty: 1}]}",
		"{containers: [{name: a}, {name: a, tty: 1}]}",
		"{volumes: [{name: v, nfs: 1}]}",
	} {
		live := pod(spec)
		live.Object = jsonvalue.With(live.Object,
			fixture.Map(`{entries: [{manager: m, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: ` +
				`{"f:status": {}}}]}`)["entries"], "metadata", "managedFields")
		_, err := merge.Apply(podType(t), live, config, merge.Options{Manager: "m"})
		assert.ErrorContains(t, err, "failed to create typed live object (/p; /v1, Kind=Pod): .spec", spec)
	}
}

func TestTheAppliersOwnEntryIsRead(t *testing.T) {
	apply := func(fields string) (*unstructured.Unstructured, error) {
		live := pod("{containers: [{name: a}, {name: b}]}")
		entry := fixture.Map(`{manager: m, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: ` +
			`{"f:spec": {"f:containers": ` + fields + `}}}`)
		live.Object = jsonvalue.With(live.Object, []any{entry}, "metadata", "managedFields")
		return merge.Apply(podType(t), live, pod("{containers: [{name: a}]}"), merge.Options{Manager: "m"})
	}
	result, err := apply(`{'k:{ "name": "\u0062" }': {}}`)
	require.NoError(t, err)
	assert.Len(t, jsonvalue.ListAt(result.Object, "spec", "containers"), 1, "a key counts by its meaning")
	_, err = apply(`{'k:{broken': {}}`)
	assert.ErrorContains(t, err, "failed to decode managed fields")
}

func TestErrorsAreKnownToAPIErrors(t *testing.T) {
	live, err := merge.Apply(podType(t), nil, pod("{hostname: a}"), merge.Options{Manager: "one"})
	require.NoError(t, err)
	_, err = merge.Apply(podType(t), live, pod("{hostname: b}"), merge.Options{Manager: "two"})
	assert.True(t, apierrors.IsConflict(err))
	_, err = merge.Apply(podType(t), live, pod("{unset_k8s_io__nothing: true}"), merge.Options{Manager: "two"})
	assert.True(t, apierrors.IsBadRequest(err))
	_, err = merge.Apply(nil, live, nil, merge.Options{})
	assert.Error(t, err)
}

func TestGoroutinesShareATypeAndObjects(t *testing.T) {
	config := pod("{containers: [{name: a, image: i}], unset_k8s_io__hostname: true}")
	live, err := merge.Apply(podType(t), nil, pod("{hostname: h, containers: [{name: b}]}"),
		merge.Options{Manager: "one"})
	require.NoError(t, err)
	var group sync.WaitGroup
	for range 4 {
		group.Add(1)
		go func() {
			defer group.Done()
			for range 200 {
				result, err := merge.Apply(podType(t), live, config, merge.Options{Manager: "two", Force: true})
				if assert.NoError(t, err) {
					assert.Equal(t, pod("{containers: [{name: b}, {name: a, image: i}]}").Object["spec"],
						result.Object["spec"])
				}
			}
		}()
	}
	group.Wait()
}

// FuzzMerge takes three specs of a Pod, as JSON, which may hold markers.
func FuzzMerge(f *testing.F) {
	f.Add(`{"containers":[{"name":"a","ports":[{"containerPort":1}],"env":[{"name":"x"},{"name":"x"}]}],`+
		`"nodeSelector":{"a":"b"}}`,
		`{"containers":[{"name":"a","ports":[{"containerPort":1,"unset_k8s_io":true}],`+
			`"resources":{"limits":{"cpu":1}}}],"os":null}`,
		`{"containers":[{"name":"a","resources":{"limits":{"cpu":{"k8s_io__value":"unset"}}}}],`+
			`"unset_k8s_io__nodeSelector":"true","overhead":{"__unset_k8s_io":1}}`)
	kind := podType(f)
	f.Fuzz(func(t *testing.T, first, second, third string) {
		var live *unstructured.Unstructured
		for i, spec := range []string{first, second, third, first} {
			config := pod("{}")
			if kjson.Unmarshal([]byte(`{"spec":`+spec+`}`), &config.Object) != nil {
				return
			}
			verb := []func(*typed.Type, *unstructured.Unstructured, *unstructured.Unstructured,
				merge.Options) (*unstructured.Unstructured, error){
				merge.Update, merge.Apply, merge.Apply, merge.Mutate,
			}[i]
			liveBefore, configBefore := live.DeepCopy(), config.DeepCopy()
			result, err := verb(kind, live, config, merge.Options{
				Manager: string(rune('a' + min(i, 1+len(third)%2))),
				Force:   true,
			})
			require.Equal(t, liveBefore, live)
			require.Equal(t, configBefore, config)
			require.False(t, apierrors.IsConflict(err), "a forced apply cannot conflict")
			if err == nil {
				_, err = fieldset.EntriesOf(result.Object)
				require.NoError(t, err)
				_, err = json.Marshal(result.Object)
				require.NoError(t, err)
				live = result
			}
		}
	})
}
