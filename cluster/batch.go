package cluster

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/deploy"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/namespace"
	"github.com/ssa-sim/ssa-sim/sim"
)

// Batch is several objects that are applied in order.
type Batch struct {
	Options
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
type Report struct {
	Request sim.Request
	Result
	Err error
}

// ApplyAll applies a batch, and hands report an account of every object. It goes
// on after a conflict or a refusal, but not once the server fails to answer. The
// error is for what is no object's own, such as a parent that cannot be used; then
// the objects that were not reported were not written.
func (c *Client) ApplyAll(ctx context.Context, batch Batch, report func(Report)) error {
	run, d, err := c.begin(ctx, batch)
	if err != nil {
		return err
	}
	if report != nil {
		d.report = report
	}
	return run.Deploy(ctx)
}

// begin gives every object its namespace, or refuses the batch before anything is written.
func (c *Client) begin(ctx context.Context, batch Batch) (*deploy.Run, *driver, error) {
	if err := c.usable(ctx); err != nil {
		return nil, nil, err
	}
	d := &driver{
		backend: backend{c, batch.Syntax},
		options: batch.Options,
		report:  func(Report) {},
		awaited: sets.New[schema.GroupKind](),
	}
	run := batch.newRun()
	run.Cluster = d
	run.Driver = d
	run.Options.Namespace = namespace.Choice{Name: batch.Namespace, Enforced: batch.EnforceNamespace}
	run.Options.ApplySet = batch.ApplySet
	for _, object := range batch.Objects {
		if object == nil {
			return nil, nil, errors.New("an object of the batch is nil")
		}
		m := deploy.ManifestOf(object.Object)
		if err := namespace.Check(object.Object); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", m.Place, err)
		}
		run.Manifests = append(run.Manifests, m)
	}
	return run, d, run.ResolveNamespaces(ctx)
}

// A driver runs the steps of one batch, one after the other. It is a deploy.Cluster and a deploy.Driver.
type driver struct {
	backend
	options Options
	report  func(Report)
	// unreachable is the failure after which nothing more is tried.
	unreachable error
	// awaited has the kinds whose CRDs the batch has written.
	awaited sets.Set[schema.GroupKind]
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

// NotChecked has nothing to say, since a real server checks everything.
func (*driver) NotChecked(_, _ string) {}

func (d *driver) ForEach(ctx context.Context, manifests []*deploy.Manifest, step deploy.Step) (failed bool, _ error) {
	for _, m := range manifests {
		report := d.run(ctx, m, step)
		failed = failed || report.Err != nil
		if err := d.Report(report); err != nil {
			return failed, err
		}
	}
	return failed, nil
}

func (d *driver) run(ctx context.Context, m *deploy.Manifest, step deploy.Step) deploy.Report {
	if err := d.options.validate(); err != nil {
		return step(ctx, refusing{err}, m)
	}
	if d.unreachable != nil {
		return step(ctx, refusing{fmt.Errorf("not tried, after: %w", d.unreachable)}, m)
	}
	if d.awaited.Has(m.Ref.GroupKind()) {
		d.awaitKind(ctx, m.Ref.GVK())
	}
	report := step(ctx, d.backend, m)
	if m.Ref.IsCRD() && report.Err == nil && !d.options.DryRun {
		d.awaited.Insert(mergeschema.DefinedKind(m.Decode()))
	}
	d.note(report.Err)
	return report
}

// Report leaves out a member that left the set before it could be pruned, and a parent's idle second write.
func (d *driver) Report(r deploy.Report) error {
	isIdleParent := r.Role == deploy.NarrowedParent && r.Result.Outcome == sim.Unchanged
	if !isIdleParent && (!r.Skipped || r.Err != nil) {
		d.report(Report{Request: r.Request, Result: publicResult(r.Result), Err: r.Err})
	}
	return nil
}

func (d *driver) note(err error) {
	contextEnded := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	if contextEnded || errors.As(err, new(*url.Error)) {
		d.unreachable = err
	}
}

// awaitKind gives the server a moment to serve a CRD of the batch. If it does not, the apply says so.
func (d *driver) awaitKind(ctx context.Context, gvk schema.GroupVersionKind) {
	const interval, timeout = 100 * time.Millisecond, 5 * time.Second
	err := wait.PollUntilContextTimeout(ctx, interval, timeout, true, func(ctx context.Context) (bool, error) {
		_, err := d.client.cluster.Resource(ctx, gvk)
		return !api.IsNotServed(err), nil
	})
	if err != nil {
		d.awaited.Delete(gvk.GroupKind())
	}
}

// refusing is a backend that sends nothing.
type refusing struct{ cause error }

func (r refusing) Get(context.Context, api.Ref) (api.Object, error) { return nil, r.cause }

func (r refusing) Write(context.Context, sim.Request) (deploy.Result, error) {
	return deploy.Result{Result: sim.Result{Outcome: sim.Rejected}, Progress: api.NotWritten}, r.cause
}
