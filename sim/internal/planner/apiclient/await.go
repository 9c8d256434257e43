package apiclient

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

const (
	// establishTime is Helm's limit too. A busy server takes many seconds over a large CRD.
	establishTime = time.Minute
	// renameTime is how long a refusal of a CRD's names may still be that of its earlier names.
	renameTime   = 5 * time.Second
	pollInterval = 100 * time.Millisecond
)

// AwaitCRD waits until the cluster serves a CRD that has just been written, or has refused its names.
func (c *Cluster) AwaitCRD(ctx context.Context, crd api.Object) error {
	ref, began := api.RefTo(crd), time.Now()
	for _, kind := range mergeschema.ServedKinds(crd) {
		isDecided := func(ctx context.Context) (bool, error) {
			served, err := c.servesNow(ctx, kind)
			return served || time.Since(began) > renameTime && c.refusesNames(ctx, ref), err
		}
		if err := wait.PollUntilContextTimeout(ctx, pollInterval, establishTime, true, isDecided); err != nil {
			return fmt.Errorf("waiting for %s to be served: %w", ref, err)
		}
	}
	return nil
}

func (c *Cluster) servesNow(ctx context.Context, kind schema.GroupVersionKind) (bool, error) {
	c.served.Delete(kind.GroupVersion())
	_, err := c.Resource(ctx, kind)
	if api.IsNotServed(err) {
		return false, nil
	}
	return err == nil, err
}

func (c *Cluster) refusesNames(ctx context.Context, ref api.Ref) bool {
	crd, _ := c.Get(ctx, ref) // A user who may not read it waits for the whole time.
	return slices.ContainsFunc(jsonvalue.ListAt(crd, "status", "conditions"), func(condition any) bool {
		return jsonvalue.At(condition, "type") == "NamesAccepted" && jsonvalue.At(condition, "status") == "False"
	})
}
