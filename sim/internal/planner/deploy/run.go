package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy/applyset"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
)

// Options are those of the applies of a run.
type Options struct {
	Manager     string
	Force       bool
	DryRun      bool
	Subresource string
	// Namespace is that of the manifests that name none.
	Namespace api.NamespaceChoice
	// ApplySet, if set, is the [RESOURCE/]NAME of a parent whose leftover members are pruned.
	ApplySet string
	// Imitates is set for a prediction of the real tool. That refuses a few things which ssa-sim's own apply does:
	// to create a custom resource as a parent, and to wait for a CRD among the manifests.
	Imitates bool
	// NotChecked, if set, gets what an imitation cannot know.
	NotChecked *unchecked.List
}

// A Run is one call of a tool.
type Run struct {
	Options Options
	Tool    Tool
	// Manifests are those that the tool sends, in its order and with their namespaces.
	Manifests []*Manifest
	Cluster   Cluster
	// MayPrune has what the tool may delete, by a rule that could not be read.
	MayPrune []Candidate
	// SkippedHooks are those that the tool runs, and the imitation does not.
	SkippedHooks []api.Object

	// parent is set while the manifests are applied as members of an ApplySet.
	parent *applyset.Parent
	// defined has the CRDs among the manifests, by the kind that each defines.
	defined map[schema.GroupKind]*Manifest
	failed  atomic.Bool
	yield   func([]Step, error) bool
}

// NewRun refuses manifests that cannot be sent, before anything is written.
func NewRun(ctx context.Context, tool Tool, manifests []*Manifest, cluster Cluster, options Options) (*Run, error) {
	options.NotChecked = cmp.Or(options.NotChecked, &unchecked.List{})
	r := &Run{Options: options, Tool: tool, Manifests: manifests, Cluster: cluster}
	r.Manifests = tool.choose(r)
	return r, r.resolveNamespaces(ctx)
}

// errStopped unwinds a run whose caller wants no more stages.
var errStopped = errors.New("the run was stopped")

// Stages yields the steps that write the manifests, and that delete what the tool would. The caller does the steps of
// a stage before it asks for the next. An error ends the run, and is no object's own failure.
func (r *Run) Stages(ctx context.Context) iter.Seq2[[]Step, error] {
	return func(yield func([]Step, error) bool) {
		r.yield = yield
		if err := r.Tool.deploy(ctx, r); err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

func (r *Run) resolveNamespaces(ctx context.Context) (err error) {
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

// applyAll applies the manifests, as the members of an ApplySet if there is one.
func (r *Run) applyAll(ctx context.Context) error {
	if r.Options.ApplySet != "" {
		return r.applySet(ctx)
	}
	return r.stage(Member, r.send, r.Manifests...)
}

// stage yields a step for each manifest.
func (r *Run) stage(role Role, do action, manifests ...*Manifest) error {
	steps := make([]Step, len(manifests))
	for i, m := range manifests {
		steps[i] = Step{Manifest: m, Role: role, run: r, action: do}
	}
	if !r.yield(steps, nil) {
		return errStopped
	}
	return nil
}

// report yields a step that makes no request.
func (r *Run) report(report Report) error {
	give := func(context.Context, Backend, *Manifest) Report { return report }
	return r.stage(Member, give, ManifestOf(report.Ref.Stub()))
}

// leaveAlone marks the manifests that the tool does not come to.
func leaveAlone(manifests []*Manifest, why string) {
	for _, m := range manifests {
		m.LeftAlone = cmp.Or(m.LeftAlone, why)
	}
}

// Config returns a manifest as the tool sends it.
func (r *Run) Config(m *Manifest) api.Object {
	config := api.InNamespace(m.Decode(), m.Ref.Namespace)
	if !m.Undecorated {
		config = r.Tool.Decorate(r, config)
	}
	if r.parent != nil {
		config = r.parent.AddMember(config)
	}
	return config
}

// send is the action for a manifest of the input.
func (r *Run) send(ctx context.Context, backend Backend, m *Manifest) Report {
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
			r.Options.NotChecked.Add("that these CRDs exist already, without which "+r.Tool.Name()+" fails", crd.Name)
		}
		return !api.IsNotServed(err)
	}
	return slices.Contains(mergeschema.ServedKinds(live), object.GVK())
}
