package mergeschema

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	smd "sigs.k8s.io/structured-merge-diff/v4/schema"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

const gvkExtension = "x-kubernetes-group-version-kind"

// openAPIDefinitions are the named schemas of all loaded documents.
type openAPIDefinitions struct {
	schemas  map[string]openAPISchema
	fallback func(name string) (map[string]any, bool)
}

func (d *openAPIDefinitions) find(name string) (map[string]any, bool) {
	if found, ok := d.schemas[name]; ok {
		return found, true
	}
	return d.fallback(name)
}

func (d *openAPIDefinitions) lookup(name string) (smd.Atom, error) {
	for aliases := map[string]bool{}; !aliases[name]; {
		aliases[name] = true
		if atom, ok := fixedType(name); ok {
			return atom, nil
		}
		found, ok := d.find(name)
		if !ok {
			return smd.Atom{}, fmt.Errorf("no document defines %q", name)
		}
		if target := openAPISchema(found).target(); target != "" {
			name = target
			continue
		}
		atom, err := translation{}.atom(found)
		if err != nil {
			return atom, fmt.Errorf("schema%w", err)
		}
		return atom, nil
	}
	return smd.Atom{}, fmt.Errorf("%q is defined as a reference to itself", name)
}

func (c *Catalog) addOpenAPI(schemas, paths openAPISchema) {
	served := servedResources(paths)
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		source := schemas.child(name)
		kinds := source.children(gvkExtension)
		if single := source.child(gvkExtension); single != nil {
			kinds = append(kinds, single)
		}
		if len(kinds) > 0 && source.target() == "" {
			source = asResource(source, false)
		}
		c.openAPI.schemas[name] = source
		for _, kind := range kinds {
			gvk := kindOf(kind)
			resource, ok := served[gvk]
			if !ok { // The document only mentions the kind, as a StatefulSet's does claims.
				resource, ok = c.resources[gvk]
			}
			if !ok {
				resource.Namespaced = true
			}
			resource.Group = gvk.Group
			resource.Version = gvk.Version
			resource.Kind = gvk.Kind
			resource.Definition = name
			c.resources[gvk] = resource
		}
	}
}

func kindOf(extension openAPISchema) schema.GroupVersionKind {
	return schema.GroupVersionKind{
		Group:   extension.text("group"),
		Version: extension.text("version"),
		Kind:    extension.text("kind"),
	}
}

// servedResources reads each kind's plural, scope and subresources from a
// document's paths.
func servedResources(paths openAPISchema) map[schema.GroupVersionKind]Resource {
	served := map[schema.GroupVersionKind]Resource{}
	for path := range paths {
		collection, isObject := strings.CutSuffix(path, "/{name}")
		kind := paths.child(path).child("patch").child(gvkExtension)
		if isObject && kind != nil {
			served[kindOf(kind)] = Resource{
				Plural:     collection[strings.LastIndex(collection, "/")+1:],
				Namespaced: strings.Contains(path, "{namespace}"),
				Status:     paths[path+"/status"] != nil,
				Scale:      paths[path+"/scale"] != nil,
			}
		}
	}
	return served
}

// IsPartial reports a file of definitions alone, as kustomize's openapi setting takes. It lists only some fields.
func IsPartial(document map[string]any) bool {
	return document["definitions"] != nil && document["paths"] == nil && document["swagger"] == nil
}

// opened returns definitions in which whatever is not listed is untyped.
func opened(definitions openAPISchema) openAPISchema {
	open := openAPISchema{}
	for name := range definitions {
		open[name] = jsonvalue.With(definitions.child(name), true, "x-kubernetes-preserve-unknown-fields")
	}
	return open
}
