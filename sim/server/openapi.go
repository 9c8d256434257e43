package server

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"net/http"
	"strings"

	gnostic "github.com/google/gnostic-models/openapiv2"
	"google.golang.org/protobuf/proto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/apihttp"
)

const kindExtension = "x-kubernetes-group-version-kind"

// A described resource comes with the schemas that define it.
type described struct {
	metav1.APIResource
	facts   mergeschema.Resource
	catalog *mergeschema.Catalog
}

// describe returns the stored kinds by group and version.
func (h *handler) describe() map[schema.GroupVersion][]described {
	all := map[schema.GroupVersion][]described{}
	for _, resource := range h.sim.Resources() {
		gvk := apihttp.KindOf(resource)
		if t, err := h.sim.Type(gvk); err == nil { // Its CRD may just have gone.
			d := described{APIResource: resource, catalog: (*mergeschema.Type)(t).Catalog()}
			d.facts, _ = d.catalog.Resource(gvk)
			all[gvk.GroupVersion()] = append(all[gvk.GroupVersion()], d)
		}
	}
	return all
}

func (h *handler) serveOpenAPI(w http.ResponseWriter, r *http.Request) error {
	asked := strings.Trim(r.URL.Path, "/")
	index := api.Object{}
	for gv, resources := range h.describe() {
		location := "openapi/v3/" + apiPath(gv)
		index[apiPath(gv)] = api.Object{"serverRelativeURL": "/" + location + "?hash=" + schemaHash(resources)}
		if asked == location {
			apihttp.Respond(w, http.StatusOK, h.openAPIV3(resources))
			return nil
		}
	}
	switch asked {
	case "openapi/v3":
		apihttp.Respond(w, http.StatusOK, api.Object{"paths": index})
		return nil
	case "openapi/v2":
		return h.serveOpenAPIV2(w, r)
	}
	return notFound(r)
}

func (h *handler) info() api.Object {
	return api.Object{"title": "ssa-sim", "version": h.sim.Version().GitVersion}
}

func (d described) kindExtension() api.Object {
	return api.Object{"group": d.Group, "version": d.Version, "kind": d.Kind}
}

func (d described) objectPath() string {
	path := "/" + apiPath(apihttp.KindOf(d.APIResource).GroupVersion())
	if d.Namespaced {
		path += "/namespaces/{namespace}"
	}
	return path + "/" + d.Name + "/{name}"
}

// openAPIV3 has the schemas, and of the paths what clients look for: which
// patches a kind takes, and that the server validates fields.
func (h *handler) openAPIV3(resources []described) api.Object {
	paths, schemas := api.Object{}, api.Object{}
	for _, d := range resources {
		for name, definition := range mergeschema.Closure([]string{d.facts.Definition}, d.catalog.Definition) {
			if schemas[name] == nil {
				schemas[name] = definition
			}
		}
		schemas[d.facts.Definition] = jsonvalue.With(jsonvalue.MapAt(schemas, d.facts.Definition),
			[]any{d.kindExtension()}, kindExtension)
		content := api.Object{
			string(types.ApplyYAMLPatchType): api.Object{},
			string(types.JSONPatchType):      api.Object{},
			string(types.MergePatchType):     api.Object{},
		}
		if strings.HasPrefix(d.facts.Definition, "io.k8s.") {
			content[string(types.StrategicMergePatchType)] = api.Object{}
		}
		read := api.Object{
			kindExtension: d.kindExtension(),
			"responses":   api.Object{"200": api.Object{"description": "OK"}},
		}
		patch := maps.Clone(read)
		patch["requestBody"] = api.Object{"content": content}
		patch["parameters"] = []any{
			api.Object{"name": "fieldValidation", "in": "query", "schema": api.Object{"type": "string"}},
		}
		paths[d.objectPath()] = api.Object{"get": read, "patch": patch}
		for subresource, served := range map[string]bool{"/status": d.facts.Status, "/scale": d.facts.Scale} {
			if served {
				paths[d.objectPath()+subresource] = api.Object{
					"patch": api.Object{kindExtension: d.kindExtension(), "responses": read["responses"]},
				}
			}
		}
	}
	info := h.info()
	if !strings.HasPrefix(resources[0].facts.Definition, "io.k8s.") {
		info["title"] = apihttp.CustomResourcesTitle
	}
	return api.Object{
		"openapi":    "3.0.0",
		"info":       info,
		"paths":      paths,
		"components": api.Object{"schemas": schemas},
	}
}

// serveOpenAPIV2 tells older clients only that the server validates fields, so they need no schemas.
func (h *handler) serveOpenAPIV2(w http.ResponseWriter, r *http.Request) error {
	paths := api.Object{}
	for _, resource := range h.sim.Resources() {
		d := described{APIResource: resource}
		paths[d.objectPath()] = api.Object{"patch": api.Object{
			kindExtension: d.kindExtension(),
			"parameters":  []any{api.Object{"name": "fieldValidation", "in": "query", "type": "string"}},
			"responses":   api.Object{"200": api.Object{"description": "OK"}},
		}}
	}
	document := api.Object{"swagger": "2.0", "info": h.info(), "paths": paths, "definitions": api.Object{}}
	if !strings.Contains(r.Header.Get("Accept"), "protobuf") {
		apihttp.Respond(w, http.StatusOK, document)
		return nil
	}
	encoded, err := json.Marshal(document)
	if err != nil {
		return err
	}
	parsed, err := gnostic.ParseDocument(encoded)
	if err == nil {
		encoded, err = proto.Marshal(parsed)
	}
	if err == nil {
		w.Header().Set("Content-Type", "application/com.github.proto-openapi.spec.v2.v1.0+protobuf")
		_, _ = w.Write(encoded) // A client that has gone cannot be told.
	}
	return err
}

// schemaHash changes with the document of a group and version, whose catalogs never do.
func schemaHash(resources []described) string {
	hash := fnv.New64a()
	for _, d := range resources {
		_, _ = fmt.Fprint(hash, d.Kind, d.catalog.ID()) // A hash takes every write.
	}
	return fmt.Sprintf("%X", hash.Sum64())
}

func apiPath(gv schema.GroupVersion) string { return strings.TrimPrefix(kubeapi.GroupPath(gv), "/") }
