package cluster

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
)

// Schemas returns the cluster's schemas, as JSON documents for sim.Options or
// typed.Load: its OpenAPI v3 documents and, if it may list them, its CRDs, which
// add validation rules.
func (c *Client) Schemas(ctx context.Context) ([][]byte, error) {
	documents, err := c.cluster.Server.OpenAPI(ctx)
	if err != nil {
		return nil, err
	}
	for crd, err := range c.cluster.Server.CRD("").Each(ctx, kubeapi.Query{}) {
		if apierrors.IsForbidden(err) {
			break
		}
		if err != nil {
			return nil, err
		}
		metadata := api.Object{"name": api.Metadata(crd, "name")}
		crd["metadata"] = jsonvalue.With(metadata, jsonvalue.At(crd, "metadata", "labels"), "labels")
		documents = append(documents, jsonvalue.With(crd, nil, "status"))
	}
	return encodeAll(documents)
}

func encodeAll(objects []api.Object) ([][]byte, error) {
	return parallel.Map(objects, func(object api.Object) ([]byte, error) { return json.Marshal(object) })
}
