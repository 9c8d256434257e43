package cluster

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/plan"
)

// Snapshot reads what [plan.Run] needs to plan a batch: the live objects, with
// the parent and members of its ApplySet, and their schemas. It never writes, and fails
// if a read does. [Client.Dump] also reads what admission and Helm need.
func (c *Client) Snapshot(ctx context.Context, batch Batch) (live []plan.Document, schemas [][]byte, err error) {
	b, err := c.begin(ctx, batch)
	if err != nil {
		return nil, nil, err
	}
	var objects, documents []object
	if b.ApplySet != "" {
		if objects, err = b.snapshotSet(ctx); err != nil {
			return nil, nil, err
		}
	}
	described, included := map[schema.GroupKind]bool{}, map[*kubeapi.Schema]bool{}
	for _, o := range b.Objects {
		at, err := c.locate(ctx, o)
		if errors.As(err, &notServed{}) {
			continue // The manifests may bring its CRD.
		}
		var found object
		if err == nil {
			found, err = at.Get(ctx)
		}
		if err == nil && !described[at.GVK().GroupKind()] {
			var schema *kubeapi.Schema
			if schema, err = c.schemas.Of(ctx, at); err == nil && !included[schema] {
				documents, included[schema] = append(documents, schema.Documents...), true
			}
			described[at.GVK().GroupKind()] = true
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s %q: %w", o.GetKind(), o.GetName(), err)
		}
		if found != nil {
			objects = append(objects, found)
		}
	}
	encoded, err := encodeAll(objects)
	if err != nil {
		return nil, nil, err
	}
	for _, object := range encoded {
		live = append(live, plan.Document{Place: "the cluster", JSON: object})
	}
	schemas, err = encodeAll(documents)
	return live, schemas, err
}

func (b *batchRun) snapshotSet(ctx context.Context) ([]object, error) {
	s, err := b.readSet(ctx)
	if err != nil {
		return nil, err
	}
	current, err := b.contents(ctx)
	if err != nil {
		return nil, err
	}
	recorded, _ := s.Read(s.live) // The plan reports the parent's faults.
	objects, err := b.client.members(ctx, s, recorded.Union(current))
	for _, o := range []object{s.live, s.definition} {
		if o != nil {
			objects = append(objects, o)
		}
	}
	return objects, err
}
