package cluster

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// Schemas returns the cluster's schemas, as JSON documents for sim.Options or
// typed.Load: its OpenAPI v3 documents and, if it may list them, its CRDs, which
// add validation rules.
func (c *Client) Schemas(ctx context.Context) ([][]byte, error) {
	if err := c.usable(ctx); err != nil {
		return nil, err
	}
	documents, err := c.server.OpenAPI(ctx)
	if err != nil {
		return nil, err
	}
	crds, err := c.server.CRD("").List(ctx, "")
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	for _, crd := range crds {
		metadata := jsonvalue.MapAt(crd, "metadata")
		crd["metadata"] = jsonvalue.With(object{"name": metadata["name"]}, metadata["labels"], "labels")
		documents = append(documents, jsonvalue.With(crd, nil, "status"))
	}
	return encodeAll(documents)
}

func encodeAll(objects []object) (encoded [][]byte, err error) {
	encoded = make([][]byte, len(objects))
	for i := 0; i < len(objects) && err == nil; i++ {
		encoded[i], err = json.Marshal(objects[i])
	}
	return encoded, err
}
