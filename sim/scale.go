package sim

import (
	"encoding/json"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/custom"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/rules"
)

var scaleKind = schema.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "Scale"}

// GetScale returns an object as its scale subresource shows it.
func (s *Simulator) GetScale(gvk schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	kind, parent, err := s.get(gvk, namespace, name)
	if err != nil {
		return nil, err
	}
	if kind.Scaling == nil {
		return nil, apierrors.NewNotFound(kind.GroupResource(), name)
	}
	return handOut(scaleOf(kind, parent)), nil
}

func scaleOf(kind *rules.Kind, parent rules.Object) rules.Object {
	current, _ := jsonvalue.At(parent, kind.Scaling.Status...).(int64)
	scale := rules.Object{"apiVersion": scaleKind.GroupVersion().String(), "kind": scaleKind.Kind, "spec": rules.Object{}, "status": rules.Object{"replicas": current}}
	for _, name := range []string{"name", "namespace", "uid", "resourceVersion", "creationTimestamp"} {
		scale = withMeta(scale, name, meta(parent, name))
	}
	if wanted, _ := jsonvalue.At(parent, kind.Scaling.Spec[kind.Type.APIVersion()]...).(int64); wanted != 0 {
		scale = jsonvalue.With(scale, wanted, "spec", "replicas")
	}
	if selector := kind.Scaling.Selector(parent); selector != "" {
		scale = jsonvalue.With(scale, selector, "status", "selector")
	}
	return scale
}

// scale writes to the parent's Scale, and carries the replicas and their owners back.
func (c *call) scale() (rules.Object, error) {
	kind, err := c.kinds.Kind(scaleKind)
	if err != nil {
		return nil, err
	}
	if err := c.scaleBody(); err != nil {
		return nil, err
	}
	owners := managedfields.NewScaleHandler(wrap(c.live).GetManagedFields(), c.kind.GVK().GroupVersion(), replicasPaths(c.kind))
	before := wrap(scaleOf(c.kind, c.live))
	entries, err := owners.ToSubresource()
	if err != nil {
		return nil, err
	}
	before.SetManagedFields(entries)
	path := c.kind.Scaling.Spec[c.kind.Type.APIVersion()]
	unset := c.kind.Custom && jsonvalue.At(c.live, path...) == nil
	if unset {
		before.Object = jsonvalue.With(before.Object, int64(missingReplicas), "spec", "replicas")
	}
	after, err := c.propose(kind, before.Object)
	if err == nil {
		err = c.checkScale(before.Object, after)
	}
	if err == nil {
		entries, err = owners.ToParent(wrap(after).GetManagedFields())
	}
	if err != nil {
		return nil, err
	}
	replicas, _ := jsonvalue.At(after, "spec", "replicas").(int64)
	parent := wrap(withMeta(jsonvalue.With(c.live, replicas, path...), "resourceVersion", meta(after, "resourceVersion")))
	parent.Object["metadata"] = maps.Clone(jsonvalue.MapAt(parent.Object, "metadata"))
	parent.SetManagedFields(entries)
	result, err := c.update(parent.Object)
	if err == nil {
		c.result.Scale = handOut(scaleOf(c.kind, result))
	}
	return result, err
}

// missingReplicas stands in for a custom resource's, so that any value is a change.
const missingReplicas = -1 << 31

// scaleBody makes a Scale of a request that only names the parent.
func (c *call) scaleBody() (err error) {
	if c.Body != nil {
		return nil
	}
	body := rules.Object{"apiVersion": scaleKind.GroupVersion().String(), "kind": scaleKind.Kind, "metadata": c.Object.Object["metadata"]}
	if replicas, ok := jsonvalue.MapAt(c.Object.Object, "spec")["replicas"]; ok {
		body["spec"] = rules.Object{"replicas": replicas}
	}
	if c.Body, err = json.Marshal(body); err != nil {
		return badRequest("the object is not JSON: %v", err)
	}
	return nil
}

func (c *call) checkScale(before, after rules.Object) error {
	replicas, _ := jsonvalue.At(after, "spec", "replicas").(int64)
	switch uid := meta(after, "uid"); {
	case c.kind.Custom && c.Verb == Apply && !jsonvalue.Equal(rules.WithManagedFields(before, nil), rules.WithManagedFields(after, nil)):
		return fmt.Errorf("failed to convert new object (%s; %v) to proper version: %w: %s", c.key.NamespacedName, scaleKind, custom.ErrRemovedVersion, scaleKind.GroupVersion())
	case replicas == missingReplicas:
		return badRequest("the spec replicas field of %s cannot be empty", c.key.Name)
	case replicas < 0:
		return apierrors.NewInvalid(scaleKind.GroupKind(), c.key.Name, apivalidation.ValidateNonnegativeField(replicas, field.NewPath("spec", "replicas")))
	case uid != "" && uid != meta(before, "uid"):
		return c.stale(fmt.Sprintf("Precondition failed: UID in precondition: %s, UID in object meta: %s", uid, meta(before, "uid")))
	}
	_, err := c.place(after)
	return err
}

func replicasPaths(kind *rules.Kind) managedfields.ResourcePathMappings {
	paths := managedfields.ResourcePathMappings{}
	for apiVersion, names := range kind.Scaling.Spec {
		paths[apiVersion] = nil
		for _, name := range names {
			paths[apiVersion] = append(paths[apiVersion], fieldpath.PathElement{FieldName: &name})
		}
	}
	return paths
}
