package deploy

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/applyset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/namespace"
)

// Options are those of the applies of a run.
type Options struct {
	Manager     string
	Force       bool
	DryRun      bool
	Subresource string
	// Namespace is that of the manifests that name none.
	Namespace namespace.Choice
	// ApplySet, if set, is the [RESOURCE/]NAME of a parent whose leftover members are pruned.
	ApplySet string
	// Imitates is set for a prediction of the real tool. That refuses a few things which ssa-sim's own apply does:
	// to create a custom resource as a parent, and to wait for a CRD among the manifests.
	Imitates bool
}

// A Run is one call of a tool. Its methods are called in the order Choose, ResolveNamespaces, Deploy.
type Run struct {
	Options   Options
	Tool      Tool
	Manifests []*Manifest
	Cluster   Cluster
	Driver    Driver

	// parent is set while the manifests are applied as members of an ApplySet.
	parent *applyset.Parent
	// defined has the CRDs among the manifests, by the kind that each defines.
	defined map[schema.GroupKind]*Manifest
	failed  bool
}

// Choose leaves in Manifests those that the tool sends, in the tool's order. It asks nothing of the cluster.
func (r *Run) Choose() (err error) {
	r.Manifests, err = r.Tool.choose(r)
	return err
}

// ResolveNamespaces gives every manifest its namespace, or refuses the run before anything is written.
func (r *Run) ResolveNamespaces(ctx context.Context) (err error) {
	r.defined = map[schema.GroupKind]*Manifest{}
	unscoped := sets.New[schema.GroupKind]()
	for _, m := range r.Manifests {
		if !m.Ref.IsCRD() || m.LeftAlone != "" {
			continue
		}
		crd := m.Decode()
		r.defined[mergeschema.DefinedKind(crd)] = m
		if jsonvalue.At(crd, "spec", "scope") == "Cluster" {
			unscoped.Insert(mergeschema.DefinedKind(crd))
		}
	}
	choice := r.Options.Namespace
	choice.Enforced = choice.Enforced && r.Tool.obeysNamespaceFlag()
	seen := sets.New[api.Key]()
	for _, m := range r.Manifests {
		namespaced := !unscoped.Has(m.Ref.GroupKind()) && r.Cluster.IsNamespaced(ctx, m.Ref)
		m.Ref.Namespace, err = choice.Resolve(m.Ref.Namespace, namespaced)
		if err != nil {
			return fmt.Errorf("%s: %w", m.Place, err)
		}
		m.repeated = seen.Has(m.Ref.Key())
		seen.Insert(m.Ref.Key())
	}
	return nil
}

// Deploy writes the manifests, and deletes what the tool would. The error is for what is no object's own failure.
func (r *Run) Deploy(ctx context.Context) error { return r.Tool.deploy(ctx, r) }

// applyAll applies the manifests, as the members of an ApplySet if there is one.
func (r *Run) applyAll(ctx context.Context) error {
	if r.Options.ApplySet != "" {
		return r.applySet(ctx)
	}
	return r.forEach(ctx, r.Manifests, r.Step)
}

func (r *Run) forEach(ctx context.Context, manifests []*Manifest, step Step) error {
	failed, err := r.Driver.ForEach(ctx, manifests, step)
	r.failed = r.failed || failed
	return err
}

func (r *Run) report(report Report) error {
	r.failed = r.failed || report.Err != nil
	return r.Driver.Report(report)
}

// Config returns a manifest as the tool sends it.
func (r *Run) Config(m *Manifest) api.Object {
	config := namespace.Set(m.Decode(), m.Ref.Namespace)
	if !m.Undecorated {
		config = r.Tool.Decorate(r, config)
	}
	if r.parent != nil {
		config = r.parent.AddMember(config)
	}
	return config
}

// Step is the [Step] for a manifest of the input.
func (r *Run) Step(ctx context.Context, backend Backend, m *Manifest) Report {
	s := &step{run: r, backend: backend, manifest: m, config: r.Config(m)}
	s.report = Report{Ref: m.Ref, Request: s.applyRequest(), Result: Result{Progress: api.NotWritten}, Skipped: true}
	var err error
	switch {
	case m.refusal != nil:
		err = m.refusal
	case m.LeftAlone != "":
		err = s.skip(ctx, m.LeftAlone)
	default:
		err = r.Tool.send(ctx, s)
	}
	return s.finish(err)
}

// refuseNewKinds is for the tools that look up every kind before they write anything. They fail on an object whose
// kind or version only a CRD of the same run brings.
func (r *Run) refuseNewKinds(ctx context.Context) {
	for _, m := range r.Manifests {
		crd := r.defined[m.Ref.GroupKind()]
		if crd == nil || crd.Undecorated || r.isServedAlready(ctx, m.Ref, crd.Ref) {
			continue
		}
		m.refusal = badRequest("%s looks up every kind before it writes, and the cluster does not serve %s in %s yet: "+
			"apply the CustomResourceDefinition %s first", r.Tool.Name(), m.Ref.Kind, m.Ref.APIVersion, crd.Ref.Name)
	}
}

func (r *Run) isServedAlready(ctx context.Context, object, crd api.Ref) bool {
	live, err := r.Cluster.Get(ctx, crd)
	if err != nil {
		found, err := r.Cluster.Get(ctx, object)
		if found == nil && !api.IsNotServed(err) {
			r.Driver.NotChecked("that these CRDs exist already, without which "+r.Tool.Name()+" fails", crd.Name)
		}
		return !api.IsNotServed(err)
	}
	return slices.ContainsFunc(jsonvalue.ListAt(live, "spec", "versions"), func(version any) bool {
		return jsonvalue.At(version, "name") == object.GVK().Version && jsonvalue.At(version, "served") == true
	})
}

// noteDependents says what a deletion may take with it, which only the real tool's run can show.
func (r *Run) noteDependents(deleted api.Ref) {
	if deleted.IsCRD() || deleted.IsNamespace() {
		r.Driver.NotChecked("the objects that are deleted together with", deleted.String())
	}
}
