package mergeschema

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// An archive holds schemas so that each can be parsed on its own. Every line
// is a name, a space and JSON: an OpenAPI schema or, after resourceLine, a
// Resource.
const resourceLine = "resource"

// OpenArchive indexes an archive that is built into the program, and panics
// if it is malformed.
func OpenArchive(archive string) *Catalog {
	index := map[string]string{}
	c := newCatalog(func(name string) (definition map[string]any, ok bool) {
		text, ok := index[name]
		if ok {
			mustParse(text, &definition)
		}
		return definition, ok
	})
	for line := range strings.Lines(archive) {
		name, text, _ := strings.Cut(line, " ")
		if name != resourceLine {
			index[name] = text
			continue
		}
		var resource Resource
		mustParse(text, &resource)
		c.resources[resource.GVK()] = resource
	}
	return c
}

func mustParse[T any](text string, into *T) {
	if err := kjson.Unmarshal([]byte(text), into); err != nil {
		panic(fmt.Sprintf("embedded schemas: %v", err))
	}
}

// WriteArchive writes resources, and the definitions that they need.
func WriteArchive(w io.Writer, resources []Resource, find func(name string) (map[string]any, bool)) error {
	var names []string
	for _, resource := range resources {
		names = append(names, resource.Definition)
		if err := writeLine(w, resourceLine, resource); err != nil {
			return err
		}
	}
	needed := Closure(names, find)
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		if err := writeLine(w, name, needed[name]); err != nil {
			return err
		}
	}
	return nil
}

func writeLine[T any](w io.Writer, name string, content T) error {
	text, err := json.Marshal(content)
	if err == nil {
		_, err = fmt.Fprintf(w, "%s %s\n", name, text)
	}
	return err
}

// Closure returns the named definitions and all that they refer to.
func Closure(names []string, find func(name string) (map[string]any, bool)) map[string]map[string]any {
	found := map[string]map[string]any{}
	var visit func(s openAPISchema)
	include := func(name string) {
		if _, done := found[name]; done {
			return
		}
		if definition, ok := find(name); ok {
			found[name] = definition
			visit(definition)
		}
	}
	visit = func(s openAPISchema) {
		if s == nil {
			return
		}
		include(s.target())
		visit(s.child("items"))
		visit(s.child("additionalProperties"))
		for name := range s.child("properties") {
			visit(s.child("properties").child(name))
		}
	}
	for _, name := range names {
		include(name)
	}
	return found
}

// Every custom resource has standard metadata, which no CRD describes. It is
// kept apart from the built-in kinds so that loading a CRD does not link them.
var (
	//go:embed objectmeta.schemas
	objectMetaArchive string
	objectMeta        = sync.OnceValue(func() *Catalog { return OpenArchive(objectMetaArchive) })
	partialObject     = schema.GroupVersionKind{Group: "meta.k8s.io", Version: "v1", Kind: "PartialObjectMetadata"}
)

// WriteObjectMetaArchive writes the archive that this package embeds.
func WriteObjectMetaArchive(w io.Writer, find func(name string) (map[string]any, bool)) error {
	resource := Resource{
		Group:      partialObject.Group,
		Version:    partialObject.Version,
		Kind:       partialObject.Kind,
		Definition: partialObject.Kind,
	}
	return WriteArchive(w, []Resource{resource}, func(name string) (map[string]any, bool) {
		if name == resource.Definition {
			return asResource(openAPISchema{"type": "object"}, true), true
		}
		return find(name)
	})
}

// DropDescriptions makes a schema smaller, in place. It keeps the fields that are named description: they are not
// strings.
func DropDescriptions(value any) {
	switch value := value.(type) {
	case map[string]any:
		if _, ok := value["description"].(string); ok {
			delete(value, "description")
		}
		for _, child := range value {
			DropDescriptions(child)
		}
	case []any:
		for _, item := range value {
			DropDescriptions(item)
		}
	}
}

// Select returns a catalog with those kinds of some archives that pass a test. An earlier archive outranks a later one.
func Select(keep func(Resource) bool, archives ...*Catalog) *Catalog {
	c := newCatalog(func(name string) (map[string]any, bool) {
		for _, archive := range archives {
			if definition, ok := archive.Definition(name); ok {
				return definition, true
			}
		}
		return nil, false
	})
	for _, archive := range slices.Backward(archives) {
		maps.Copy(c.resources, archive.resources)
	}
	maps.DeleteFunc(c.resources, func(_ schema.GroupVersionKind, r Resource) bool { return !keep(r) })
	return c
}
