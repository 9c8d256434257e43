package cluster

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/rules"
	"github.com/ssa-sim/ssa-sim/internal/shape"
	"github.com/ssa-sim/ssa-sim/plan"
)

// Snapshot reads what [plan.Run] needs to plan a batch: the live objects, with
// the parent and members of its ApplySet, and their schemas. It never writes.
func (c *Client) Snapshot(ctx context.Context, batch Batch) (live []plan.Document, schemas [][]byte, err error) {
	b := c.begin(batch)
	var objects, documents []rules.Object
	if b.ApplySet != "" {
		if objects, err = b.snapshotSet(ctx); err != nil {
			return nil, nil, err
		}
	}
	described := map[schema.GroupKind]bool{}
	for _, object := range b.Objects {
		at, err := c.locate(ctx, object)
		if errors.As(err, &notServed{}) {
			continue // The manifests may bring its CRD.
		}
		var found rules.Object
		if err == nil {
			found, err = at.get(ctx)
		}
		if err == nil && !described[at.gvk().GroupKind()] {
			var kind *compiled
			if kind, err = at.kind(ctx); err == nil {
				documents = append(documents, kind.documents...)
			}
			described[at.gvk().GroupKind()] = true
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s %q: %w", object.GetKind(), object.GetName(), err)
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
	schemas, err = encodeAll(distinct(documents))
	return live, schemas, err
}

// distinct drops the repeats of an OpenAPI document, which every kind of its group brings.
func distinct(documents []rules.Object) (kept []rules.Object) {
	seen := map[string]bool{}
	for _, document := range documents {
		paths := fmt.Sprint(document["paths"])
		if shape.IsCRD(document) || !seen[paths] {
			kept, seen[paths] = append(kept, document), true
		}
	}
	return kept
}

func (b *batchRun) snapshotSet(ctx context.Context) ([]rules.Object, error) {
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
	for _, object := range []rules.Object{s.live, s.definition} {
		if object != nil {
			objects = append(objects, object)
		}
	}
	return objects, err
}
