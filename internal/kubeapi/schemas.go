package kubeapi

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// A Schema is a CRD, or the OpenAPI documents of one group, compiled.
type Schema struct {
	Catalog   *mergeschema.Catalog
	Documents []api.Object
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
		if isForbidden := apierrors.IsForbidden(err) && IsAnswer(err); err != nil && !isForbidden {
			return nil, err
		}
		if crd != nil {
			revision := api.Metadata(crd, "uid") + api.Metadata(crd, "resourceVersion")
			return s.compile(crdName(at), revision, func() ([]api.Object, error) { return []api.Object{crd}, nil })
		}
	}
	versions, err := at.Server.openAPIVersions(ctx, func(group string) bool { return group == at.Resource.Group })
	if err != nil {
		return nil, err
	}
	revision := ""
	for _, version := range versions {
		revision += version.Query().Get("hash")
	}
	return s.compile(at.Resource.Group, revision, func() ([]api.Object, error) {
		return at.Server.download(ctx, versions)
	})
}

// crdName is the name under which the schema from a resource's CRD is known.
func crdName(at Address) string { return "crd/" + at.Resource.GroupResource().String() }

func (s *Schemas) compile(name, revision string, fetch func() ([]api.Object, error)) (*Schema, error) {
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
func (s Server) OpenAPI(ctx context.Context) ([]api.Object, error) {
	versions, err := s.openAPIVersions(ctx, func(string) bool { return true })
	if err != nil {
		return nil, err
	}
	return s.download(ctx, versions)
}

// openAPIVersions returns where the documents of the wanted groups are. Each URL has the hash of its document.
func (s Server) openAPIVersions(ctx context.Context, wanted func(group string) bool) (versions []*url.URL, err error) {
	index, err := s.openAPIDocument(ctx, &url.URL{Path: "/openapi/v3"})
	if err != nil {
		return nil, err
	}
	paths := jsonvalue.MapAt(index, "paths")
	if paths == nil {
		return nil, ErrNoAPIAnswer
	}
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		parts := strings.Split(path, "/")
		isWantedGroup := len(parts) == 3 && parts[0] == "apis" && wanted(parts[1])
		if isWantedGroup || path == "api/v1" && wanted("") {
			_, query, _ := strings.Cut(jsonvalue.TextAt(paths, path, "serverRelativeURL"), "?")
			versions = append(versions, &url.URL{Path: "/openapi/v3/" + path, RawQuery: query})
		}
	}
	return versions, nil
}

func (s Server) openAPIDocument(ctx context.Context, at *url.URL) (decoded api.Object, err error) {
	document, err := s.Document(ctx, at, runtime.ContentTypeJSON)
	if err == nil {
		err = kjson.Unmarshal(document.Body, &decoded)
	}
	return decoded, err
}

func (s Server) download(ctx context.Context, versions []*url.URL) (documents []api.Object, err error) {
	for _, version := range versions {
		document, err := s.openAPIDocument(ctx, version)
		if err != nil {
			return nil, err
		}
		documents = append(documents, slim(document))
	}
	return documents, nil
}

// slim keeps of a document's paths only what says which kind each serves.
func slim(document api.Object) api.Object {
	const extension = "x-kubernetes-group-version-kind"
	paths := api.Object{}
	for path, operations := range jsonvalue.MapAt(document, "paths") {
		if kind := jsonvalue.At(operations, "patch", extension); kind != nil {
			paths[path] = api.Object{"patch": api.Object{extension: kind}}
		}
	}
	return jsonvalue.With(document, paths, "paths")
}
