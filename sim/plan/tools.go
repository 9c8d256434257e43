package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/rights"
)

func (r *run) chooseTool(ctx context.Context, inputs []*deploy.Manifest) error {
	tool, err := r.newTool(ctx, inputs)
	if err != nil {
		return err
	}
	o := &r.options
	o.Manager = cmp.Or(o.Manager, tool.Manager())
	if o.Manager == "" {
		return errors.New("a plan needs a field manager")
	}
	r.deploy, err = deploy.NewRun(ctx, tool, inputs, r.source, deploy.Options{
		Manager:    o.Manager,
		Force:      o.Force,
		Namespace:  api.NamespaceChoice{Name: o.Namespace, Enforced: o.EnforceNamespace},
		ApplySet:   o.ApplySet,
		Imitates:   true,
		NotChecked: &r.source.Unchecked,
	})
	return err
}

func (r *run) newTool(ctx context.Context, inputs []*deploy.Manifest) (deploy.Tool, error) {
	o := r.options
	switch {
	case o.HelmRelease != "" && o.Tool != "":
		return nil, errors.New("a Helm release is applied by Helm, not by another tool")
	case o.Tool == managers.FluxTool:
		return deploy.Flux(ctx, r.source, r.application(ctx, inputs, deploy.FluxKustomizationOf)), nil
	case o.Tool == managers.ArgoCDTool:
		return deploy.ArgoCD(ctx, r.source, deploy.ArgoCDOptions{
			Namespace:       o.Namespace,
			Application:     r.application(ctx, inputs, deploy.ArgoCDApplicationOf),
			ServerSide:      o.Helm.ServerSide,
			CreateNamespace: o.Helm.CreateNamespace,
		}), nil
	case o.Application != "":
		return nil, errors.New("only flux and argocd have an application")
	case o.HelmRelease != "":
		return r.newHelm(ctx)
	case o.Tool == managers.Kubectl:
		return deploy.Kubectl(), nil
	case o.Tool == "":
		return deploy.Plain(), nil
	}
	return nil, fmt.Errorf("the tool %q is none of kubectl, flux and argocd", o.Tool)
}

func (r *run) newHelm(ctx context.Context) (deploy.Tool, error) {
	o := r.options
	in := cmp.Or(o.Namespace, metav1.NamespaceDefault)
	history, err := r.source.HelmHistory(ctx, o.HelmRelease, in, o.Helm.Driver)
	if err != nil {
		return nil, err
	}
	return deploy.Helm(deploy.HelmOptions{
		Release:         o.HelmRelease,
		Namespace:       in,
		ServerSide:      o.Helm.ServerSide,
		TakeOwnership:   o.Helm.TakeOwnership,
		CreateNamespace: o.Helm.CreateNamespace,
		History:         history,
	})
}

// application returns the one of the options, or else the one that the tool has marked a live input with, or "".
func (r *run) application(ctx context.Context, inputs []*deploy.Manifest, markOf func(live api.Object) string) string {
	if r.options.Application != "" {
		return r.options.Application
	}
	in := cmp.Or(r.options.Namespace, metav1.NamespaceDefault)
	for _, m := range inputs {
		namespace := api.NamespaceOr(m.Ref.Namespace, in, r.source.IsNamespaced(ctx, m.Ref))
		if m.Ref.Validate() != nil {
			continue
		}
		live, _ := r.source.Get(ctx, m.Ref.At(namespace, m.Ref.Name)) // The object's own step reports a failure.
		if mark := markOf(live); mark != "" {
			return mark
		}
	}
	return ""
}

// checkHelmsRecords returns the change for a deployer who may not keep them, or nil. The imitation does not write them.
func (r *run) checkHelmsRecords(ctx context.Context) []Change {
	kind, inCluster := helmrelease.KindFor(r.options.Helm.Driver)
	if r.options.HelmRelease == "" || !inCluster {
		return nil
	}
	namespace := cmp.Or(r.options.Namespace, metav1.NamespaceDefault)
	judge := rights.Judge{Simulator: r.backend.Simulator, User: r.backend.User, Unchecked: &r.source.Unchecked}
	for _, verb := range []string{"list", "create", "update"} {
		records := api.Ref{APIVersion: "v1", Kind: kind, Namespace: namespace}
		if err := judge.CheckObject(ctx, verb, records, ""); err != nil {
			release := helmrelease.Ref(namespace, r.options.HelmRelease)
			return []Change{{Target: release, Outcome: sim.Rejected, Err: err, Notes: []string{rights.Note}}}
		}
	}
	return nil
}
