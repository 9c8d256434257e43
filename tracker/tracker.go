// Package tracker puts our merge behind the fake clients of client-go and controller-runtime, so that a unit test gets
// managedFields, conflicts and markers. It has no defaults and no validation: package simtest has those.
package tracker

import (
	"errors"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/testing"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/alias"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/gotype"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/typed"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

// New returns a tracker for the Go types of a scheme. schemas describes the custom kinds, and may be nil. A kind
// without a schema has no managedFields, and cannot be applied.
//
// Give it to WithObjectTracker of controller-runtime's fake client, or [Install] it in a fake clientset.
func New(scheme *runtime.Scheme, schemas *typed.Schemas) testing.ObjectTracker {
	stored := testing.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())
	return &tracker{ObjectTracker: stored, scheme: scheme, schemas: schemas}
}

// Install has a tracker answer all requests of a fake clientset, in place of its own.
func Install(fake *testing.Fake, t testing.ObjectTracker) {
	fake.PrependReactor("*", "*", testing.ObjectReaction(t))
	fake.PrependWatchReactor("*", func(action testing.Action) (bool, watch.Interface, error) {
		watcher, err := t.Watch(action.GetResource(), action.GetNamespace())
		return true, watcher, err
	})
}

type tracker struct {
	testing.ObjectTracker
	scheme  *runtime.Scheme
	schemas *typed.Schemas
	// writing is held from the read of an object to its write.
	writing sync.Mutex
}

func (t *tracker) Create(
	gvr schema.GroupVersionResource, object runtime.Object, namespace string, options ...metav1.CreateOptions,
) error {
	object, err := t.recordUpdate(gotype.Empty(object), object, first(options).FieldManager)
	if err != nil {
		return err
	}
	return t.ObjectTracker.Create(gvr, object, namespace, options...)
}

func (t *tracker) Update(
	gvr schema.GroupVersionResource, object runtime.Object, namespace string, options ...metav1.UpdateOptions,
) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	live, err := t.Get(gvr, namespace, object.(metav1.Object).GetName())
	if err == nil {
		object, err = t.recordUpdate(live, object, first(options).FieldManager)
	}
	if err != nil {
		return err
	}
	return t.ObjectTracker.Update(gvr, object, namespace, options...)
}

func (t *tracker) Patch(
	gvr schema.GroupVersionResource, patched runtime.Object, namespace string, options ...metav1.PatchOptions,
) error {
	return t.Update(gvr, patched, namespace, metav1.UpdateOptions{FieldManager: first(options).FieldManager})
}

func (t *tracker) recordUpdate(live, object runtime.Object, manager string) (runtime.Object, error) {
	kinds, _, err := t.scheme.ObjectKinds(object)
	if err != nil {
		return nil, err
	}
	objectType, err := t.typeOf(kinds[0])
	if errors.Is(err, typed.ErrUnknownKind) {
		return object, nil
	}
	return merge.UpdateObject(objectType, live, object, merge.Options{Manager: manager})
}

func (t *tracker) typeOf(kind schema.GroupVersionKind) (*typed.Type, error) {
	found, err := t.schemas.Type(kind)
	if errors.Is(err, typed.ErrUnknownKind) {
		return builtin.Schemas().Type(kind)
	}
	return found, err
}

func (t *tracker) Apply(
	gvr schema.GroupVersionResource, configuration runtime.Object, namespace string, options ...metav1.PatchOptions,
) error {
	config, err := configOf(configuration)
	if err != nil {
		return err
	}
	objectType, err := t.typeOf(config.GroupVersionKind())
	if err != nil {
		return fmt.Errorf("%w: give tracker.New what typed.Load reads from its CRD", err)
	}
	t.writing.Lock()
	defer t.writing.Unlock()
	live, err := t.Get(gvr, namespace, config.GetName())
	isNew := apierrors.IsNotFound(err)
	if isNew {
		live, err = t.scheme.New(config.GroupVersionKind())
	}
	if err != nil {
		return err
	}
	how := merge.Options{Manager: first(options).FieldManager, Force: ptr.Deref(first(options).Force, false)}
	merged, err := merge.ApplyObject(objectType, live, withoutEcho(config, live), how)
	switch {
	case err != nil:
		return err
	case isNew:
		return t.ObjectTracker.Create(gvr, merged, namespace)
	}
	return t.ObjectTracker.Update(gvr, merged, namespace)
}

func configOf(configuration runtime.Object) (*unstructured.Unstructured, error) {
	content, err := gotype.Content(configuration)
	if err != nil {
		return nil, err
	}
	copied, err := jsonvalue.Copy(content) // client-go has decoded its whole numbers as floats.
	if err != nil {
		return nil, err
	}
	content, err = alias.Resolve(jsonvalue.MapAt(copied), escape.Syntax{})
	return api.Wrap(content), err
}

// withoutEcho drops the status that controller-runtime copies from the live object into an apply.
func withoutEcho(config *unstructured.Unstructured, live runtime.Object) *unstructured.Unstructured {
	content, _ := gotype.Content(live) // Without it, the status stays.
	if jsonvalue.Len(config.Object["status"]) == 0 || jsonvalue.Equal(config.Object["status"], content["status"]) {
		return api.Wrap(jsonvalue.With(config.Object, nil, "status"))
	}
	return config
}

func first[T any](options []T) (option T) {
	if len(options) > 0 {
		return options[0]
	}
	return option
}
