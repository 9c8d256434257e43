package conformance

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/kubernetes/scheme"
	"pgregory.net/rapid"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/essence"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/merge"
)

// typedPeers are our merge and the FieldManager, set up for a kind in its Go type.
type typedPeers struct {
	*engines
	fieldManager *managedfields.FieldManager
}

func newTypedPeers(t require.TestingT, e *engines, types *runtime.Scheme) typedPeers {
	fieldManager, err := managedfields.NewDefaultFieldManager(e.converter, types, bareScheme{}, types, e.gvk,
		e.gvk.GroupVersion(), "", nil)
	require.NoError(t, err)
	return typedPeers{e, fieldManager}
}

func (w workload) inGoTypes(t testing.TB) (typedPeers, *appsv1.Deployment) {
	live := &appsv1.Deployment{}
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(w.live, live))
	return newTypedPeers(t, w.engines, scheme.Scheme), live
}

func contentOf(live runtime.Object, err error) (object, error) {
	if err != nil {
		return nil, err
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(live)
}

// check returns the next live object.
func (p typedPeers) check(t require.TestingT, live runtime.Object, w write) runtime.Object {
	own := live.DeepCopyObject()
	ours, err := merge.ApplyObject(p.ours, live, wrap(w.Object), merge.Options{Manager: w.Manager, Force: w.Force})
	require.True(t, equality.Semantic.DeepEqual(own, live), "the live object changed")
	theirs, stockErr := p.fieldManager.Apply(own, p.ownMetadata(w.Object), w.Manager, w.Force)
	if stockErr == nil {
		theirs.GetObjectKind().SetGroupVersionKind(p.gvk)
	}
	p.requireSame(t, live, w, outcome(contentOf(theirs, stockErr)), outcome(contentOf(ours, err)))
	if err != nil {
		return live
	}
	return ours
}

// checkUpdate returns the next live object.
func (p typedPeers) checkUpdate(t require.TestingT, live, updated runtime.Object, manager string) runtime.Object {
	own := []runtime.Object{live.DeepCopyObject(), updated.DeepCopyObject()}
	ours, err := merge.UpdateObject(p.ours, live, updated, merge.Options{Manager: manager})
	require.True(t, equality.Semantic.DeepEqual(own, []runtime.Object{live, updated}), "the arguments changed")
	theirs, stockErr := p.fieldManager.Update(own[0], own[1], manager)
	sent, _ := contentOf(updated, nil)
	p.requireSame(t, live, write{Manager: manager, Update: true, Object: sent},
		outcome(contentOf(theirs, stockErr)), outcome(contentOf(ours, err)))
	if err != nil {
		return live
	}
	return ours
}

// updateOf returns a live thing with one field of its spec, or all, from another, and perhaps without managedFields.
func (g generator) updateOf(live runtime.Object, other object) (updated *thing, ok bool) {
	content, _ := contentOf(live, nil)
	path := pick(g, []string{"spec"}, []string{"spec", "struct"}, []string{"spec", "pointer", "number"},
		[]string{"spec", "keyed"}, []string{"spec", "map"}, []string{"spec", "atomic", "name"})
	updated = newThing()
	content = jsonvalue.With(content, jsonvalue.At(other, path...), path...)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(content, updated) != nil {
		return nil, false
	}
	updated.Name = "demo"
	updated.UID = pick(g, updated.UID, updated.UID, "uid")
	entries := updated.ManagedFields
	updated.ManagedFields = pick(g, entries, entries, entries, nil, []metav1.ManagedFieldsEntry{{}})
	return updated, true
}

func (typedPeers) requireSame(t require.TestingT, live runtime.Object, w write, want, got object) {
	if found := essence.Differences("", want, got); len(found) > 0 {
		require.Empty(t, found, "live: %s\nwrite: %s", mustEncode(live), mustEncode(w))
	}
}

// checkMarkers has merge.Apply for its peer, since the FieldManager reads no markers.
func (p typedPeers) checkMarkers(t require.TestingT, live runtime.Object, w write) runtime.Object {
	options := merge.Options{Manager: w.Manager, Force: w.Force}
	ours, err := merge.ApplyObject(p.ours, live, wrap(w.Object), options)

	content, _ := contentOf(live, nil)
	empty, _ := contentOf(newThing(), nil)
	options.Empty = wrap(empty)
	want := newThing()
	merged, wantErr := merge.Apply(p.ours, wrap(content), wrap(w.Object), options)
	if wantErr == nil {
		wantErr = runtime.DefaultUnstructuredConverter.FromUnstructured(merged.Object, want)
	}
	p.requireSame(t, live, w, outcome(contentOf(want, wantErr)), outcome(contentOf(ours, err)))
	if err != nil {
		return live
	}
	return ours
}

// A thing has a field of each sort that merges in its own way.
type thing struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              thingSpec `json:"spec,omitempty"`
}

type thingSpec struct {
	Struct  part               `json:"struct,omitempty"`
	Pointer *part              `json:"pointer,omitempty"`
	Atomic  *part              `json:"atomic,omitempty"`
	Keyed   []part             `json:"keyed,omitempty"`
	List    []part             `json:"list,omitempty"`
	Map     map[string]part    `json:"map,omitempty"`
	Either  intstr.IntOrString `json:"either,omitempty"`
}

type part struct {
	Name   string  `json:"name,omitempty"`
	Number *int32  `json:"number,omitempty"`
	Set    []int64 `json:"set,omitempty"`
}

const thingSpecSchema = `
type: object
properties:
  struct: &part
    type: object
    properties: &fields
      name: {type: string}
      number: {type: integer}
      set: {type: array, items: {type: integer}, x-kubernetes-list-type: set}
  pointer: *part
  atomic: {type: object, properties: *fields, x-kubernetes-map-type: atomic}
  keyed: {type: array, items: *part, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name]}
  list: {type: array, items: *part}
  map: {type: object, additionalProperties: *part}
  either: {x-kubernetes-int-or-string: true}
`

func newThing() *thing {
	return &thing{TypeMeta: metav1.TypeMeta{APIVersion: thingKind.GroupVersion().String(), Kind: thingKind.Kind}}
}

func (o *thing) DeepCopyObject() runtime.Object {
	own := &thing{TypeMeta: o.TypeMeta, ObjectMeta: *o.DeepCopy()}
	_ = json.Unmarshal(mustEncode(o.Spec), &own.Spec) // It has just been encoded.
	return own
}

func thingPeers(t *testing.T) typedPeers {
	types := runtime.NewScheme()
	types.AddKnownTypeWithName(thingKind, &thing{})
	return newTypedPeers(t, thingEngines(t, fixture.Map(thingSpecSchema)), types)
}

func TestApplyObjectRefusesALiveItemWithoutItsKey(t *testing.T) {
	peers := thingPeers(t)
	nameOnly := fixture.Map("{apiVersion: example.com/v1, kind: Thing, metadata: {name: demo}}")
	first := jsonvalue.With(nameOnly, fixture.Map("keyed: [{name: null}]"), "spec") // Its Go type drops the null.
	live := peers.check(t, newThing(), write{Manager: "one", Object: first})
	require.Same(t, live, peers.check(t, live, write{Manager: "two", Object: nameOnly}), "both refuse it")
}

func TestGoTypesAgreeWithFieldManager(t *testing.T) {
	specSchema := fixture.Map(thingSpecSchema)
	peers := thingPeers(t)
	rapid.Check(t, func(t *rapid.T) {
		g := generator{T: t}
		var live runtime.Object = newThing()
		applied := map[string]object{}
		for range rapid.IntRange(1, 8).Draw(t, "steps") {
			w := write{Manager: pick(g, "one", "two", "kubectl"), Force: g.oneIn(2), Object: g.thing(specSchema)}
			if last := applied[w.Manager]; last != nil && g.oneIn(2) { // Most applies give up nothing.
				name := pick(g, "struct", "pointer", "atomic", "keyed", "map")
				w.Object = jsonvalue.With(last, jsonvalue.At(w.Object, "spec", name), "spec", name)
			}
			applied[w.Manager] = w.Object
			switch {
			case g.oneIn(12):
				live = live.DeepCopyObject()
				live.(*thing).ManagedFields = nil
			case g.oneIn(3):
				if updated, ok := g.updateOf(live, w.Object); ok {
					live = peers.checkUpdate(t, live, updated, w.Manager)
				}
			case g.oneIn(6):
				target := pick(g, []string{"spec", "pointer"}, []string{"spec", "struct", "number"}, []string{"spec"})
				w.Object = jsonvalue.With(w.Object, object{escape.ValueKey: "unset"}, target...)
				live = peers.checkMarkers(t, live, w)
			default:
				live = peers.check(t, live, w)
			}
		}
	})
}

func TestApplyObjectWritesManagedFieldsAsAServerDoes(t *testing.T) {
	for _, w := range deploymentWorkloads(t) {
		if !w.Update && w.live != nil {
			peers, live := w.inGoTypes(t)
			peers.check(t, live, w.write)
		}
	}
	w := deploymentWorkloads(t)[0]
	peers, _ := w.inGoTypes(t)
	w.Object = fixture.Edited(w.Object, func(o object) {
		fixture.FirstContainer(o)["ports"] = []any{
			object{"containerPort": int64(443)}, object{"containerPort": int64(80)},
		}
		fixture.FirstContainer(o)["env"] = []any{object{"name": "a"}, object{"name": "a b"}, object{"name": `<"é>`}}
	})
	ours := peers.check(t, &appsv1.Deployment{}, w.write).(*appsv1.Deployment)
	theirs, err := peers.fieldManager.Apply(&appsv1.Deployment{}, wrap(w.Object), w.Manager, false)
	require.NoError(t, err)
	want := theirs.(*appsv1.Deployment).ManagedFields[0].FieldsV1
	require.Equal(t, fixture.TextOf(want), fixture.TextOf(ours.ManagedFields[0].FieldsV1))
}
