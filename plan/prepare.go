package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/deploy"
	"github.com/ssa-sim/ssa-sim/internal/dump"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/namespace"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/sim"
)

// newRun reads the manifests and the dump, and makes all that the plans of the objects share.
func newRun(ctx context.Context, manifests, live []Document, options Options) (*run, error) {
	r := &run{options: options}
	inputs, err := r.readManifests(manifests)
	if err != nil {
		return nil, err
	}
	if err := r.readDump(live); err != nil {
		return nil, err
	}
	if err := r.chooseTool(inputs); err != nil {
		return nil, err
	}
	if err := r.makeSimulator(ctx); err != nil {
		return nil, err
	}
	if err := r.deploy.ResolveNamespaces(ctx); err != nil {
		return nil, err
	}
	r.misplaced = r.findMisplaced()
	r.findInTurn()
	r.secrets = r.knowSecrets(inputs)
	return r, errors.Join(r.assumeNamespaces(), r.loadContestedServices())
}

// knowSecrets decodes only the objects that say what is secret, those of hooks too.
func (r *run) knowSecrets(inputs []*deploy.Manifest) *secret.Known {
	matters := func(ref api.Ref) bool {
		return secret.IsKind(ref.APIVersion, ref.Kind) && !helmrelease.IsRecordName(ref.Kind, ref.Name) ||
			dump.IsPolicy(ref)
	}
	var objects []api.Object
	for _, m := range inputs {
		if matters(m.Ref) {
			objects = append(objects, m.Decode())
		}
	}
	for _, e := range r.dump.Entries {
		if matters(e.Ref) {
			objects = append(objects, e.Object())
		}
	}
	return secret.Know(objects...)
}

func (r *run) readManifests(documents []Document) (inputs []*deploy.Manifest, err error) {
	var crdsFolder []Document
	if r.options.HelmRelease != "" {
		crdsFolder = r.options.Helm.CRDs
	}
	entries, err := parallel.Map(slices.Concat(crdsFolder, documents), dump.ReadEntry)
	for i, e := range entries {
		inputs = append(inputs, &deploy.Manifest{
			Ref:             e.Ref,
			Place:           e.Document.Place,
			Source:          e.Document.Source,
			ListAnnotations: e.Document.ListAnnotations,
			Undecorated:     i < len(crdsFolder),
			Decode:          e.Object,
		})
	}
	return inputs, err
}

// readDump also makes the options those of the cluster that the dump was taken from.
func (r *run) readDump(live []Document) (err error) {
	r.dump, err = dump.New(live)
	if err == nil && !r.options.Untracked {
		err = r.dump.CheckOwners()
	}
	if err != nil {
		return err
	}
	o := &r.options
	o.Syntax = o.MarkerSyntax()
	o.UnknownServiceRanges = true
	survey := r.dump.Survey
	if survey == nil {
		return nil
	}
	o.KubernetesVersion = cmp.Or(o.KubernetesVersion, survey.KubernetesVersion)
	if survey.Namespace != metav1.NamespaceDefault {
		o.Namespace = cmp.Or(o.Namespace, survey.Namespace)
	}
	o.RequireNamespaces = true
	o.AdmissionPlugins = sim.OptionalAdmissionPlugins()
	o.Schemas = append(r.dump.SchemaDocuments(), o.Schemas...)
	return nil
}

func (r *run) chooseTool(inputs []*deploy.Manifest) error {
	tool, err := r.newTool(inputs)
	if err != nil {
		return err
	}
	o := &r.options
	o.Manager = cmp.Or(o.Manager, tool.Manager())
	if o.Manager == "" {
		return errors.New("a plan needs a field manager")
	}
	r.deploy = &deploy.Run{Tool: tool, Manifests: inputs, Cluster: r, Driver: r}
	r.deploy.Options = deploy.Options{
		Manager:   o.Manager,
		Force:     o.Force,
		Namespace: namespace.Choice{Name: o.Namespace, Enforced: o.EnforceNamespace},
		ApplySet:  o.ApplySet,
		Imitates:  true,
	}
	if err := r.deploy.Choose(); err != nil {
		return err
	}
	r.inputs = sets.New(r.deploy.Manifests...)
	for _, m := range r.deploy.Manifests {
		if err := m.Ref.Validate(); err != nil {
			return fmt.Errorf("%s: %w", m.Place, err)
		}
	}
	return nil
}

func (r *run) newTool(inputs []*deploy.Manifest) (deploy.Tool, error) {
	o := r.options
	switch {
	case o.HelmRelease != "" && o.Tool != "":
		return nil, errors.New("a Helm release is applied by Helm, not by another tool")
	case o.Tool == "flux":
		return deploy.Flux(r.application(inputs, deploy.FluxKustomizationOf)), nil
	case o.Tool == "argocd":
		return deploy.ArgoCD(deploy.ArgoCDOptions{
			Application:     r.application(inputs, deploy.ArgoCDApplicationOf),
			ServerSide:      o.Helm.ServerSide,
			CreateNamespace: o.Helm.CreateNamespace,
		}), nil
	case o.Application != "":
		return nil, errors.New("only flux and argocd have an application")
	case o.HelmRelease != "":
		return r.newHelm()
	case o.Tool == "kubectl":
		return deploy.Kubectl(), nil
	case o.Tool == "":
		return deploy.Plain(), nil
	}
	return nil, fmt.Errorf("the tool %q is none of kubectl, flux and argocd", o.Tool)
}

func (r *run) newHelm() (deploy.Tool, error) {
	o := r.options
	in := cmp.Or(o.Namespace, metav1.NamespaceDefault)
	history, err := r.dump.HelmHistory(o.HelmRelease, in)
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
func (r *run) application(inputs []*deploy.Manifest, markOf func(live api.Object) string) string {
	if r.options.Application != "" {
		return r.options.Application
	}
	for _, m := range inputs {
		in := cmp.Or(m.Ref.Namespace, r.options.Namespace)
		live := cmp.Or(r.dump.Find(m.Ref.At(in, m.Ref.Name)), r.dump.Find(m.Ref.At("", m.Ref.Name)))
		if live != nil && markOf(live.Object()) != "" {
			return markOf(live.Object())
		}
	}
	return ""
}
