package cluster

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
)

// Batch is several objects that are applied in order.
type Batch struct {
	Options Options
	Objects []*unstructured.Unstructured
	// Namespace is that of the objects, and of a parent, that name none.
	Namespace string
	// EnforceNamespace refuses the batch if an object names another, as kubectl -n does.
	EnforceNamespace bool
	// ApplySet, if set, is the [RESOURCE/]NAME of a parent. Its members that are not
	// among Objects are pruned, as kubectl does it, unless something failed.
	ApplySet string
}

// Report is what became of one object of a batch, of its parent, or of a pruned member.
type Report = deploy.Report

// ApplyAll applies a batch, and hands report an account of every object. It goes
// on after a conflict or a refusal, but not once the server fails to answer. The
// error is for what is no object's own, such as a parent that cannot be used; then
// the objects that were not reported were not written.
func (c *Client) ApplyAll(ctx context.Context, batch Batch, report func(Report)) error {
	d := &driver{
		backend: backend{c, batch.Options.Syntax},
		options: batch.Options,
		newCRDs: map[schema.GroupKind]api.Object{},
	}
	run, err := batch.newRun(ctx, d)
	if err != nil {
		return err
	}
	for steps, err := range run.Stages(ctx) {
		if err != nil {
			return err
		}
		for _, step := range steps {
			if r := d.do(ctx, step); isNews(r) {
				report(r)
			}
		}
	}
	return nil
}

// isNews is false for a member that left the set before it could be pruned, and for a parent's idle second write.
func isNews(r Report) bool {
	isIdleParent := r.Role == deploy.NarrowedParent && r.Result.Outcome == sim.Unchanged
	return !isIdleParent && (!r.Skipped || r.Err != nil)
}

// newRun gives every object its namespace, or refuses the batch before anything is written.
func (b Batch) newRun(ctx context.Context, cluster deploy.Cluster) (*deploy.Run, error) {
	var manifests []*deploy.Manifest
	for _, object := range b.Objects {
		m := deploy.ManifestOf(api.Unwrap(object))
		if err := api.CheckNamespace(api.Unwrap(object)); err != nil {
			return nil, fmt.Errorf("%s: %w", m.Place, err)
		}
		manifests = append(manifests, m)
	}
	return deploy.NewRun(ctx, b.Options.tool(), manifests, cluster, deploy.Options{
		Manager:     b.Options.Manager,
		Force:       b.Options.Force,
		DryRun:      b.Options.DryRun,
		Subresource: b.Options.Subresource,
		Namespace:   api.NamespaceChoice{Name: b.Namespace, Enforced: b.EnforceNamespace},
		ApplySet:    b.ApplySet,
	})
}

// A driver runs the steps of one batch, one after the other. It is a deploy.Cluster.
type driver struct {
	backend
	options Options
	// unreachable is the failure after which nothing more is tried.
	unreachable error
	// newCRDs has the CRDs that the batch has written, until the first object of each.
	newCRDs map[schema.GroupKind]api.Object
}

func (d *driver) List(ctx context.Context, collection api.Ref, selector string) iter.Seq2[api.Object, error] {
	return d.client.cluster.List(ctx, collection, selector)
}

func (d *driver) Resources(ctx context.Context) ([]metav1.APIResource, error) {
	return d.client.cluster.Resources(ctx)
}

func (d *driver) IsNamespaced(ctx context.Context, ref api.Ref) bool {
	if d.unreachable != nil {
		return true
	}
	resource, err := d.client.cluster.Resource(ctx, ref.GVK())
	d.note(err)
	return err != nil || resource.Namespaced
}

func (d *driver) do(ctx context.Context, step deploy.Step) Report {
	m := step.Manifest
	if err := d.options.validate(); err != nil {
		return step.Do(ctx, refusing{err})
	}
	if d.unreachable != nil {
		return step.Do(ctx, refusing{fmt.Errorf("not tried, after: %w", d.unreachable)})
	}
	if crd := d.newCRDs[m.Ref.GroupKind()]; crd != nil {
		_ = d.client.cluster.AwaitCRD(ctx, crd) // If the kind is not served, the apply says so.
		delete(d.newCRDs, m.Ref.GroupKind())
	}
	report := step.Do(ctx, d.backend)
	if m.Ref.IsCRD() && report.Err == nil && !d.options.DryRun {
		crd := m.Decode()
		d.newCRDs[mergeschema.DefinedKind(crd)] = crd
	}
	d.note(report.Err)
	return report
}

func (d *driver) note(err error) {
	contextEnded := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	if contextEnded || errors.As(err, new(*url.Error)) {
		d.unreachable = err
	}
}

// refusing is a backend that sends nothing.
type refusing struct{ cause error }

func (r refusing) Get(context.Context, api.Ref) (api.Object, error) { return nil, r.cause }

func (r refusing) Write(context.Context, sim.Request) (deploy.Result, error) {
	return deploy.Result{Result: sim.Result{Outcome: sim.Rejected}, Progress: api.NotWritten}, r.cause
}
