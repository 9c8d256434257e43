package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/ssa-sim/ssa-sim/internal/applyset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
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

// A batchRun is one call of ApplyAll.
type batchRun struct {
	Batch
	client *Client
	report func(Report)
	failed bool
	// unreachable is the failure after which nothing more is tried.
	unreachable error
	// defined has the kinds whose CRDs are in the batch, and whether each has namespaces.
	defined map[schema.GroupKind]bool
	// awaited has those of them whose CRDs have been written.
	awaited map[schema.GroupKind]bool
}

// ApplyAll applies a batch, and hands report an account of every object. It goes
// on after a conflict or a refusal, but not once the server fails to answer. The
// error is for what is no object's own, such as a parent that cannot be used; then
// the objects that were not reported were not written.
func (c *Client) ApplyAll(ctx context.Context, batch Batch, report func(Report)) error {
	b, err := c.begin(ctx, batch)
	if err != nil {
		return err
	}
	if report != nil {
		b.report = report
	}
	if b.ApplySet != "" {
		return b.applySet(ctx)
	}
	for _, object := range b.Objects {
		b.report(b.apply(ctx, object, b.Options))
	}
	return nil
}

// begin gives every object its namespace, or refuses the batch before anything is written.
func (c *Client) begin(ctx context.Context, batch Batch) (*batchRun, error) {
	switch err := c.usable(ctx); {
	case err != nil:
		return nil, err
	case slices.Contains(batch.Objects, nil):
		return nil, errors.New("an object of the batch is nil")
	case batch.ApplySet != "" && len(batch.Objects) == 0:
		return nil, applyset.ErrNoMembers
	}
	b := &batchRun{Batch: batch, client: c, report: func(Report) {}, defined: map[schema.GroupKind]bool{}, awaited: map[schema.GroupKind]bool{}}
	for _, o := range b.Objects {
		if mergeschema.IsCRD(o.Object) {
			b.defined[mergeschema.DefinedKind(o.Object)] = jsonvalue.TextAt(o.Object, "spec", "scope") != "Cluster"
		}
	}
	b.Objects = slices.Clone(b.Objects)
	choice := namespace.Choice{Name: b.Namespace, Enforced: b.EnforceNamespace}
	for i, o := range b.Objects {
		name, err := choice.Resolve(jsonvalue.At(o.Object, "metadata", "namespace"), b.namespaced(ctx, o.GroupVersionKind()))
		if err != nil {
			return nil, fmt.Errorf("%s %q: %w", o.GetKind(), o.GetName(), err)
		}
		b.Objects[i] = wrap(namespace.Set(o.Object, name))
	}
	return b, nil
}

// namespaced is true for a kind that cannot be found, whose apply will say why.
func (b *batchRun) namespaced(ctx context.Context, gvk schema.GroupVersionKind) bool {
	if namespaced, isNew := b.defined[gvk.GroupKind()]; isNew || b.unreachable != nil {
		return namespaced || !isNew
	}
	resource, err := b.client.resource(ctx, gvk)
	if errors.As(err, new(*url.Error)) {
		b.unreachable = err
	}
	return err != nil || resource.Namespaced
}

func (b *batchRun) apply(ctx context.Context, object *unstructured.Unstructured, options Options) Report {
	r := Report{Request: sim.Request{Verb: sim.Apply, Object: object, Manager: options.Manager, Force: options.Force, DryRun: options.DryRun, Subresource: options.Subresource}}
	if b.unreachable != nil {
		r.Outcome, r.Progress, r.Err = sim.Rejected, NotWritten, fmt.Errorf("not tried, after: %w", b.unreachable)
		return r
	}
	if b.awaited[object.GroupVersionKind().GroupKind()] {
		b.awaitKind(ctx, object.GroupVersionKind())
	}
	r.Result, r.Err = b.client.Apply(ctx, object, options)
	if mergeschema.IsCRD(object.Object) && r.Err == nil && !b.DryRun {
		b.awaited[mergeschema.DefinedKind(object.Object)] = true
	}
	b.note(r.Err)
	return r
}

func (b *batchRun) note(err error) {
	b.failed = b.failed || err != nil
	if errors.As(err, new(*url.Error)) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		b.unreachable = err
	}
}

// awaitKind gives the server a moment to serve a CRD of the batch. If it does not, the apply says so.
func (b *batchRun) awaitKind(ctx context.Context, gvk schema.GroupVersionKind) {
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 5*time.Second, true, func(ctx context.Context) (bool, error) {
		_, err := b.client.resource(ctx, gvk)
		return !errors.As(err, &notServed{}), nil
	})
	if err != nil {
		delete(b.awaited, gvk.GroupKind())
	}
}
