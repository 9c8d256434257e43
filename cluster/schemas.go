package cluster

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/registry"
	"github.com/ssa-sim/ssa-sim/internal/rules"
)

var definitions = metav1.APIResource{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition", Name: "customresourcedefinitions"}

// Schemas returns the cluster's schemas, as JSON documents for sim.Options or
// typed.Load: its OpenAPI v3 documents and, if it may list them, its CRDs, which
// add validation rules.
func (c *Client) Schemas(ctx context.Context) ([][]byte, error) {
	documents, err := c.openAPI(ctx, func(string) bool { return true })
	if err != nil {
		return nil, err
	}
	crds, err := c.at(definitions, "", "").list(ctx, "")
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	for _, crd := range crds {
		metadata := jsonvalue.MapAt(crd, "metadata")
		crd["metadata"] = jsonvalue.With(rules.Object{"name": metadata["name"]}, metadata["labels"], "labels")
		documents = append(documents, jsonvalue.With(crd, nil, "status"))
	}
	return encodeAll(documents)
}

func encodeAll(objects []rules.Object) (encoded [][]byte, err error) {
	encoded = make([][]byte, len(objects))
	for i := 0; i < len(objects) && err == nil; i++ {
		encoded[i], err = json.Marshal(objects[i])
	}
	return encoded, err
}

// openAPI returns the documents of every version of the wanted groups.
func (c *Client) openAPI(ctx context.Context, wanted func(group string) bool) (documents []rules.Object, err error) {
	index, _, err := send(ctx, c.request(http.MethodGet, "/openapi/v3"))
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(jsonvalue.MapAt(index, "paths"))) {
		parts := strings.Split(name, "/")
		if isCore := name == "api/v1"; isCore && wanted("") || len(parts) == 3 && parts[0] == "apis" && wanted(parts[1]) {
			document, _, err := send(ctx, c.request(http.MethodGet, "/openapi/v3/"+name))
			if err != nil {
				return nil, err
			}
			documents = append(documents, slim(document))
		}
	}
	return documents, nil
}

// slim keeps of a document's paths only what says which kind each serves.
func slim(document rules.Object) rules.Object {
	const extension = "x-kubernetes-group-version-kind"
	paths := rules.Object{}
	for path, operations := range jsonvalue.MapAt(document, "paths") {
		if kind := jsonvalue.At(operations, "patch", extension); kind != nil {
			paths[path] = rules.Object{"patch": rules.Object{extension: kind}}
		}
	}
	return jsonvalue.With(document, paths, "paths")
}

// definition returns a kind's CRD, or nil if it has none that may be read.
func (a address) definition(ctx context.Context) (rules.Object, error) {
	if !strings.Contains(a.resource.Group, ".") {
		return nil, nil
	}
	crd, err := a.client.at(definitions, "", a.resource.Name+"."+a.resource.Group).get(ctx)
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	return crd, err
}

// A compiled kind remembers the documents that it was made from, and which revision of a CRD.
type compiled struct {
	*rules.Kind
	documents []rules.Object
	revision  string
}

// kind returns the cluster's own schema of the object. A CRD is preferred to
// OpenAPI, which follows it only after some seconds.
func (a address) kind(ctx context.Context) (*compiled, error) {
	crd, err := a.definition(ctx)
	if err != nil {
		return nil, err
	}
	found := &compiled{documents: []rules.Object{crd}, revision: jsonvalue.TextAt(crd, "metadata", "resourceVersion")}
	if known, ok := a.client.kinds.Load(a.gvk()); ok && known.(*compiled).revision == found.revision {
		return known.(*compiled), nil
	}
	if crd == nil {
		if found.documents, err = a.client.openAPI(ctx, func(group string) bool { return group == a.resource.Group }); err != nil {
			return nil, err
		}
	}
	kinds, err := registry.New(found.documents...)
	if err == nil {
		found.Kind, err = kinds.Kind(a.gvk())
	}
	if err != nil {
		return nil, err
	}
	a.client.kinds.Store(a.gvk(), found)
	return found, nil
}
