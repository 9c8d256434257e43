package main

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ssa-sim/ssa-sim/applyconfig"
)

const fieldManager = "multi-deployment-operator"

type reconciler struct {
	client client.Client
	memory *applyconfig.Memory
}

func (r reconciler) Reconcile(ctx context.Context, parent *MultiDeploymentManager) (ctrl.Result, error) {
	for _, template := range parent.Spec.DeploymentTemplates {
		if err := r.apply(ctx, client.NewNamespacedClient(r.client, parent.Namespace), template); err != nil {
			return ctrl.Result{}, fmt.Errorf("applying a template of %s: %w", parent.Name, err)
		}
	}
	return ctrl.Result{}, nil
}

func (r reconciler) apply(ctx context.Context, c client.Client, template applyconfig.Template) error {
	spec, err := template.Expand()
	if err != nil {
		return err
	}
	name := fmt.Sprint(spec["name"])
	delete(spec, "name")
	deployment := applyconfig.FromContent(map[string]any{
		"apiVersion": "apps/v1", "kind": "Deployment", "metadata": map[string]any{"name": name}, "spec": spec,
	})

	live := &appsv1.Deployment{} // It stays empty if there is none.
	if err := c.Get(ctx, client.ObjectKey{Name: name}, live); client.IgnoreNotFound(err) != nil {
		return err
	}
	verdict, err := r.memory.Check(deployment, live, fieldManager)
	if err != nil || !verdict.Changes {
		return err
	}
	if err := c.Apply(ctx, deployment, client.FieldOwner(fieldManager), client.ForceOwnership); err != nil {
		return err
	}
	verdict.Remember(deployment) // That now holds the server's answer.
	return nil
}
