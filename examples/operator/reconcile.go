package main

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ssa-sim/ssa-sim/applyconfig"
	"github.com/ssa-sim/ssa-sim/marker"
)

const fieldManager = "multi-deployment-operator"

func newParent() *unstructured.Unstructured {
	parent := &unstructured.Unstructured{}
	parent.SetAPIVersion("example.com/v1")
	parent.SetKind("MultiDeploymentManager")
	return parent
}

type reconciler struct{ client client.Client }

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	parent := newParent()
	if err := r.client.Get(ctx, request.NamespacedName, parent); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	templates, _, err := unstructured.NestedSlice(parent.Object, "spec", "deploymentTemplates")
	if err != nil {
		return ctrl.Result{}, err
	}
	for _, template := range templates {
		spec, err := marker.Expand(template.(map[string]any)) // The CRD allows only objects.
		if err != nil {
			return ctrl.Result{}, err
		}
		name := spec["name"]
		delete(spec, "name")
		deployment := applyconfig.FromContent(map[string]any{
			"apiVersion": "apps/v1",
			"kind":       "Deployment",
			"metadata":   map[string]any{"namespace": request.Namespace, "name": name},
			"spec":       spec,
		})
		if err := r.client.Apply(ctx, deployment, client.FieldOwner(fieldManager), client.ForceOwnership); err != nil {
			return ctrl.Result{}, fmt.Errorf("applying the Deployment %v: %w", name, err)
		}
	}
	return ctrl.Result{}, nil
}
