package kubeapi

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// A Schema is a CRD, or the OpenAPI documents of one group, compiled.
type Schema struct {
	Catalog   *mergeschema.Catalog
	Documents []map[string]any
	// revision changes whenever the documents do.
	revision string
}

// Schemas remembers what it has compiled, for as long as the server has the same.
// The zero value is ready to use, and it is safe for concurrent use.
type Schemas struct{ known sync.Map }

// Of returns the cluster's own schema of a resource. A CRD is preferred to
// OpenAPI, which follows it only after some seconds.
func (s *Schemas) Of(ctx context.Context, at Address) (*Schema, error) {
	if strings.Contains(at.Resource.Group, ".") {
		name := at.Resource.GroupResource().String()
		crd, err := at.Server.CRD(name).Get(ctx)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		if crd != nil {
			revision := jsonvalue.TextAt(crd, "metadata", "uid") + jsonvalue.TextAt(crd, "metadata", "resourceVersion")
			return s.compile("crd/"+name, revision, func() ([]map[string]any, error) { return []map[string]any{crd}, nil })
		}
	}
	paths, hashes, err := at.Server.openAPIIndex(ctx, func(group string) bool { return group == at.Resource.Group })
	if err != nil {
		return nil, err
	}
	return s.compile(at.Resource.Group, hashes, func() ([]map[string]any, error) { return at.Server.openAPIDocuments(ctx, paths) })
}

func (s *Schemas) compile(name, revision string, fetch func() ([]map[string]any, error)) (*Schema, error) {
	if known, ok := s.known.Load(name); ok && revision != "" && known.(*Schema).revision == revision {
		return known.(*Schema), nil
	}
	documents, err := fetch()
	if err != nil {
		return nil, err
	}
	catalog, err := mergeschema.Load(nil, documents...)
	if err != nil {
		return nil, err
	}
	compiled := &Schema{Catalog: catalog, Documents: documents, revision: revision}
	s.known.Store(name, compiled)
	return compiled, nil
}

// OpenAPI returns the OpenAPI v3 documents of every group and version.
func (s Server) OpenAPI(ctx context.Context) ([]map[string]any, error) {
	paths, _, err := s.openAPIIndex(ctx, func(string) bool { return true })
	if err != nil {
		return nil, err
	}
	return s.openAPIDocuments(ctx, paths)
}

// openAPIIndex returns where the wanted groups' documents are, and the hashes of their contents.
func (s Server) openAPIIndex(ctx context.Context, wanted func(group string) bool) (paths []string, hashes string, err error) {
	index, err := Send(ctx, s.Request(http.MethodGet, "/openapi/v3"))
	listed := jsonvalue.MapAt(index.Object, "paths")
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		parts := strings.Split(name, "/")
		if name == "api/v1" && wanted("") || len(parts) == 3 && parts[0] == "apis" && wanted(parts[1]) {
			_, hash, _ := strings.Cut(jsonvalue.TextAt(listed, name, "serverRelativeURL"), "hash=")
			paths, hashes = append(paths, "/openapi/v3/"+name), hashes+hash
		}
	}
	return paths, hashes, err
}

func (s Server) openAPIDocuments(ctx context.Context, paths []string) (documents []map[string]any, err error) {
	for _, path := range paths {
		answer, err := Send(ctx, s.Request(http.MethodGet, path))
		if err != nil {
			return nil, err
		}
		documents = append(documents, slim(answer.Object))
	}
	return documents, nil
}

// slim keeps of a document's paths only what says which kind each serves.
func slim(document map[string]any) map[string]any {
	const extension = "x-kubernetes-group-version-kind"
	paths := map[string]any{}
	for path, operations := range jsonvalue.MapAt(document, "paths") {
		if kind := jsonvalue.At(operations, "patch", extension); kind != nil {
			paths[path] = map[string]any{"patch": map[string]any{extension: kind}}
		}
	}
	return jsonvalue.With(document, paths, "paths")
}
