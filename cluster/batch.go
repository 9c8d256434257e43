package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/shape"
	"github.com/ssa-sim/ssa-sim/sim"
)

// Batch is several objects that are applied in order.
type Batch struct {
	Options
	Objects []*unstructured.Unstructured
	// Namespace is that of the objects, and of a parent, that name none.
	Namespace string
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
}

// ApplyAll applies a batch, and hands report an account of every object. It goes
// on after a conflict or a refusal, but not once the server fails to answer. The
// error is for what is no object's own, such as a parent that cannot be used; then
// the objects that were not reported were not written.
func (c *Client) ApplyAll(ctx context.Context, batch Batch, report func(Report)) error {
	b := c.begin(batch)
	b.report = report
	if b.ApplySet != "" {
		return b.applySet(ctx)
	}
	for _, object := range b.Objects {
		b.report(b.apply(ctx, object, b.Options))
	}
	return nil
}

func (c *Client) begin(batch Batch) *batchRun {
	b := &batchRun{Batch: batch, client: c, defined: map[schema.GroupKind]bool{}}
	b.Objects = slices.Clone(b.Objects)
	for i, object := range b.Objects {
		if spec := object.Object["spec"]; shape.IsCRD(object.Object) {
			b.defined[schema.GroupKind{Group: jsonvalue.TextAt(spec, "group"), Kind: jsonvalue.TextAt(spec, "names", "kind")}] = jsonvalue.TextAt(spec, "scope") != "Cluster"
		}
		if jsonvalue.At(object.Object, "metadata", "namespace") == nil {
			b.Objects[i] = wrap(jsonvalue.With(object.Object, cmp.Or(b.Namespace, metav1.NamespaceDefault), "metadata", "namespace"))
		}
	}
	return b
}

func (b *batchRun) apply(ctx context.Context, object *unstructured.Unstructured, options Options) Report {
	r := Report{Request: sim.Request{Verb: sim.Apply, Object: object, Manager: options.Manager, Force: options.Force, DryRun: options.DryRun, Subresource: options.Subresource}}
	if b.unreachable != nil {
		r.Outcome, r.Progress, r.Err = sim.Rejected, NotWritten, fmt.Errorf("not tried, after: %w", b.unreachable)
		return r
	}
	if _, isNew := b.defined[object.GroupVersionKind().GroupKind()]; isNew && !b.DryRun && !b.failed {
		b.awaitKind(ctx, object.GroupVersionKind())
	}
	r.Result, r.Err = b.client.Apply(ctx, object, options)
	b.note(r.Err)
	return r
}

func (b *batchRun) note(err error) {
	b.failed = b.failed || err != nil
	if transport := (*url.Error)(nil); errors.As(err, &transport) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		b.unreachable = err
	}
}

// awaitKind gives the server a moment to serve a CRD of the batch. If it does not, the apply says so.
func (b *batchRun) awaitKind(ctx context.Context, gvk schema.GroupVersionKind) {
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 5*time.Second, true, func(ctx context.Context) (bool, error) {
		_, err := b.client.resource(ctx, gvk)
		return !errors.As(err, &notServed{}), nil
	})
}
